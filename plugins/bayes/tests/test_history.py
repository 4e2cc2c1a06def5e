"""The memory `history`, on scenes whose hidden state is known."""

import io

import numpy as np
import pytest

import pellmell as pm

PLANE = [pm.Field("kind", 0, 1, "kind"), *(pm.Field(axis, role="position") for axis in "xy")]
MOVES = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
SIGHT = 4.0


def watcher(schema, matcher="none"):
    """An agent that only keeps its memory."""
    nothing = {"name": "none"}
    stages = {"parameterization": nothing, "filter": nothing, "explorer": {"name": "random"}}
    return pm.Agent(
        schema, pm.load_spec("bayes", "history", stages, {"matcher": {"name": matcher}})
    )


def shown(agent, scene, action):
    agent.observe(scene, 0.0, action=action)
    return agent.trace.step.after.scene


def rates(values, actions=None, times=None):
    agent = watcher(pm.Schema(context=[pm.Field("x")], actions=2))
    actions = np.zeros(len(values), int) if actions is None else actions
    times = [None] * len(values) if times is None else times
    scenes = [pm.Scene((), [x], time=time) for x, time in zip(values, times, strict=True)]
    agent.begin(scenes[0])
    steps = zip(scenes[1:], actions[:-1], strict=True)
    return np.array([shown(agent, scene, action).context[1] for scene, action in steps])


def test_the_rate_of_a_ramp_is_its_slope():
    assert rates([5, 7, 9, 11]).tolist() == pytest.approx([2, 2, 2])


def test_a_noisy_field_is_filtered():
    values = 0.5 * np.arange(600) + np.random.default_rng(0).normal(size=600)
    assert np.std(rates(values)[300:] - 0.5) < 0.1 * np.diff(values).std()


def test_a_rate_includes_the_push_that_no_position_shows_yet():
    """As in CartPole, a push changes the speed at once and the position a step later."""
    actions = np.random.default_rng(0).integers(2, size=400)
    speeds = np.append(0, np.cumsum(2 * actions - 1))[:-1]
    found = rates(np.append(0, np.cumsum(speeds))[:-1], actions)
    assert np.std(found[300:] - speeds[301:]) < 0.1  # the latest change is off by 1


def test_uneven_steps_do_not_change_a_rate():
    times = np.cumsum(np.tile([0.1, 0.3], 100))
    assert rates(5 * times, times=times)[-20:] == pytest.approx(1, abs=0.05)  # for each 0.2


class Field:
    """Things that stand still, seen from a walker who may turn, up to a distance."""

    def __init__(self, frame):
        rng, self.frame = np.random.default_rng(0), frame
        grid = np.mgrid[-8:9:4, -8:9:4].reshape(2, -1).T
        self.things = np.column_stack([rng.integers(2, size=25), grid + rng.random((25, 2))])
        self.place, self.heading = np.zeros(2), 0.0
        own = [pm.Field(f"own.{axis}", role="position") for axis in "xy"] * (frame == "absolute")
        self.schema = pm.Schema(PLANE, own, actions=4)

    def step(self, action):
        if self.frame == "turning" and action % 2:
            self.heading += 0.2 * (2 - action)
        else:
            self.place = self.place + 0.5 * MOVES[action] @ self._turn().T
        return self.scene()

    def _turn(self):
        cos, sin = np.cos(self.heading), np.sin(self.heading)
        return np.array([[cos, -sin], [sin, cos]])

    def everything(self):
        relative = (self.things[:, 1:] - self.place) @ self._turn()
        places = self.things[:, 1:] if self.frame == "absolute" else relative
        return np.column_stack([self.things[:, 0], places])

    def scene(self):
        near = np.linalg.norm(self.things[:, 1:] - self.place, axis=1) < SIGHT
        return pm.Scene(self.everything()[near], self.place if self.frame == "absolute" else None)


def walked(frame):
    """A policy that has wandered about, and the field with the walker back at its middle."""
    field, rng = Field(frame), np.random.default_rng(1)
    agent = watcher(field.schema)
    for _ in range(12):
        field.place = rng.uniform(-4, 4, 2)
        agent.begin(field.scene())
        for action in rng.integers(4, size=10).repeat(4).tolist():
            shown(agent, field.step(action), action)
    field.place, field.heading, policy = np.zeros(2), 0.0, agent.frozen()
    policy.begin(field.scene())
    return policy, field


def recalled(scene):
    """The kinds and places of the recalled objects, and how sure it is of each."""
    objects = scene.objects[scene.objects[:, -1] == 1]
    return objects[:, :3], objects[:, -2]


@pytest.mark.parametrize("frame", ["relative", "turning", "absolute"])
def test_objects_out_of_sight_are_where_they_really_are_and_are_not_doubled(frame):
    policy, field = walked(frame)
    seen = {row for row, place in enumerate(field.things[:, 1:]) if np.hypot(*place) < SIGHT}
    for action in [0] * 8 + [1] * 3 + [2]:
        scene = shown(policy, field.step(action), action)
        errors = np.linalg.norm(scene.objects[:, None, :3] - field.everything(), axis=2)
        assert errors.min(axis=1).max() < 0.3
        assert len(set(errors.argmin(axis=1))) == len(errors)
    assert len(recalled(scene)[0]) >= 2
    assert len(seen & set(errors.argmin(axis=1).tolist())) >= len(seen) - 1


def test_sureness_fades_and_an_object_that_is_missed_in_plain_view_is_forgotten():
    policy, field = walked("relative")
    field.things = np.array([[0, -2.0, 0]])
    policy.begin(field.scene())
    sure = [recalled(shown(policy, field.step(0), 0))[1] for _ in range(8)]
    assert 1 > sure[5].item() > sure[6].item() > sure[7].item() > 0.5
    field.things = field.things[:0]
    for _ in range(8):
        scene = shown(policy, field.step(2), 2)
    assert not len(scene.objects)


def test_each_stream_has_its_own_objects_through_a_checkpoint():
    policy, field = walked("relative")
    other = policy.stream()
    other.begin(pm.Scene())
    for _ in range(6):
        shown(policy, field.step(0), 0)
        assert not len(shown(other, pm.Scene(), 0).objects)
    policy.save(file := io.BytesIO())
    scene = field.step(0)
    plain, loaded = (shown(agent, scene, 0).objects for agent in (policy, pm.load(file)))
    assert plain[:, -1].any()
    assert np.array_equal(plain, loaded)
