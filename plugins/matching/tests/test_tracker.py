"""`Tracker`, as its users call it."""

import copy

import numpy as np
import pytest

import pellmell as pm
from pellmell_matching import Tracker

SEEDS = range(10)


def follow(paths, tracker=None, times=None):
    """`paths` is (frames, objects, columns), NaN where unseen. Gives each object's identities."""
    tracker, rng = tracker or Tracker(), np.random.default_rng(0)
    identities = np.zeros(np.shape(paths)[:2], int)
    for frame, rows in enumerate(np.array(paths, float)):
        seen = rng.permutation(np.flatnonzero(~np.isnan(rows[:, 0])))
        time = None if times is None else times[frame]
        identities[frame, seen] = tracker.update(rows[seen], time=time)
    return [set(column) - {0} for column in identities.T.tolist()]


def kept(identities):
    """Each object has had one identity, and no other has had it."""
    return all(len(own) == 1 for own in identities) and (
        len(set.union(*identities) - {-1}) == len(identities)
    )


def lines(starts, velocities, times, jitter=0.0, seed=0):
    paths = np.array(starts) + np.multiply.outer(np.array(times, float), velocities)
    return paths + np.random.default_rng(seed).normal(0, jitter, paths.shape)


def test_identities_follow_the_objects_whatever_their_order():
    tracker = Tracker()
    assert tracker.update([[0, 0], [10, 0]]).tolist() == [1, 2]
    assert tracker.update([[9, 0], [1, 0]]).tolist() == [2, 1]
    assert tracker.update([]).tolist() == []
    assert tracker.update([[3, 0], [50, 50], [7, 0]]).tolist() == [1, 3, 2]


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 5e6)])
def test_objects_pass_through_each_other_in_any_units(axes, unit, origin):
    paths = lines([[-20.3] * axes, [20] * axes], [[1] * axes, [-1] * axes], range(40), 0.02)
    assert kept(follow(origin + unit * paths))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("speed", [5, 30])
def test_parked_and_fast_objects_are_followed_together(seed, speed):
    parked = lines([[50 * at, 0] for at in range(20)], np.zeros((20, 2)), range(100), 0.1, seed)
    fast = lines([[0, 100], [0, 200], [0, 300]], [[speed, 0]] * 3, range(100))
    assert kept(follow(np.hstack([parked, fast])))


@pytest.mark.parametrize("jitter", [0, 0.1])
@pytest.mark.parametrize("count", [1, 10])
def test_a_parked_object_drives_off(jitter, count):
    paths = lines([[50 * at, 0] for at in range(count)], np.zeros((count, 2)), range(80), jitter)
    paths[50:, 0, 1] += 1.5 * np.arange(30)
    assert kept(follow(paths))


@pytest.mark.parametrize("seed", SEEDS)
def test_an_object_hidden_for_twelve_frames_keeps_its_identity(seed):
    paths = lines([[0, 0], [400, 200]], [[4, 0], [-3, 0]], range(80), 0.5, seed)
    paths[40:52, 0] = np.nan
    assert kept(follow(paths))
    assert len(follow(paths, Tracker(patience=11))[0]) == 2


@pytest.mark.parametrize("seed", SEEDS)
def test_balls_are_followed_round_their_bounces(seed):
    rng = np.random.default_rng(seed)
    paths = lines(rng.uniform(0, 100, (2, 2)), rng.uniform(2, 5, (2, 2)), range(300))
    assert kept(follow(np.abs(paths % 200 - 100) + np.array([[0, 0], [150, 0]])))


@pytest.mark.parametrize("period", [1, 1 / 30, 1e6])
def test_times_tell_how_far_an_object_has_come(period):
    for last, expected in ((10, [1, 2]), (14, [2, 1])):
        tracker = Tracker()
        for time in range(10):
            tracker.update([[time, 0]], time=period * time)
        assert tracker.update([[10, 0], [14, 0]], time=period * last).tolist() == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_frames_may_come_at_any_times(seed):
    times = np.random.default_rng(seed).uniform(0.2, 5, 60).cumsum()
    paths = lines([[0, 0], [20, 0], [0, 50]], [[1, 0], [1, 0], [0, -1]], times, 0.02, seed)
    assert kept(follow(paths, times=1.7e9 + times / 30))


def test_times_in_nanoseconds_lose_no_precision():
    assert kept(follow(lines([[0]], [[1]], range(9)), times=2**62 + np.arange(9)))


def test_a_shaken_camera_moves_everything_together():
    rng = np.random.default_rng(0)
    grid = [[x, y] for x in range(5) for y in range(4)] + rng.normal(0, 0.2, (20, 2))
    paths = lines(grid, np.zeros((20, 2)), range(60), 0.01)
    assert kept(follow(paths + rng.uniform(-0.7, 0.7, (60, 1, 2)).cumsum(axis=0)))


def test_a_pile_of_objects_in_one_place_stays_paired():
    tracker = Tracker()
    assert [sorted(tracker.update(np.ones((40, 2)))) for _ in range(3)] == [[*range(1, 41)]] * 3


def test_an_object_keeps_its_kind():
    tracker = Tracker()
    tracker.update([[0], [1]], kinds=["cup", "hand"])
    assert tracker.update([[0], [1]], kinds=np.array(["hand", "cup"])).tolist() == [2, 1]


def test_a_gate_decides_the_reach():
    for gate, expected in ((2.0, 1), (1.9, 2)):
        tracker = Tracker(gate=gate)
        tracker.update([[0]])
        assert tracker.update([[2]]).tolist() == [expected]


def test_boxes_that_meet_are_told_apart_by_their_sizes():
    """They swap sides at the moment when their centres are level, and then both turn back."""
    x = -2.0 * np.abs(np.arange(-20, 20))
    small = np.column_stack([x - 10, 0 * x - 20, 0 * x + 20, 0 * x + 40])
    large = np.column_stack([-x - 20, 0 * x - 40, 0 * x + 40, 0 * x + 80])
    assert kept(follow(np.stack([small, large], axis=1), Tracker(boxes=True)))
    assert not kept(follow(np.stack([small[:, :2] + [10, 20], large[:, :2] + [20, 40]], axis=1)))


def test_a_faint_detection_starts_no_track_but_continues_one():
    tracker, boxes = Tracker(boxes=True), [[0, 0, 10, 20], [100, 0, 10, 20]]
    for _ in range(5):
        assert tracker.update(boxes, confidence=[0.9, 0.1]).tolist() == [1, -1]
    assert tracker.update(boxes, confidence=[0.1, 0.1]).tolist() == [1, -1]


def test_a_detector_that_is_never_confident_is_believed_in_time():
    tracker, boxes = Tracker(boxes=True), [[100 * at, 0, 10, 20] for at in range(3)]
    seen = [tracker.update(boxes, confidence=[0.4] * 3).tolist() for _ in range(12)]
    assert (seen[0], seen[-1]) == ([-1] * 3, [1, 2, 3])


def test_new_objects_are_doubted_only_once_false_ones_are_evident():
    tracker, rng, real = Tracker(), np.random.default_rng(0), [[20 * at, 0] for at in range(8)]
    tracker.update(real)
    assert tracker.update([*real, [0, 99]])[-1] == 9
    for _ in range(100):
        identities = tracker.update([*real, *rng.uniform(-500, 500, (2, 2))])
    assert identities.tolist() == [*range(1, 9), -1, -1]
    assert [tracker.update([*real, [70, 70]])[-1] > 0 for _ in range(3)] == [False, True, True]


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_identities_stay_distinct_in_scenes_that_make_no_sense(axes):
    tracker, rng, time = Tracker(), np.random.default_rng(axes), 0.0
    for _ in range(300):
        count, time = rng.choice([0, 1, 5, 200]), time + rng.choice([1e-6, 1, 1e6])
        rows = rng.integers(-3, 4, (count, axes)) * rng.choice([0, 1e-300, 1, 1e14])
        identities = tracker.update(rows, rng.integers(300, size=count) // 150, time=time)
        assert len(identities) == count
        assert len(set(identities) - {-1}) == (identities > 0).sum()
    paths = lines([[0] * axes, [50] * axes], [[1] * axes, [2] * axes], range(3000))
    follow(paths[:-50], tracker, time + 1 + np.arange(3000))
    assert kept(follow(paths[-50:], tracker, time + 2951 + np.arange(50)))


BOX = [[0, 0, 4, 4]]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"time": 1}, "time must go forward, but 1 follows 1"),
        ({"time": 0.5}, "time must go forward"),
        ({"time": np.nan}, "finite number"),
        ({"time": None}, "with every frame"),
        ({"rows": [[0, np.nan, 4, 4]]}, r"row 0 is \[0.0, nan"),
        ({"rows": [*BOX, [0, 0, np.inf, 4]]}, "row 1 is"),
        ({"rows": [*BOX, [0, 0, 0, 4]]}, "row 1, .* has no area"),
        ({"rows": [[0, 0, -4, -4]]}, "has no area"),
        ({"rows": [[0, 0]]}, r"shape \(1, 2\), but each box"),
        ({"rows": [[0, 0, 4, 4], [0]]}, "array of numbers"),
        ({"rows": None}, "shape"),
        ({"kinds": ["a", "b"]}, "1 labels"),
        ({"kinds": [np.nan]}, "NaN"),
        ({"kinds": [["a"]]}, "list of labels"),
        ({"confidence": [87]}, "not from 0 to 1"),
        ({"confidence": [np.nan]}, "not from 0 to 1"),
        ({"confidence": 0.5}, "for 1 rows"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(bad, message):
    tracker = Tracker(boxes=True)
    tracker.update(BOX, time=1)
    before = copy.deepcopy(tracker)
    with pytest.raises(pm.PellmellError, match=message):
        tracker.update(**{"rows": BOX, "time": 2, **bad})
    np.testing.assert_equal(vars(tracker), vars(before))
    assert tracker.update(BOX, time=2).tolist() == [1]


def test_points_keep_their_number_of_axes():
    tracker = Tracker()
    with pytest.raises(pm.PellmellError, match=r"Tracker\(boxes=True\)"):
        tracker.update(BOX)
    tracker.update([[0, 0]])
    with pytest.raises(pm.PellmellError, match=r"earlier frames were \(n, 2\)"):
        tracker.update([[0, 0, 0]])
