"""Plugins are found through real entry points, and a faulty one spoils nothing else."""

import sys
import types

import numpy as np
import pytest

import pellmell as pm

NEAR = """
import pellmell as pm

class Near(pm.Matcher):
    def match(self, before, action, after):
        return pm.Match([-1] * len(before.objects))
"""
HOOK = """
@pm.hookimpl
def pellmell_matchers():
    return {"near": Near}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a distribution out as an installer does. Its module is named after it."""
    modules = []

    def install(package, source, points=None):
        module = package.replace("-", "_")
        modules.append(module)
        (tmp_path / f"{module}.py").write_text(source)
        info = tmp_path / f"{module}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[pellmell]\n{points or f'{module} = {module}'}")
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    for module in modules:
        sys.modules.pop(module, None)


def test_an_installed_plugin_is_found_with_its_package_and_version(install):
    install("near-one", NEAR + HOOK)
    registry = pm.Registry()
    assert registry.component("matcher", "near").__name__ == "Near"
    assert registry.entry("matcher", "near").package == "near-one"
    assert registry.versions["near-one"] == "1.2"


@pytest.mark.parametrize("crash", ["raise OSError('no camera')", "raise SystemExit('no camera')"])
def test_a_plugin_that_fails_on_import_is_recorded_and_spoils_no_other(install, crash):
    install("a-crash", crash)
    install("near-one", NEAR + HOOK)
    registry = pm.Registry()
    assert "no camera" in registry.broken["a-crash"]
    assert {"near", "none"} <= set(registry.names("matcher"))


def test_a_spec_that_needs_a_broken_plugin_names_it(install):
    install("a-crash", "raise OSError('no camera')")
    with pytest.raises(pm.PellmellError, match=r"(?s)'lens'.*a-crash is broken: OSError: no cam"):
        pm.make_environment({"environment": {"name": "lens"}})


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        (HOOK + "PELLMELL_CONTRACT = 99", r"version 99 .* Upgrade .* set PELLMELL_CONTRACT = \d"),
        (HOOK.replace("_matchers", "_matcher"), "Did you mean 'pellmell_matchers'"),
        (HOOK.replace("pellmell_", "pelmel_"), "Did you mean 'pellmell_matchers'"),
        (HOOK.replace("@pm.hookimpl", ""), "put @pellmell.hookimpl above it"),
        (HOOK + "def pellmell_filters(): ...", "pellmell_filters is not decorated"),
        (HOOK + "def pellmell_filter(): ...", "Did you mean 'pellmell_filters'"),
        ("", "no function marked with @pellmell.hookimpl"),
        (HOOK.replace("matchers()", "matchers(register)"), "'register'"),
        (HOOK.replace('{"near": Near}', "[Near]"), "must return a dict by name"),
        (HOOK.replace('{"near": Near}', '{Near: "near"}'), "must return a dict by name"),
        (HOOK + "@pm.hookimpl\ndef pellmell_presets(): 1 / 0", "ZeroDivisionError"),
    ],
    ids=lambda value: value.splitlines()[-1][:30] if value else "empty",
)
def test_a_faulty_plugin_offers_nothing_and_is_told_the_fix(install, source, fix):
    install("near-one", NEAR + source)
    with pytest.raises(pm.PellmellError, match=f"(?s)near-one is broken: .*{fix}"):
        pm.Registry().component("matcher", "near")


def test_a_plugin_given_twice_registers_once(install):
    install("near-one", NEAR + HOOK, "first = near_one\nsecond = near_one")
    install("near-bundle", "", "again = near_one")
    registry = pm.Registry()
    registry.add_plugin(sys.modules["near_one"], "near-one")
    assert [entry.name for entry in registry.entries].count("near") == 1


@pytest.mark.parametrize("points", [("a", "b"), ("b", "a")])
def test_a_name_that_two_packages_offer_is_an_error_naming_both(install, points):
    install("near-one", NEAR + HOOK, f"{points[0]} = near_one")
    install("near-two", NEAR + HOOK, f"{points[1]} = near_two")
    registry = pm.Registry()
    with pytest.raises(pm.PellmellError, match="'near' is offered by both near-one and near-two"):
        registry.component("matcher", "near")
    assert registry.component("matcher", "none").kind == "matcher"


def test_a_component_given_as_a_path_is_imported_only_when_named(install):
    install("near-parts", NEAR, " ")
    install("near-one", "import pellmell as pm" + HOOK.replace("Near", '"near_parts:Near"'))
    registry = pm.Registry()
    assert "near" in registry.names("matcher")
    assert "near_parts" not in sys.modules
    assert registry.component("matcher", "near") is sys.modules["near_parts"].Near


@pytest.mark.parametrize(
    ("target", "problem"),
    [
        ('"absent_module:Near"', "No module named 'absent_module'"),
        ('"near_one:Far"', "no attribute 'Far'"),
        ('"near_exits:Near"', "SystemExit: no licence"),
        ("pm.Fusion", "must be a subclass of pellmell.Matcher"),
        ("pm.Matcher", "must define match"),
        ('type("Near", (Near,), {"Options": dict})', "put @pellmell.options above"),
        ('type("Near", (Near,), {"needs": ("schema:positions")})', "needs lacks a comma"),
    ],
)
def test_a_faulty_component_names_its_package(install, target, problem):
    install("near-exits", "raise SystemExit('no licence')", " ")
    install("near-one", NEAR + HOOK.replace("Near", target))
    with pytest.raises(pm.PellmellError, match=f"'near' from near-one is broken: .*{problem}"):
        pm.Registry().component("matcher", "near")


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(pm.PellmellError, match="Did you mean 'pooled'"):
        pm.Registry().component("attributor", "poled")


def test_a_name_in_a_spec_is_never_imported(install):
    install("near-parts", NEAR, " ")
    with pytest.raises(pm.PellmellError, match="no matcher named"):
        pm.Registry().component("matcher", "near_parts:Near")
    assert "near_parts" not in sys.modules


def test_a_class_needs_no_package_and_a_rerun_cell_replaces_it():
    def cell(scale):
        class Scaled(pm.Fusion):
            def fuse(self, view, actions, q):
                return scale * np.sum(q, axis=0)

        return Scaled

    latest = cell(2)
    registry = pm.Registry().add("scaled", cell(1)).add("scaled", latest)
    assert registry.component("fusion", "scaled") is latest
    assert "scaled" not in pm.Registry().names("fusion")


def test_hooks_need_no_package_either():
    hooks = types.SimpleNamespace(pellmell_presets=pm.hookimpl(lambda: {"brief": {"steps": 7}}))
    registry = pm.Registry(discover=False).add_plugin(hooks, "notebook")
    assert pm.load_spec("brief", registry=registry, learner=False).steps == 7
