"""What the motion matcher learns from a stream of scenes, beyond what `Tracker` does."""

import copy

import numpy as np
import pytest

import pellmell as pm
from pellmell_matching.matchers.motion import Motion


class Stream:
    def __init__(self, integer=True, context=(), fields=None, actions=2, **options):
        fields = fields or [pm.Field(name, role="position", integer=integer) for name in "xy"]
        self.matcher = Motion.create(pm.Schema(fields, context, actions=actions), **options)
        self.width, self.scene, self.doubt = len(fields), None, None

    def see(self, objects, action=0, context=()):
        rows = np.array(objects, float).reshape(-1, self.width)
        given, old = pm.Scene(rows, np.array(context, float)), self.scene
        action = None if old is None else action if np.ndim(action) else int(action)
        successor, tracked, self.doubt = self.matcher.match(
            old or pm.Scene(rows[:0]), action, given
        )
        self.scene = given if tracked is None else given._replace(objects=tracked)
        if old is not None:
            views = pm.View(old, None), pm.View(self.scene, None)
            self.matcher.learn(pm.Step(views[0], action, views[1], successor, 0.0, np.zeros(1)))
        return successor.tolist()

    def carried(self, frames, action=0):
        """The first column, in each of some frames in which nothing is seen."""
        return [(self.see([], action), self.scene.objects[:, 0].tolist())[1] for _ in range(frames)]


ROW = np.column_stack([np.arange(8), np.zeros(8)])
SPREAD = 20 * ROW
EAST = np.array([1, 0])


def test_a_row_of_walls_shifts_with_the_action_and_stays_when_blocked():
    stream, rng, x = Stream(), np.random.default_rng(0), 0
    stream.see(ROW)
    for step, action in enumerate(rng.integers(2, size=200)):
        x += (2 * action - 1) * (rng.random() > 0.3)
        assert stream.see(ROW + x * EAST, action) == list(range(8)) or step < 5


@pytest.mark.parametrize("relative", [True, False])
def test_it_finds_out_whether_positions_are_relative_to_the_agent(relative):
    stream = Stream(integer=False, context=[pm.Field("own", role="position")])
    for own in np.random.default_rng(0).normal(0, 2, 100).cumsum():
        stream.see(SPREAD - relative * own * EAST, context=[own])
    stream.see(SPREAD[:2] - relative * own * EAST, context=[own])
    own += 20  # if they are relative, this puts one where the other was
    assert stream.see(SPREAD[:2] - relative * own * EAST, context=[own])[:2] == [0, 1]


@pytest.mark.parametrize("discrete", [True, False])
def test_it_learns_how_a_robots_actions_turn_the_scene(discrete):
    rng, turns = np.random.default_rng(0), [-0.3, 0.0, 0.3]
    stream = Stream(integer=False, actions=3 if discrete else [pm.Field("turn", -0.3, 0.3)])
    people, right = rng.uniform(-5, 5, (12, 2)) @ [1, 1j], []
    for action in rng.integers(3, size=300):
        people = people * np.exp(-1j * turns[action]) + rng.normal(0, 0.02, (12, 2)) @ [1, 1j]
        rows = np.column_stack([people.real, people.imag])
        successors = stream.see(rows, action if discrete else np.array([turns[action]]))
        right.append(successors == list(range(12)))
    assert np.mean(right[50:]) > 0.98


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_attributes_decide_where_positions_cannot(order):
    fields = [pm.Field(name, role="position", integer=True) for name in "xy"]
    stream = Stream(fields=[*fields, pm.Field("width", integer=True)])
    for t in range(50):
        stream.see([[-1, 3 * t, 2], [1, 3 * t, 9]])
    assert stream.see(np.array([[0, 149, 2], [0, 151, 9]])[order]) == order


@pytest.mark.parametrize("gate", [None, 3.0])
@pytest.mark.parametrize(("integer", "speed"), [(True, 2), (False, 2.5)])
def test_traffic_is_followed_against_the_flow_that_was_learned_first(gate, integer, speed):
    stream = Stream(integer, gate=gate)
    for t in range(400):
        stream.see([[speed * (t % 10), 5 * (t // 10 % 2)]])
    stream.see([[0, 0], [50, 9]])
    for t in range(1, 10):
        assert stream.see([[speed * t, 0], [50 - speed * t, 9]])[:2] == [0, 1]


def test_whole_pixels_may_move_far():
    stream = Stream()
    for t in range(50):
        successors = stream.see([[-400, -400], [400, 400], [16 * t - 400, 0], [0, 400 - 7 * t]])
        assert successors in ([], [0, 1, 2, 3])


def test_a_missed_object_is_carried_along_its_path_for_the_frames_asked():
    stream = Stream(carry=2)
    for x in range(20):
        stream.see([[x, 0]])
    assert stream.carried(3) == [[20], [21], []]


def test_nothing_is_carried_out_of_bounds():
    stream = Stream(fields=[pm.Field("x", 0, 20, "position", True)], carry=5)
    for x in range(20):
        stream.see([[x]])
    assert stream.carried(2) == [[20], []]


def test_carrying_starts_only_once_misses_are_evident():
    stream, rng = Stream(), np.random.default_rng(0)
    for _ in range(50):
        stream.see(SPREAD)
    assert stream.see(SPREAD[1:])[0] == -1
    for _ in range(200):
        stream.see(SPREAD[rng.random(8) > 0.2])
    stream.see(SPREAD)
    stream.see(SPREAD[1:])
    assert sorted(stream.scene.objects[:, 0]) == SPREAD[:, 0].tolist()


def test_a_missed_ball_is_carried_round_its_bounce():
    stream, rng = Stream(), np.random.default_rng(0)
    for t in range(1800):  # 0 1 ... 8 9 8 ... 1 0 1
        stream.see([[9 - abs(9 - t % 18), 0]] * (rng.random() > 0.2))
    for x in range(9):
        stream.see([[x, 0]])
    assert stream.carried(3) == [[9], [8], [7]]


def test_a_missed_player_obeys_the_action_as_far_as_the_wall():
    stream, rng, x = Stream(), np.random.default_rng(0), 0
    for action in rng.integers(2, size=2000):
        x = min(max(x + 2 * action - 1, 0), 5)
        stream.see([[x, 0]] * (rng.random() > 0.2), action)
    for _ in range(6):
        stream.see([[x := max(x - 1, 0), 0]], 0)
    stream.see([[1, 0]], 1)
    assert [*stream.carried(2, action=0), *stream.carried(1, action=1)] == [[0], [0], [1]]


def test_what_always_vanishes_at_one_place_is_not_carried_past_it():
    stream, rng = Stream(), np.random.default_rng(0)
    for t in range(2000):
        stream.see([[t % 20, 0]] * (t % 20 < 15 and rng.random() > 0.2))
    for x in range(13):
        stream.see([[x, 0]])
    assert stream.carried(3) == [[13], [14], []]


def test_what_collides_is_not_carried_on():
    fields = [pm.Field("kind", 0, 1, "kind"), pm.Field("x", role="position", integer=True)]
    stream, rng = Stream(fields=fields), np.random.default_rng(0)

    def shoot(target, missed):
        for gap in range(12, 0, -1):
            stream.see([row for row in ([0, target], [1, target - gap]) if rng.random() >= missed])
        return stream.carried(4)[0]

    for target in rng.integers(-400, 400, 150):
        shoot(target, 0.2)
    assert shoot(450, 0.0) == []
    for _ in range(3):
        stream.see([[0, 470]])
    assert stream.carried(1) == [[0]]


@pytest.mark.parametrize("confirm", [True, False])
def test_false_objects_are_doubted_unless_that_is_switched_off(confirm):
    stream, rng = Stream(confirm=confirm), np.random.default_rng(0)
    for _ in range(200):
        stream.see([*SPREAD, *rng.integers(-500, 500, (2, 2))])
    assert stream.doubt.tolist() == [0] * 8 + [1] * 2 if confirm else stream.doubt is None


def test_a_scene_that_it_has_not_tracked_is_refused_as_the_one_before():
    scene = pm.Scene(np.zeros((1, 2)), np.zeros(0))
    with pytest.raises(pm.PellmellError, match="`tracked` of the previous match"):
        Stream().matcher.match(scene, 0, scene)


def faulty(axes, count, frames):
    """A stream, just after each frame of a faulty detector, and what that frame showed."""
    fields = [pm.Field("kind", 0, 2, "kind")]
    fields += [pm.Field(f"p{axis}", -9, 9, "position", True) for axis in range(axes)]
    stream, rng = Stream(fields=fields), np.random.default_rng(count)
    true = np.column_stack([rng.integers(3, size=count), rng.integers(-2, 3, (count, axes))])
    for t in range(frames):
        true[true[:, 0] == 1, 1] += (t % 3 == 0) * (1 if t % 30 < 15 else -1)
        seen, old = true[rng.random(count) > (0.2 if t % 100 else 1)], stream.scene
        yield stream, old, seen, np.array(stream.see(seen), int)


@pytest.mark.parametrize("axes", [1, 2, 4])
@pytest.mark.parametrize("count", [1, 30, 140])
def test_under_a_faulty_detector_its_answers_keep_the_rules_that_it_vouches_for(axes, count):
    for stream, old, seen, successor in faulty(axes, count, 300):
        tracked, paired = stream.scene.objects, successor[successor >= 0]
        assert len(set(paired)) == len(paired)
        assert old is None or (tracked[paired, 0] == old.objects[successor >= 0, 0]).all()
        assert (tracked[: len(seen)] == seen).all()
        assert np.isin(tracked, range(-9, 10)).all()
    assert stream.matcher.routes["sightings"].any() or count == 140


def test_a_restored_matcher_carries_on_exactly():
    *_, (first, _, seen, _) = faulty(2, 30, 150)
    second = Stream(fields=first.matcher.schema.objects)
    second.matcher.restore(first.matcher.state())
    second.matcher.restore_episode(first.matcher.episode_state())
    second.matcher.check()
    second.scene = first.scene
    for kept in (20, 5, 24):
        assert first.see(seen[:kept]) == second.see(seen[:kept])
        assert np.array_equal(first.scene.objects, second.scene.objects)
    np.testing.assert_equal(first.matcher.routes, second.matcher.routes)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("tracks", "habits", 3),
        ("tracks", "row", 999),
        ("tracks", "noise", np.nan),
        ("frame", "tracks", 10**6),
        ("frame", "rows", -1),
        ("habits", "entered", -1),
        ("drifts", "turn", np.inf),
    ],
)
def test_impossible_state_is_refused(name, field, value):
    *_, (stream, _, _, _) = faulty(2, 30, 5)
    matcher = copy.deepcopy(stream.matcher)
    getattr(matcher, name)[field][0] = value
    with pytest.raises(pm.PellmellError, match=f"matcher.{name} has an impossible"):
        matcher.check()
