"""Driving a matcher over frames, and scoring the tracks it makes."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import pellmell as pm
from pellmell_lab.data.detections import Detections

LONGEST_GAP = 50  # missing frames; no track is carried over more


class Score(NamedTuple):
    """A pair is two successive detections of one track."""

    pairs: int
    wrong: int  # pairs that join two identities, or a detection that has none
    true_pairs: int  # times that an identity is in two frames one step apart
    found: int  # true pairs that are pairs

    @property
    def wrong_share(self) -> float:
        return self.wrong / self.pairs if self.pairs else 0.0

    @property
    def recall(self) -> float:
        return self.found / self.true_pairs if self.true_pairs else 1.0


class _Linker:
    """Shows a matcher one scene after another, as an agent with a single action would."""

    def __init__(self, matcher: pm.Matcher) -> None:
        self.matcher, self.count, self.context = matcher, 0, np.zeros(0)
        self.restart()

    def restart(self) -> None:
        width = len(self.matcher.schema.objects) + len(self.matcher.fields)
        self.view = pm.View(pm.Scene(np.zeros((0, width)), self.context), None)
        self.tracks: list[int] = []  # per object of the view, those carried unseen included
        self.age = 0
        self.matcher.begin()

    def see(self, objects: pm.Array) -> list[int]:
        """The track of each object."""
        before, scene = self.view, pm.Scene(objects, self.context)
        successor, tracked, _ = self.matcher.match(before.scene, 0 if self.age else None, scene)
        successor = np.asarray(successor, np.int64)
        self.view = pm.View(scene if tracked is None else pm.Scene(tracked, self.context), None)
        if self.age:
            step = pm.Step(before, 0, self.view, successor, 0.0, np.zeros(1), first=self.age == 1)
            self.matcher.learn(step)
        self.age += 1
        inherited = dict(zip(successor.tolist(), self.tracks, strict=True))
        rows = range(len(self.view.scene.objects))
        self.tracks = [inherited.get(row) or self._new_track() for row in rows]
        return self.tracks[: len(objects)]

    def _new_track(self) -> int:
        self.count += 1
        return self.count


def link(matcher: pm.Matcher, detections: Detections, apart: pm.Array) -> pm.Array:
    """Per sorted row, its track, numbered from 1. `apart` counts the steps between frames.

    A missing frame is shown as an empty scene, so only a matcher that carries unseen objects
    can take a track across it.
    """
    linker, nothing = _Linker(matcher), detections.objects[:0]
    tracks = np.empty(len(detections.objects), np.int64)
    starts = detections.starts.tolist()
    for start, stop, steps in zip(starts, starts[1:], [1, *apart.tolist()], strict=False):
        if steps - 1 > LONGEST_GAP:
            linker.restart()
        while steps > 1 and linker.tracks:
            linker.see(nothing)
            steps -= 1
        tracks[start:stop] = linker.see(detections.objects[start:stop])
    return tracks


def choose_gate(detections: Detections, apart: pm.Array) -> float:
    """Three times the upper quartile of how far a moving object is from the next frame's nearest.

    The quartile passes over objects that leave, and the factor leaves room for fast ones.
    """
    positions = detections.schema.columns("position")
    followed = np.flatnonzero(apart == 1)
    moves = [np.zeros(0)]
    for index in followed[:: 1 + len(followed) // 500]:
        before, after = (detections.scene(i)[:, positions] for i in (index, index + 1))
        distances = np.asarray(KDTree(after).query(before)[0])
        moves.append(distances[distances > 0])
    moved = np.concatenate(moves)
    return float(f"{3 * np.quantile(moved, 0.75):.2g}") if len(moved) else 1.0


def score(tracks: pm.Array, identities: pm.Array, times: pm.Array) -> Score:
    """Compare tracks with identities. Rows are in order of `times`, which count steps."""
    linked, truly = _previous(tracks), _previous(identities)
    paired = linked >= 0
    wrong = paired & ((identities < 0) | (identities != identities[linked]))
    true = (identities >= 0) & (truly >= 0) & (times - times[truly] == 1)
    return Score(*(int(mask.sum()) for mask in (paired, wrong, true, true & (linked == truly))))


def _previous(labels: pm.Array) -> pm.Array:
    """Per row, the latest earlier row with the same label, or -1."""
    order = np.argsort(labels, kind="stable")
    same = labels[order[1:]] == labels[order[:-1]]
    previous = np.full(len(labels), -1)
    previous[order[1:][same]] = order[:-1][same]
    return previous
