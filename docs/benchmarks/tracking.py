"""`Tracker` beside its peers, scored by motmetrics.

The real sequences are read from ../shared/data, beside the repository, or from $PELLMELL_DATA.
norfair runs only if $NORFAIR_PYTHON names the Python of an environment that has it.
"""

import functools
import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import motmetrics
import numpy as np
from scipy.spatial.distance import cdist

import tracking_peers as peers
from common import main, row, shared
from pellmell_matching import Tracker
from tracking_peers import Frames

SEEDS = range(5)
Run = Callable[[Frames], tuple[list[list[int]], float]]


class Sequence(NamedTuple):
    """Per frame: the detections, the true identities, and each truth's distance from each
    detection, which is NaN where they cannot be the same."""

    frames: Frames
    identities: Frames
    distances: Frames


def ours(frames: Frames) -> Iterator[np.ndarray]:
    boxes = frames[0].shape[1] == 5
    tracker = Tracker(boxes=boxes)
    for rows in frames:
        yield tracker.update(rows[:, :4], confidence=rows[:, 4] if boxes else None)


def here(tracker: Callable[..., Iterator[np.ndarray]], **options: Any) -> Run:
    return lambda frames: peers.timed(tracker(frames, **options))


def norfair(*choices: dict[str, Any]) -> dict[str, list[Run]]:
    if "NORFAIR_PYTHON" not in os.environ:
        print("norfair is left out, as NORFAIR_PYTHON is not set")
        return {}
    return {"norfair": [functools.partial(peers.norfair_elsewhere, **one) for one in choices]}


def grid(**axes: tuple[Any, ...]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def score(run: Run, sequence: Sequence) -> tuple[float, float]:
    """IDF1 and the identity switches."""
    counts = motmetrics.MOTAccumulator(auto_id=True)
    found = map(np.array, run(sequence.frames)[0])
    for given, true, distances in zip(found, *sequence[1:], strict=True):
        counts.update(true, given[given >= 0], distances[:, given >= 0])
    result = motmetrics.metrics.create().compute(counts, metrics=["idf1", "num_switches"])
    return 100 * result["idf1"].item(), result["num_switches"].item()


def compare(rivals: dict[str, list[Run]], tasks: dict[str, list[Sequence]]) -> None:
    """A rival with several settings gets whichever has the best IDF1 on a task's first sequence."""
    row("IDF1; switches", *tasks)
    for name, runs in {"`Tracker`": [here(ours)], **rivals}.items():
        cells = []
        for sequences in tasks.values():
            trials = [score(run, sequences[0])[0] for run in runs] if runs[1:] else [0]
            best = runs[np.argmax(trials)]
            cells.append("{:.1f}; {:.1f}".format(*np.mean([score(best, s) for s in sequences], 0)))
        row(name, *cells)


def mot(path: Path) -> list[np.ndarray]:
    table = np.loadtxt(path, delimiter=",")
    return [table[table[:, 0] == frame] for frame in range(1, int(table[:, 0].max()) + 1)]


def boxed(detections: Frames, truth: Frames) -> Sequence:
    """A detection can be a true box if their intersection over union is at least a half."""
    distances = []
    for found, true in zip(detections, truth, strict=True):
        a, b = peers.corners(true[:, 2:6], 0)[:, None], peers.corners(found, 0)
        both = (np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2])).clip(0).prod(2)
        overlap = both / (true[:, 4:6].prod(1)[:, None] + found[:, 2:4].prod(1) - both)
        distances.append(np.where(overlap >= 0.5, 1 - overlap, np.nan))
    return Sequence(detections, [true[:, 1] for true in truth], distances)


def detected(truth: Frames, seed: int) -> Sequence:
    """A made-up detector: it jitters, misses a tenth and whoever is half covered, and invents."""
    rng, frames = np.random.default_rng(seed), []
    for true in truth:
        box = true[:, 2:6]
        left, right, feet = box[:, 0], box[:, 0] + box[:, 2], box[:, 1] + box[:, 3]
        across = np.minimum.outer(right, right) - np.maximum.outer(left, left)
        covered = (across * (feet > feet[:, None])).max(axis=1, initial=0) / box[:, 2]
        real = box[(covered < 0.5) & (rng.random(len(box)) > 0.1)]
        false = box[rng.random(len(box)) < 0.05]
        false[:, 0] += rng.normal(0, 150, len(false))
        rows = np.vstack([real, false])
        rows += rng.normal(0, [0.1, 0.04, 0.12, 0.05], rows.shape) * rows[:, [2, 3, 2, 3]]
        confidence = np.append(rng.beta(8, 1, len(real)), rng.beta(3, 3, len(false)))
        frames.append(np.column_stack([rows, confidence]))
    return boxed(frames, truth)


def boxes() -> None:
    campus = [frame[:, 2:7] for frame in mot(shared("TUD-Campus/det.txt"))]
    stadtmitte = mot(Path(motmetrics.__file__).parent / "data/TUD-Stadtmitte/gt.txt")
    names = {"SORT": "SORTTracker", "ByteTrack": "ByteTrackTracker", "OC-SORT": "OCSORTTracker"}
    rivals = {name: [here(peers.roboflow, name=cls)] for name, cls in names.items()}
    tasks = {
        "TUD-Campus": [boxed(campus, mot(shared("TUD-Campus/gt.txt")))],
        "TUD-Stadtmitte, made-up detector": [detected(stadtmitte, seed) for seed in SEEDS],
    }
    compare(
        rivals | norfair(*grid(distance_function=("iou",), distance_threshold=(0.5, 0.7))), tasks
    )


def crowd(seed: int, dropped: float = 0.0, noise: float = 0.0) -> Sequence:
    """zara01, in metres. A row is its own truth, so a dropped one is not counted as missed."""
    rng, table = np.random.default_rng(seed), np.loadtxt(shared("ucy-zara01.txt"))
    table = rng.permutation(table[rng.random(len(table)) >= dropped])
    table[:, [2, 4]] += rng.normal(0, noise, (len(table), 2))
    times = np.arange(table[:, 0].min(), table[:, 0].max() + 1, 10)
    scenes = [table[table[:, 0] == time] for time in times]
    same = [np.where(cdist(scene[:, 1:2], scene[:, 1:2]), np.nan, 0) for scene in scenes]
    return Sequence([scene[:, [2, 4]] for scene in scenes], [scene[:, 1] for scene in scenes], same)


def points() -> None:
    """The peers need a reach, so each is tried with several settings."""
    rivals = {
        "trackpy": [
            here(peers.trackpy, **one)
            for one in grid(reach=(0.8, 1.2), memory=(0, 2), predict=(False, True))
        ],
        "ByteTrack, on squares": [
            here(peers.roboflow, name="ByteTrackTracker", minimum_consecutive_frames=1, **one)
            for one in grid(side=(1.0, 2.0), lost_track_buffer=(3, 30))
        ],
    }
    rivals |= norfair(
        *grid(
            distance_function=("euclidean",),
            distance_threshold=(0.8, 1.2, 1.6),
            hit_counter_max=(2, 4),
            initialization_delay=(0,),
        )
    )
    faulty = [crowd(seed, 0.1, 0.05) for seed in SEEDS]
    compare(rivals, {"zara01": [crowd(0)], "10% dropped, 5 cm of noise": faulty})


def walkers(count: int, frames: int = 30) -> Frames:
    """About one to each unit of area, each going a twentieth of a unit in a frame."""
    rng = np.random.default_rng(0)
    start, velocity = rng.uniform(0, count**0.5, (count, 2)), rng.normal(0, 0.05, (count, 2))
    return [rng.permutation(rng.normal(start + t * velocity, 0.01)) for t in range(frames)]


def speed() -> None:
    """The median frame, in microseconds of CPU."""

    def squares(run: Run) -> Run:
        return lambda frames: run(
            [np.hstack([f, np.tile([0.4, 0.4, 0.9], (len(f), 1))]) for f in frames]
        )

    runs = {
        "`Tracker`, points": [here(ours)],
        "`Tracker`, boxes": [squares(here(ours))],
        "trackpy": [here(peers.trackpy, reach=0.3, memory=0, predict=False)],
        "SORT": [squares(here(peers.roboflow, name="SORTTracker"))],
        "ByteTrack": [squares(here(peers.roboflow, name="ByteTrackTracker"))],
    } | norfair({"distance_function": "euclidean", "distance_threshold": 0.3})
    row("objects", 10, 1000)
    for name, [run] in runs.items():
        row(name, *(f"{1e6 * run(walkers(count))[1]:,.0f}" for count in (10, 1000)))


def growth() -> None:
    """The median frame, in microseconds of CPU, in the best of three runs."""
    rng, counts = np.random.default_rng(0), (10, 100, 1000, 10_000)
    far = [[-99, -99], [99, 99]]
    scenes = {
        "walkers": walkers,
        "a tight cluster": lambda n: [np.vstack([0.01 * f / n**0.5, far]) for f in walkers(n)],
        "unrelated scenes": lambda n: list(rng.random((30, n, 2))),
        "both": lambda n: [np.vstack([rng.normal(size=(n, 2)), far]) for _ in range(30)],
    }
    row("objects", *counts, "the greatest ratio")
    for name, scene in scenes.items():
        costs = np.array([min(here(ours)(scene(n))[1] for _ in range(3)) for n in counts])
        row(name, *(f"{1e6 * cost:,.0f}" for cost in costs), f"{max(costs[1:] / costs[:-1]):.1f}")


if __name__ == "__main__":
    main(boxes, points, speed, growth)
