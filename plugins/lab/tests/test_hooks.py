"""A stranger's commands and observers plug in as the built-in ones do."""

import types

import pytest

import pellmell as pm
import pellmell_lab as lab

SHORT = ("maze-paper", {"steps": 50})


def offering(**hooks):
    plugin = {f"pellmell_{kind}": pm.hookimpl(lambda kind=kind: hooks[kind]) for kind in hooks}
    return pm.Registry().add_plugin(types.SimpleNamespace(**plugin), "stranger")


def test_a_command_is_listed_and_run(cli, monkeypatch, capsys):
    greet = types.SimpleNamespace(
        configure=lambda parser: parser.add_argument("name"),
        run=lambda arguments: print("hello", arguments.name),
    )
    registry = offering(commands={"greet": lab.Command("say hello, 100%", greet)})
    monkeypatch.setattr(pm, "Registry", lambda: registry)
    assert cli("greet you") == "hello you\n"
    with pytest.raises(SystemExit):
        cli("--help")
    assert "say hello, 100%" in capsys.readouterr().out


def test_an_observer_hears_of_every_step_and_job():
    heard = []

    class Listener(lab.Observer):
        def advanced(self, steps):
            heard.append(steps)

        def job_finished(self, job, result):
            heard.append(job.name)

        def finished(self, results):
            heard.append(len(results.variants[0].seeds))

    registry = offering(observers={"listener": Listener})
    lab.run(*SHORT, seeds=2, jobs=1, baselines=(), registry=registry)
    assert [name for name in heard if isinstance(name, str)] == ["variant1-seed0", "variant1-seed1"]
    assert (sum(n for n in heard[:-1] if isinstance(n, int)), heard[-1]) == (100, 2)


def test_an_observer_that_crashes_loses_no_result(tmp_path, caplog):
    class Crashing(lab.Observer):
        def advanced(self, steps):
            raise OSError("no screen")

    lab.run(*SHORT, baselines=(), out=tmp_path, registry=offering(observers={"bad": Crashing}))
    assert (tmp_path / "report.html").exists()
    assert "observer 'bad' failed" in caplog.text
