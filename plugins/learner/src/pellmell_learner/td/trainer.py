"""Holds the weights and the replay of `td`, and hands them to the compiled update."""

import copy
from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np

import pellmell as pm
from pellmell.jit import plain
from pellmell_learner.td import update
from pellmell_learner.td.archive import Archive, Entry
from pellmell_learner.td.network import SEEN, Outputs
from pellmell_learner.td.replay import Replay

# Each row of a scene's record, or -1, and the records that the replay had dropped by then.
Link: TypeAlias = tuple[pm.Array, int]
UNLINKED: Link = np.zeros(0, np.int64), 0
_MOST_STREAMS = 4096
_NO_MASK = np.zeros(0, bool)
_NO_CODE = pm.Features(np.zeros((0, 0), np.int32), np.zeros((0, 0)))
_NO_STEP = Entry(
    pm.Scene(), lessons=pm.Lessons(*UNLINKED[:1] * 2, np.zeros(0)), options=UNLINKED[0]
)


class Trainer:
    settings: update.Settings

    def __init__(
        self, mean: pm.Array, features: int, outputs: Outputs, sharing: float, kept: int
    ) -> None:
        self.mean, self.outputs, self._kept = mean, outputs, kept
        self.visits = np.zeros((features, 2), np.float32)
        self._paces = np.ones(len(outputs.mix))
        if len(self._paces) > len(outputs.heads):  # the last head is one that all actions share
            self._paces[-1] = sharing
        self.replay = Replay(kept, features, outputs.blocks)
        self._model: Any = None  # what the update takes

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None}  # a copy of it would hold no view of the copy's mean

    @property
    def weights(self) -> pm.Array:
        return self.mean.reshape(len(self.visits), -1)

    def take(
        self,
        step: Entry,
        before: pm.Features,
        after: pm.Features,
        link: Link,
        stretch: int,
        replays: tuple[int, int],
    ) -> Link:
        """Store a step, learn from the `stretch` that it ends, and replay: (how many, a seed)."""
        replay, lessons, mask, (opened, dropped) = self.replay, step.lessons, step.scene.mask, link
        assert lessons is not None and step.options is not None
        moved = replay.make_room(before.indices.size + after.indices.size, len(lessons.reward))
        if moved or not self._model:
            network = self.weights, self.visits, self._paces
            self._model = network, plain(self.outputs), plain(replay.buffer)
        if dropped != replay.dropped:
            opened = opened - (replay.dropped - dropped)
        taken: Any = (  # a plain `Taken`
            step.options,
            step.follow,
            step.on_policy,
            step.eventful,
            step.last,
            stretch,
            _NO_MASK if mask is None else mask,
        )
        opened = update.update(
            self._model,
            plain(self.settings),
            plain(before),
            plain(after),
            plain(lessons),
            taken,
            opened,
            replays,
        )
        return opened, replay.dropped

    def replay_stretches(self, count: int, seed: int) -> None:
        self.take(_NO_STEP, _NO_CODE, _NO_CODE, UNLINKED, 0, (count, seed))

    def start_again(self, archive: Archive, parameterization: pm.Parameterization) -> None:
        """Clear the weights, and store the archive's steps with the features that they have now."""
        seen = np.flatnonzero(self.visits[:, SEEN])
        self.weights[seen], self.visits[seen] = 0, 0
        self.replay.clear()
        ends: dict[int, tuple[pm.Features, Link]] = {}  # the latest scene of each episode
        for number, entry in archive.numbered():
            code, link = parameterization.encode(entry.scene), UNLINKED
            if entry.previous in ends:
                before, link = ends.pop(entry.previous)
                link = self.take(entry, before, code, link, 0, (0, 0))
            ends[number] = code, link
            if len(ends) > _MOST_STREAMS:
                del ends[next(iter(ends))]

    def without_replay(self) -> Self:
        lean = copy.copy(self)
        lean.replay = Replay(self._kept, len(self.visits), self.outputs.blocks)
        return lean

    def state(self) -> dict[str, Any]:
        """Only the rows of weights that have been seen: the others are as they started."""
        seen = np.flatnonzero(self.visits[:, SEEN])
        own = {"seen": seen, "weights": self.weights[seen], "visits": self.visits[seen]}
        return own | self.replay.state()

    def restore(self, state: Mapping[str, Any]) -> bool:
        """False if the state is impossible."""
        seen, visits = state["seen"], state["visits"]
        possible = len(seen) == len(visits) == len(state["weights"]) and (visits > 0).all()
        if not (possible and ((seen >= 0) & (seen < len(self.visits))).all()):
            return False
        self.weights[seen], self.visits[seen], self._model = state["weights"], visits, None
        return self.replay.restore(state)
