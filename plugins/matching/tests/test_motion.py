"""What the motion matcher learns from a stream of scenes."""

import numpy as np
import pytest

import pellmell as pm
from pellmell_matching.matchers.motion import Motion


class Stream:
    def __init__(self, integer=True, context=(), fields=None, **options):
        fields = fields or [pm.Field(name, -500, 500, "position", integer) for name in "xy"]
        self.matcher = Motion.create(pm.Schema(fields, context, actions=2), **options)
        self.names = [field.name for field in (*fields, *self.matcher._notes)]
        self.scene = None

    def see(self, objects, action=0, context=()):
        given = pm.Scene(np.array(objects, float).reshape(-1, 2), np.array(context, float))
        old, first = self.scene, self.scene is None
        old = pm.Scene(np.zeros((0, len(self.names))), given.context) if first else old
        successor = self.matcher.match(old, None if first else action, given).successor
        self.scene = pm.Scene(self.matcher.tracks, given.context)
        if not first:
            views = pm.View(old, None), pm.View(self.scene, None)
            self.matcher.learn(pm.Step(views[0], action, views[1], successor, 0.0, np.zeros(1)))
        return successor.tolist()

    def column(self, name):
        return self.scene.objects[:, self.names.index(name)].tolist()


ROW = np.column_stack([np.arange(8), np.zeros(8)])
SPREAD = 20 * ROW


def test_a_row_of_walls_shifts_with_the_action_and_stays_when_blocked():
    stream, x = Stream(), 0
    for action in np.random.default_rng(0).integers(2, size=60):
        x += 2 * action - 1
        successors = stream.see(ROW + np.array([x, 0]), action)
    assert successors == list(range(8))
    assert stream.see(ROW + np.array([x, 0]), 1) == list(range(8))


def test_free_targets_pass_through_each_other():
    stream = Stream(integer=False, gate=3.0)
    for t in range(-30, 5):
        successors = stream.see([[t + 0.4, 0], [-t, 0.1]])
        assert successors in ([], [0, 1])
    assert stream.column("x.heading") == pytest.approx([1, -1])


def test_headings_are_net_of_the_agents_own_move():
    stream = Stream(context=[pm.Field("own", -99, 99, "position", True)])
    for own in np.random.default_rng(0).integers(-1, 2, size=60).cumsum():
        stream.see(SPREAD - np.array([own, 0]), context=[own])
    stream.see(SPREAD - np.array([own + 1, 0]), context=[own + 1])
    assert stream.scene.objects[:, stream.names.index("x.velocity")] == pytest.approx(0, abs=0.3)


def test_a_missed_object_is_carried_along_its_path_for_the_frames_asked():
    stream = Stream(carry=2)
    for x in range(20):
        stream.see([[x, 0]])
    assert [(stream.see([]), stream.column("x"))[1] for _ in range(3)] == [[20], [21], []]


def test_carrying_starts_only_once_misses_are_evident():
    stream, rng = Stream(), np.random.default_rng(0)
    for _ in range(50):
        stream.see(SPREAD)
    assert stream.see(SPREAD[1:])[0] == -1
    for _ in range(200):
        stream.see(SPREAD[rng.random(8) > 0.2])
    stream.see(SPREAD)
    stream.see(SPREAD[1:])
    assert sorted(stream.column("x")) == SPREAD[:, 0].tolist()


def test_a_missed_ball_is_carried_round_its_bounce():
    stream, rng = Stream(), np.random.default_rng(0)
    for t in range(3000):  # 0 1 ... 8 9 8 ... 1 0 1
        stream.see([[9 - abs(9 - t % 18), 0]] * (rng.random() > 0.2))
    for x in (3, 2, 1, 0, 1, 2, 3, 4, 5, 6, 7, 8):
        stream.see([[x, 0]])
    assert [(stream.see([]), stream.column("x"))[1] for _ in range(3)] == [[9], [8], [7]]


def test_what_always_vanishes_at_one_place_is_not_carried_past_it():
    stream, rng = Stream(), np.random.default_rng(0)
    for t in range(6000):
        stream.see([[t % 20, 0]] * (t % 20 < 15 and rng.random() > 0.2))
    for x in range(13):
        stream.see([[x, 0]])
    assert [(stream.see([]), stream.column("x"))[1] for _ in range(3)] == [[13], [14], []]


def test_what_collides_is_not_carried_on():
    fields = [pm.Field("kind", 0, 1, "kind"), pm.Field("x", -500, 500, "position", True)]
    stream, rng = Stream(fields=fields), np.random.default_rng(0)

    def shoot(target, missed):
        for gap in range(8, 0, -1):
            stream.see([row for row in ([0, target], [1, target - gap]) if rng.random() >= missed])
        stream.see([])

    for target in rng.integers(-400, 400, 500):
        shoot(target, 0.2)
    shoot(450, 0.0)
    assert 0 not in stream.column("kind")
    for _ in range(3):
        stream.see([[0, 470]])
    stream.see([])
    assert stream.scene.objects[:, :2].tolist() == [[0, 470]]


def test_a_formation_with_holes_steps_as_one():
    stream, rng = Stream(), np.random.default_rng(0)
    block, right = np.array([(x, y) for x in range(6) for y in range(4)]), []
    for t in range(1200):
        true = block + np.array([t // 12, 0])
        stream.see(true[rng.random(24) > 0.2])
        right.append(sorted(stream.scene.objects[:, :2].tolist()) == true.tolist())
    assert np.mean(right[600:]) > 0.85
    assert np.mean(right[600::12]) > 0.85  # the frames on which it steps


def test_a_restored_matcher_keeps_its_routes():
    first, second, rng = Stream(), Stream(), np.random.default_rng(0)
    scenes = [[[9 - abs(9 - t % 18), 0]] * (rng.random() > 0.2) for t in range(1200)]
    for scene in scenes[:1000]:
        first.see(scene)
    second.matcher.restore(first.matcher.state())
    second.scene, second.matcher.tracks = first.scene, first.matcher.tracks
    for scene in scenes[1000:]:
        assert first.see(scene) == second.see(scene)
        assert np.array_equal(first.scene.objects, second.scene.objects)
    assert first.matcher.routes.any()
    assert np.array_equal(first.matcher.routes, second.matcher.routes)


def test_new_objects_are_doubted_only_once_false_ones_are_evident():
    stream, rng = Stream(), np.random.default_rng(0)
    stream.see(SPREAD)
    stream.see([*SPREAD, [0, 99]])
    assert not any(stream.column("track.doubt"))
    for _ in range(200):
        stream.see([*SPREAD, *rng.integers(-500, 500, (2, 2))])
    assert stream.column("track.doubt") == [0] * 8 + [1] * 2


@pytest.mark.parametrize("noise", [0.0, 0.2])
def test_positions_are_smoothed_only_where_they_jitter(noise):
    stream, rng, errors = Stream(integer=False, gate=3.0), np.random.default_rng(0), []
    for t in range(400):
        true = SPREAD + 0.1 * t
        stream.see(true + rng.normal(0, noise, true.shape))
        errors.append(stream.scene.objects[:8, :2] - true)
    assert np.std(errors[300:]) <= 0.75 * noise + 1e-9


def test_objects_that_outrun_the_gate_show_that_positions_are_pixels():
    stream, restored = Stream(), Stream()
    for t in range(100):
        scene = [[-400, -400], [400, 400], [8 * t - 400, 0], [0, 400 - 7 * t]]
        successors = stream.see(scene)
    assert successors == [0, 1, 2, 3]
    assert stream.column("x.heading") == [0, 0, 2, 0]
    assert not any(stream.column("track.doubt"))
    restored.matcher.restore(stream.matcher.state())
    restored.see([[0, 0]])
    assert restored.see([[10, 0]]) == [0]


@pytest.mark.parametrize("spread", [20, 500])
def test_false_objects_on_a_large_grid_are_not_taken_for_fast_ones(spread):
    stream, rng = Stream(), np.random.default_rng(0)
    for _ in range(1500):
        stream.see([*ROW, *rng.integers(-spread, spread, (4, 2))])
    stream.see([[100, 100]])
    assert stream.see([[110, 100]])[0] != 0


def test_an_untracked_scene_is_refused_as_the_one_before():
    scene = pm.Scene(np.zeros((1, 2)), np.zeros(0))
    with pytest.raises(pm.PellmellError, match="`tracked` of the previous match"):
        Stream().matcher.match(scene, 0, scene)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("count", [1, 30, 140])
def test_under_a_faulty_detector_pairs_stay_one_to_one_and_tracks_in_bounds(axes, count):
    fields = [pm.Field("kind", 0, 2, "kind")]
    fields += [pm.Field(f"p{axis}", -9, 9, "position", True) for axis in range(axes)]
    matcher, rng = Motion.create(pm.Schema(fields, actions=2)), np.random.default_rng(count)
    low, high = pm.bounds([*fields, *matcher._notes])
    true = np.column_stack([rng.integers(3, size=count), rng.integers(-2, 3, (count, axes))])
    old, nothing = pm.Scene(np.zeros((0, len(low))), np.zeros(0)), np.zeros(1)
    for t in range(600):
        true[true[:, 0] == 1, 1] += (t % 3 == 0) * (1 if t % 30 < 15 else -1)
        seen = true[rng.random(count) > (0.2 if t % 100 else 1)].astype(float)
        successor = matcher.match(old, 0 if t else None, pm.Scene(seen, old.context)).successor
        tracked = matcher.tracks
        paired = successor[successor >= 0]
        assert len(set(paired)) == len(paired)
        assert (tracked[paired, 0] == old.objects[successor >= 0, 0]).all()
        assert (tracked[: len(seen), : axes + 1] == seen).all()
        assert ((low <= tracked) & (tracked <= high)).all()
        assert len(tracked) <= 2 * count
        new = pm.Scene(tracked, old.context)
        matcher.learn(pm.Step(pm.View(old, None), 0, pm.View(new, None), successor, 0.0, nothing))
        old = new
    assert matcher.routes.any() or count == 140


@pytest.mark.parametrize(
    ("speed", "options"), [(2, {}), (2.5, {"integer": False, "gate": 3.0})], ids=["cells", "gate"]
)
def test_traffic_is_followed_against_the_flow_that_was_learned_first(speed, options):
    stream = Stream(**options)
    for t in range(40):
        stream.see([[speed * t, 0]])
    for t in range(40, 50):
        successors = stream.see([[speed * t, 0], [-speed * t, 9]])
    assert successors == [0, 1]
    assert stream.column("x.heading") == [speed, -speed]
    assert stream.column("track.age") == [8, 8]
