"""How well tracks agree with true identities.

IDF1 is that of Ristani and others (2016), and switches are those of the CLEAR measures
(Bernardin and Stiefelhagen, 2008).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial.distance import cdist

import pellmell as pm
from pellmell_lab.data.detections import Detections

_SAME = 0.5 - 1e-12  # the least similarity of a detection to the true object that it shows
_CONTINUING = 1000  # a pair of the frame before outweighs any similarity


class Score(NamedTuple):
    """A pair is two successive detections of one track."""

    pairs: int
    wrong: int  # pairs that join two identities, or a detection that has none
    true_pairs: int  # times that an identity is detected in two frames one step apart
    found: int  # true pairs that are pairs
    idf1: float  # the F1 of the detections, once each identity has been given one track
    switches: int  # times that an identity's track differs from the last that it had

    @property
    def wrong_share(self) -> float:
        return self.wrong / self.pairs if self.pairs else 0.0

    @property
    def recall(self) -> float:
        """NaN if there are no true pairs."""
        return self.found / self.true_pairs if self.true_pairs else math.nan


class Truth(NamedTuple):
    """Annotated objects. Points show one if they are `within` a distance, and boxes by overlap."""

    objects: Detections
    identities: pm.Array  # per sorted row; -1 if it is to be ignored
    distracting: pm.Array  # per sorted row: a detection of it is neither right nor wrong
    within: float | None


def score_rows(tracks: pm.Array, identities: pm.Array, steps: pm.Array) -> Score:
    """Where each row has its identity or -1. Rows are in order of `steps`, which count frames."""
    agreeing = _best_agreement(identities, tracks)
    return _score(tracks, identities, steps, 2 * agreeing, np.sum(identities >= 0))


def score_against(tracks: pm.Array, found: Detections, truth: Truth, steps: pm.Array) -> Score:
    """Where the truth has objects of its own, which some of the detections show."""
    tracks, identities = tracks.copy(), np.full(len(tracks), -1)
    possible, earlier = [np.zeros((2, 0), int)], dict[int, int]()
    for rows, true_rows in _shared_frames(found, truth.objects):
        rows = rows[tracks[rows] >= 0]
        alike = _similarity(truth.objects.objects[true_rows], found.objects[rows], truth)
        if truth.distracting[true_rows].any():
            true, shown = _paired(alike)
            excused = shown[truth.distracting[true_rows[true]]]
            tracks[rows[excused]], alike[:, excused] = -1, 0
        named = truth.identities[true_rows]
        alike[named < 0] = 0
        true, shown = np.nonzero(alike)
        possible.append(np.array([named[true], tracks[rows[shown]]]))
        continuing = np.array([earlier.get(name, -1) for name in named])[:, None] == tracks[rows]
        true, shown = _paired(alike + _CONTINUING * (continuing & (alike > 0)))
        identities[rows[shown]] = named[true]
        earlier = dict(zip(named[true], tracks[rows[shown]], strict=True))
    agreeing = _best_agreement(*np.hstack(possible))
    return _score(tracks, identities, steps, 2 * agreeing, np.sum(truth.identities >= 0))


def _shared_frames(one: Detections, other: Detections) -> Iterator[tuple[pm.Array, pm.Array]]:
    _, here, there = np.intersect1d(one.frames, other.frames, return_indices=True)
    if not len(here):
        raise pm.PellmellError("the ground truth has none of the detections' frames")
    for index, its in zip(here, there, strict=True):
        yield np.arange(*one.starts[index : index + 2]), np.arange(*other.starts[its : its + 2])


def _similarity(true: pm.Array, found: pm.Array, truth: Truth) -> pm.Array:
    """From a half to 1 where a detection may show a true object, and otherwise 0."""
    if truth.within is not None:
        axes = len(truth.objects.schema.columns("position"))
        similarity = 1 - cdist(true[:, :axes], found[:, :axes]) / (2 * truth.within)
    else:
        apart = np.abs(true[:, None, :2] - found[:, :2])
        size = found[:, 2:4]
        true_size = true[:, None, 2:4]
        sides = np.minimum(np.minimum(size, true_size), (size + true_size) / 2 - apart)
        shared = sides.clip(0).prod(axis=2)
        similarity = shared / (size.prod(axis=1) + true_size.prod(axis=2) - shared)
    return np.where(similarity >= _SAME, similarity, 0)


def _paired(gains: pm.Array) -> tuple[pm.Array, pm.Array]:
    rows, columns = linear_sum_assignment(gains, maximize=True)
    kept = gains[rows, columns] > 0
    return rows[kept], columns[kept]


def _best_agreement(identities: pm.Array, tracks: pm.Array) -> int:
    """The most of these pairs that can hold, if each identity may have only one track."""
    both = (identities >= 0) & (tracks >= 0)
    if not both.any():
        return 0
    counts = coo_array((np.ones(both.sum()), (identities[both], tracks[both]))).tocsr()
    # Each identity also has a track of its own, worth nothing, so that all can be matched.
    counts.data += 1
    weights = hstack([counts, eye_array(counts.shape[0])], "csr")
    rows, columns = min_weight_full_bipartite_matching(weights, maximize=True)
    return int(weights[rows, columns].sum()) - len(rows)


def _score(
    tracks: pm.Array, identities: pm.Array, steps: pm.Array, twice_right: int, true: np.integer
) -> Score:
    linked, truly = _previous(tracks), _previous(identities)
    paired = (tracks >= 0) & (linked >= 0)
    wrong = paired & ((identities < 0) | (identities != identities[linked]))
    true_pairs = (identities >= 0) & (truly >= 0) & (steps - steps[truly] == 1)
    found = true_pairs & paired & (linked == truly)
    both = (identities >= 0) & (tracks >= 0)
    before = _previous(identities[both])
    switched = (before >= 0) & (tracks[both] != tracks[both][before])
    pairs, wrongs, trues, founds = (int(mask.sum()) for mask in (paired, wrong, true_pairs, found))
    idf1 = float(twice_right / (true + np.sum(tracks >= 0)))
    return Score(pairs, wrongs, trues, founds, idf1, int(switched.sum()))


def _previous(labels: pm.Array) -> pm.Array:
    """Per row, the latest earlier row with the same label, or -1."""
    order = np.argsort(labels, kind="stable")
    same = labels[order[1:]] == labels[order[:-1]]
    previous = np.full(len(labels), -1)
    previous[order[1:][same]] = order[:-1][same]
    return previous
