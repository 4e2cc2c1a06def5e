"""How presets, files and overrides fold, and how mistakes in them are reported."""

import pytest

import pellmell as pm
from pellmell_lab.settings import parse_settings

REGISTRY = pm.Registry()


def load(*sources):
    return pm.load_spec(*sources, registry=REGISTRY)


@pytest.mark.parametrize("name", REGISTRY.names("preset"))
def test_every_preset_resolves_to_a_spec_that_loads_back(name):
    assert load(load(name).to_dict()) == load(name)


def test_a_name_replaces_the_stage_and_options_alone_change_it():
    spec = load("maze", {"matcher": {"carry": 2}, "environment": {"walls": 3}})
    assert (spec.matcher["name"], spec.matcher["carry"]) == ("motion", 2)
    assert (spec.environment["walls"], spec.environment["cheeses"]) == (3, 5)
    assert load(spec, {"matcher": {"name": "optimal"}}).matcher == {"name": "optimal"}


def test_default_goes_underneath_only_where_no_layer_is_a_whole_learner():
    assert load("maze").filter["replays"] > 0
    assert load("maze", "parallel-q").filter["replays"] == 0


def test_all_settings_are_one_layer():
    settings = parse_settings(["matcher.gate=2", "matcher.name=optimal"])
    assert load("maze", settings).matcher == {"name": "optimal", "gate": 2.0}


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"gama": 0.9}, "unknown key 'gama'. Did you mean 'discount'"),
        ({"filter": {"stepsize": 1}}, "'filter.stepsize'. Did you mean 'step_size'"),
        ({"steps": 2.9}, "steps: must be a whole number"),
        ({"matcher": {"confirm": "false"}}, "matcher.confirm: must be true or false"),
        ({"parameterization": {"name": "tiles", "objects": "12"}}, "objects: must be a list"),
        ({"matcher": 3}, "matcher: must be a table"),
        ({"discount": 1.5}, "discount must be at most 1"),
        ({"filter": {"name": "sr-cdkf", "noise": 0}}, "filter.noise must be"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_coerced(layer, message):
    with pytest.raises(pm.PellmellError, match=message):
        load("maze", layer)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "a.toml").write_bytes('extends = "maze"\r\n# é\r\nsteps = 7\r\n'.encode(encoding))
    assert load(tmp_path / "a.toml") == load("maze", {"steps": 7})


def test_extends_is_relative_to_its_file_and_may_not_cycle_or_run_deep(tmp_path):
    for number in range(30):
        (tmp_path / f"{number}.toml").write_text(f'extends = "{number + 1}.toml"')
    (tmp_path / "30.toml").write_text("steps = 7")
    assert load(tmp_path / "25.toml").steps == 7
    with pytest.raises(pm.PellmellError, match="nested more than 16"):
        load(tmp_path / "0.toml")
    (tmp_path / "30.toml").write_text('extends = "29.toml"')
    with pytest.raises(pm.PellmellError, match="cycle"):
        load(tmp_path / "29.toml")


def test_a_huge_spec_is_refused(tmp_path):
    (tmp_path / "a.toml").write_text("#" * 2**21)
    with pytest.raises(pm.PellmellError, match="limit"):
        load(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"explorer": {"name": "thompson"}}, "'thompson' does not fit filter 'td'.*would fit"),
        ({"filter": {"name": "kalman"}}, "'kalman' does not fit parameterization 'tiles'.*MiB"),
        ({"parameterization": {"name": "tiles", "bits": 30}}, "MiB, past the limit"),
    ],
)
def test_a_mix_that_cannot_work_is_refused_at_assembly(layer, message):
    with pytest.raises(pm.PellmellError, match=message):
        pm.Agent(pm.make_environment("maze").schema, layer)


def test_a_typed_number_needs_no_leading_zero():
    assert parse_settings(["a=.5", "b=-.25", "c=./x"]) == {"a": 0.5, "b": -0.25, "c": "./x"}


def test_a_filter_that_cannot_relearn_gets_tiles_unless_the_spec_insists():
    swapped = {"filter": {"name": "kalman"}}
    assert pm.load_spec("maze", swapped).parameterization["name"] == "tiles"
    insisting = {"parameterization": {"name": "egocentric"}}
    assert pm.load_spec("maze", swapped | insisting).parameterization["name"] == "egocentric"
