"""Driving a matcher over frames."""

import numpy as np
from scipy.spatial import KDTree

import pellmell as pm
from pellmell_lab.data.detections import Detections

LONGEST_GAP = 100  # missing frames; no track is carried over more
_SAMPLED_FRAMES = 500
_NO_CONTEXT, _NO_REWARDS = np.zeros(0), np.zeros(1)


class _Linker:
    """Shows a matcher one scene after another, as an agent with a single action would."""

    def __init__(self, matcher: pm.Matcher) -> None:
        self.matcher, self.count = matcher, 0
        self.restart()

    def restart(self) -> None:
        width = len(self.matcher.schema.objects) + len(self.matcher.fields)
        self.view = pm.View(pm.Scene(np.zeros((0, width)), _NO_CONTEXT), None)
        self.tracks: list[int] = []  # per object of the view, those carried unseen included
        self.age = 0
        self.matcher.begin()

    def see(
        self, objects: pm.Array, time: float | None = None
    ) -> tuple[list[int], pm.Array | None]:
        """The track of each object, and the matcher's doubts if it has any."""
        before, scene = self.view, pm.Scene(objects, _NO_CONTEXT, time=time)
        match = self.matcher.match(before.scene, 0 if self.age else None, scene)
        successor = np.asarray(match.successor, np.int64)
        if successor.shape != (len(self.tracks),):
            raise pm.PellmellError("the matcher must give one successor for each old object")
        if match.tracked is not None:
            scene = pm.Scene(match.tracked, _NO_CONTEXT, time=time)
        self.view = pm.View(scene, None)
        if self.age:
            step = pm.Step(before, 0, self.view, successor, 0.0, _NO_REWARDS, first=self.age == 1)
            self.matcher.follow(step)
            self.matcher.learn(step)
        self.age += 1
        inherited = dict(zip(successor.tolist(), self.tracks, strict=True))
        self.tracks = [inherited.get(row) or self._new_track() for row in range(len(scene.objects))]
        return self.tracks[: len(objects)], match.doubt

    def _new_track(self) -> int:
        self.count += 1
        return self.count


def link(matcher: pm.Matcher, detections: Detections, apart: pm.Array) -> pm.Array:
    """Per sorted row, its track from 1, or -1 if the matcher doubted that track throughout.

    `apart` counts the steps between frames. A missing frame is shown as an empty scene, so only
    a matcher that carries unseen objects can take a track across it.
    """
    linker, nothing = _Linker(matcher), detections.objects[:0]
    tracks = np.empty(len(detections.objects), np.int64)
    doubted = np.zeros(len(detections.objects), bool)
    starts = detections.starts.tolist()
    times = [None] * len(starts) if detections.times is None else detections.times.tolist()
    for start, stop, steps, time in zip(
        starts, starts[1:], [1, *apart.tolist()], times, strict=False
    ):
        if steps - 1 > LONGEST_GAP:
            linker.restart()
        while steps > 1 and linker.tracks:
            linker.see(nothing)
            steps -= 1
        tracks[start:stop], doubt = linker.see(detections.objects[start:stop], time)
        if doubt is not None:
            doubted[start:stop] = doubt[: stop - start]
    believed = np.bincount(tracks[~doubted], minlength=linker.count + 1) > 0
    return np.where(believed, believed.cumsum(), -1)[tracks]


def choose_gate(detections: Detections, apart: pm.Array) -> float:
    """A gate that holds most moves with room to spare, and the fastest objects' too.

    A move is the distance to the next frame's nearest object. For the fastest it counts only if
    each is the other's nearest, which passes over most of the objects that leave.
    """
    positions = detections.schema.columns("position")
    followed = np.flatnonzero(apart == 1)
    moves, mutual = [np.zeros(0)], [np.zeros(1)]
    for index in followed[:: 1 + len(followed) // _SAMPLED_FRAMES]:
        before, after = (detections.scene(i)[:, positions] for i in (index, index + 1))
        distances, nearest = map(np.asarray, KDTree(after).query(before))
        returning = np.asarray(KDTree(before).query(after)[1])[nearest] == np.arange(len(before))
        moves.append(distances[distances > 0])
        mutual.append(distances[returning])
    if not len(moved := np.concatenate(moves)):
        return 1.0
    gate = max(3 * np.quantile(moved, 0.75), 1.5 * np.quantile(np.concatenate(mutual), 0.98))
    return float(f"{gate:.2g}")
