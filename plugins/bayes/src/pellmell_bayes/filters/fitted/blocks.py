"""The lessons that `fitted` keeps, in blocks that are each a moment's work."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import pellmell as pm
from pellmell_bayes.filters.fitted.algebra import predict, project
from pellmell_bayes.parameterizations._inputs import Points

_MOST_STATES, _MOST_POINTS = 512, 1024  # in a block


class Block(NamedTuple):
    """A table of states, in which a lesson's next state is the row after it.

    Consecutive lessons of an episode share a row, which halves the memory. A block never changes.
    """

    bases: pm.Array  # (states, B): the basis of the action taken; zero where no lesson starts
    rewards: pm.Array  # (states,)
    legal: pm.Array  # (states, K): the candidate actions that each state allows
    features: pm.Array  # (states, F) in single precision; no rows until it has been encoded
    trust: pm.Array  # (states,): each lesson's weight in the regression
    sizes: pm.Array  # (states,): the points that each state consists of, while those are kept
    coordinates: pm.Array  # (points, D)
    kinds: pm.Array  # (points,)

    @classmethod
    def empty(cls, candidates: pm.Array, features: int, dimensions: int) -> "Block":
        return cls(
            bases=np.zeros((0, candidates.shape[1])),
            rewards=np.zeros(0),
            legal=np.zeros((0, len(candidates)), bool),
            features=np.zeros((0, features), np.float32),
            trust=np.zeros(0),
            sizes=np.zeros(0, np.int64),
            coordinates=np.zeros((0, dimensions)),
            kinds=np.zeros(0, np.int64),
        )

    @property
    def weighted(self) -> pm.Array:
        """The bases, each times its lesson's weight."""
        return np.asarray(self.bases * self.trust[:, None])

    def taken(self, weights: pm.Array) -> pm.Array:
        """(states,): the value of the action taken, under (B, F) weights."""
        return np.asarray((predict(self.features, weights) * self.bases).sum(axis=1))

    def project(self, targets: pm.Array | float) -> pm.Array:
        """(B, F): Z'Wy, for the lessons' features Z, weights W and targets y."""
        return project(self.features, self.bases * (self.trust * targets)[:, None])

    @property
    def points(self) -> Points:
        return Points(self.coordinates, self.kinds)

    def without_points(self) -> "Block":
        return self._replace(
            sizes=np.zeros_like(self.sizes),
            coordinates=self.coordinates[:0].copy(),
            kinds=self.kinds[:0].copy(),
        )


class OpenBlock:
    """The block that is being written. Lists of bare arrays give the garbage collector no work."""

    def __init__(self, start: Block) -> None:
        self._start, self._point_count = start, len(start.kinds)
        self._bases, self._legal = list(start.bases), list(start.legal)
        self._rewards: list[float] = start.rewards.tolist()
        ends = np.cumsum(start.sizes)
        self._coordinates, self._kinds = (np.split(array, ends)[:-1] for array in start.points)
        self._no_action = np.zeros(start.bases.shape[1])

    def __len__(self) -> int:
        return len(self._rewards)

    @property
    def full(self) -> bool:
        return len(self) >= _MOST_STATES or self._point_count >= _MOST_POINTS

    def ends_with(self, points: Points, legal: pm.Array) -> bool:
        return (
            len(self) > 0
            and points.coordinates.tobytes() == self._coordinates[-1].tobytes()
            and points.kinds.tobytes() == self._kinds[-1].tobytes()
            and legal.tobytes() == self._legal[-1].tobytes()
        )

    def add_state(self, points: Points, legal: pm.Array) -> None:
        self._coordinates.append(points.coordinates)
        self._kinds.append(points.kinds)
        self._legal.append(legal)
        self._bases.append(self._no_action)
        self._rewards.append(0.0)
        self._point_count += len(points.kinds)

    def add_action(self, basis: pm.Array, reward: float) -> None:
        """Start a lesson from the last state."""
        self._bases[-1], self._rewards[-1] = basis, reward

    def sealed(self) -> Block:
        if not len(self):
            return self._start
        return self._start._replace(
            bases=np.array(self._bases),
            rewards=np.array(self._rewards),
            legal=np.array(self._legal),
            trust=np.ones(len(self)),
            sizes=np.array(list(map(len, self._kinds)), np.int64),
            coordinates=np.concatenate(self._coordinates),
            kinds=np.concatenate(self._kinds),
        )


def count_states(blocks: Sequence[Block]) -> int:
    return sum(len(block.rewards) for block in blocks)


def joined(blocks: Sequence[Block]) -> dict[str, pm.Array]:
    """Some blocks as a checkpoint holds them: each array end to end, and the cuts between them."""
    arrays = map(np.concatenate, zip(*blocks, strict=True))
    cuts = np.cumsum([len(block.rewards) for block in blocks[:-1]], dtype=np.int64)
    return dict(zip(Block._fields, arrays, strict=True), cuts=cuts)


def parted(saved: Mapping[str, Any]) -> list[Block]:
    """The reverse of `joined`. The blocks that have been encoded come first."""
    whole, cuts = Block(*(saved[name] for name in Block._fields)), saved["cuts"]
    if not _is_consistent(whole, cuts):
        raise ValueError("the filter's lessons do not fit together")
    point_cuts = np.append(0, np.cumsum(whole.sizes))[cuts]
    pieces = (
        np.split(array, point_cuts if name in Points._fields else cuts)
        for name, array in whole._asdict().items()
    )
    return [Block(*map(np.copy, arrays)) for arrays in zip(*pieces, strict=True)]


def _is_consistent(whole: Block, cuts: pm.Array) -> bool:
    states, edges = len(whole.rewards), [0, *cuts.tolist()]
    return bool(
        all(len(array) == states for array in (whole.bases, whole.legal, whole.trust, whole.sizes))
        and all(start < end <= states for start, end in itertools.pairwise(edges))
        and len(whole.features) in edges
        and len(whole.coordinates) == len(whole.kinds) == sum(whole.sizes.tolist())
        and (whole.sizes >= 0).all()
        and (whole.trust > 0).all()
        and whole.legal.any(axis=1).all()
    )
