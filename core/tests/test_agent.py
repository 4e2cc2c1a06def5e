"""The agent's surface, with the core's own parts and the smallest possible learner."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import pellmell as pm


class Flat(pm.Parameterization):
    """q(row, a) = theta[a] * (the row's x, or 1 for the scene's own row)."""

    size = 2

    def prior(self):
        return np.array([1.0, -1.0])

    def values(self, theta, code, actions):
        return np.append(code.objects[:, 1], 1.0)[:, None] * theta[..., None, actions]


class Counting(pm.Filter):
    remembers = ("mean", "seen")

    def setup(self):
        self.mean, self.seen = self.parameterization.prior(), []

    def update(self, step, lessons, belief):
        self.mean[step.action] += step.reward
        self.seen.append([step.before.scene.objects[:, 1].tolist(), step.first])


REGISTRY = pm.Registry().add("flat", Flat).add("counting", Counting)
NAMES = ("none", "flat", "counting", "pooled", "sum", "random")
KINDS = ("matcher", "parameterization", "filter", "attributor", "fusion", "explorer")
SPEC = {kind: {"name": name} for kind, name in zip(KINDS, NAMES, strict=True)}
FIELDS = [pm.Field("kind", 0, 2, role="kind"), pm.Field("x", -9, 9, role="position")]
SCHEMA = pm.Schema(FIELDS, actions=2)


def scene(*xs):
    return pm.Scene([[0, x] for x in xs])


def started(*xs):
    agent = pm.Agent(SCHEMA, SPEC, registry=REGISTRY)
    agent.begin(scene(*xs))
    return agent


def saved(agent):
    agent.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_explain_follows_the_callers_row_order_and_sums_to_the_values():
    agent = started(3, -2)
    assert agent.explain().tolist() == [[3, -3], [-2, 2], [1, -1]]
    assert agent.values().tolist() == [2, -2]


@pytest.mark.parametrize("count", [0, 1, 4, 200, 5000])
def test_no_object_is_dropped(count):
    assert started(*[1] * count).values()[0] == count + 1


def test_an_action_stands_until_the_next_observation():
    agent = started(1)
    assert len({agent.act() for _ in range(50)}) == 1


def test_two_episodes_of_three_steps_give_six_transitions_and_none_across_the_reset():
    agent = started()
    for start in (0, 5):
        agent.begin(scene(start))
        for step in (1, 2, 3):
            agent.observe(scene(start + step), 0.0, terminated=step == 3, action=0)
    starts = [[[x], x in (0, 5)] for x in (0, 1, 2, 5, 6, 7)]
    assert agent.parts.filter.seen == starts
    with pytest.raises(pm.PellmellError, match="call begin"):
        agent.act()


def test_a_value_out_of_bounds_is_clipped_and_counted():
    agent = started(100, -9)
    assert (agent.explain()[0, 0], agent.clipped) == (9, 1)


@pytest.mark.parametrize(
    ("objects", "reward", "message"),
    [
        ([[0, np.nan]], 0, "row 0, field 'x'"),
        ([[0, 1], [3, 1]], 0, "row 1, field 'kind'.*not a declared kind"),
        ([[0.5, 1]], 0, "not a whole number"),
        ([[0, 1, 2]], 0, r"shape \(n, 2\)"),
        ([0, 1], 0, r"shape \(n, 2\)"),
        ([[0, 1], [0]], 0, "rows of one length"),
        ([["0", "1"]], 0, "must be numbers"),
        (np.zeros((pm.MAX_OBJECTS + 1, 2)), 0, "limit is 10,000"),
        ([[0, 1]], np.inf, "reward must be finite"),
        ([[0, 1]], [[1.0]], "number or a vector"),
    ],
)
def test_bad_input_is_named_and_leaves_the_agent_as_it_was(objects, reward, message):
    agent = started(1)
    agent.act()
    before = saved(agent)
    with pytest.raises(pm.PellmellError, match=message):
        agent.observe(pm.Scene(objects), reward)
    assert saved(agent) == before


def test_a_frozen_copy_is_greedy_and_changes_nothing():
    agent = started(1)
    before, policy = saved(agent), agent.frozen()
    for _ in range(5):
        assert policy.act() == 0
        policy.observe(scene(1), -50.0)
    assert saved(agent) == before


def test_values_that_stop_being_finite_are_an_error():
    agent = started(1)
    agent.parts.filter.mean[0] = np.nan
    with pytest.raises(pm.PellmellError, match="no longer finite"):
        agent.act()


def rewritten(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def test_a_checkpoint_that_lacks_an_array_is_refused(tmp_path):
    files = saved(started(1))
    del files["filter.mean.npy"]
    with pytest.raises(pm.PellmellError, match=r"lacks the array 'filter\.mean'"):
        pm.load(rewritten(tmp_path / "a.npz", files), registry=REGISTRY)


def test_a_checkpoint_that_is_cut_short_is_refused(tmp_path):
    started(1).save(path := tmp_path / "a.npz")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(pm.PellmellError, match="cut short"):
        pm.load(path, registry=REGISTRY)


def test_a_checkpoint_of_a_newer_format_is_refused(tmp_path):
    header = np.frombuffer(json.dumps({"format": 99}).encode(), np.uint8)
    np.savez(tmp_path / "a.npz", header=header)
    with pytest.raises(pm.PellmellError, match="format 99"):
        pm.load(tmp_path / "a.npz")


def test_a_checkpoint_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", header=np.array([{"format": 1}], object))
    with pytest.raises(pm.PellmellError, match="allow_pickle=False"):
        pm.load(tmp_path / "a.npz")


def test_a_checkpoint_for_another_schema_is_refused_by_field(tmp_path):
    started(1).save(tmp_path / "a.npz")
    other = pm.Schema([FIELDS[0], pm.Field("x", -5, 5, role="position")], actions=2)
    with pytest.raises(pm.PellmellError, match="differ in objects field 'x'"):
        pm.load(tmp_path / "a.npz", other, registry=REGISTRY)


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    agent = started(1)
    agent.save(path := tmp_path / "a.npz")
    earlier, agent.parts.filter.seen = path.read_bytes(), [object()]
    with pytest.raises(pm.PellmellError, match="arrays and JSON"):
        agent.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (earlier, [path])


def test_a_data_frame_is_read_by_its_names():
    agent, frame = started(), pd.DataFrame({"note": ["a", "b"], "x": [5, -2], "kind": [0, 1]})
    agent.begin(pm.Scene(frame))
    assert agent.explain()[:2, 0].tolist() == [5, -2]
    agent.begin(pm.Scene(pd.DataFrame([[0, 3]])))  # no names, so by order
    assert agent.explain()[0, 0] == 3
    with pytest.raises(pm.PellmellError, match=r"lacks the field 'x'. Did you mean 'xs'"):
        agent.begin(pm.Scene(frame.rename(columns={"x": "xs"})))


def test_sightings_give_each_fields_range_before_clipping():
    agent = started(3, 12, 9.5)
    agent.observe(scene(-1), 0.0, action=0)
    assert agent.sightings()[1] == ("objects", "x", -1, 12, 4, 2, 1)
    assert agent.frozen().sightings()[1].seen == 0


def test_large_arrays_come_back_bit_for_bit_and_their_zeros_take_no_room(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "state.npz"
    weights = np.zeros((50_001, 64), np.float32)
    weights[::100], weights[7, 7] = rng.random((501, 64)), -0.0
    arrays = {"weights": weights.T, "zeros": np.zeros(2**18), "noise": rng.random(2**18)}
    pm.write_state(path, {"part": arrays})
    for name, array in pm.read_state(path)["part"].items():
        assert (array.shape, array.tobytes()) == (arrays[name].shape, arrays[name].tobytes())
    assert path.stat().st_size < arrays["noise"].nbytes + 200_000
    with zipfile.ZipFile(path) as archive:
        assert archive.getinfo("part.noise.npy").compress_type == zipfile.ZIP_STORED


def test_saving_over_a_file_keeps_its_permissions_and_a_link_to_it(tmp_path):
    (private := tmp_path / "private.npz").touch(0o600)
    (link := tmp_path / "latest.npz").symlink_to(private)
    started().save(link)
    assert (link.is_symlink(), private.stat().st_mode & 0o777) == (True, 0o600)
    assert pm.load(private, registry=REGISTRY).steps == 0
