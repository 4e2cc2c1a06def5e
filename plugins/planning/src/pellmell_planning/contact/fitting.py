"""A refit, cut into stages that each take a few milliseconds, so that a step can run one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pellmell_planning.contact import endings, frame, gaits, motion, rewards
from pellmell_planning.contact.batch import Batch, batch_of, fit_scale
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.memory import Memory, Sample
from pellmell_planning.contact.physics import NOWHERE, Physics

_REFITS_A_TURN = 2  # of one guess at the robot or its goal

# Errors are measured on the later steps, whose pairs a better model has made.
_FOR_LAWS = partial(Memory.varied, size=800)
_FOR_FRAME = partial(Memory.sample, size=800)
_FOR_ERRORS = partial(Memory.sample, size=600, since=0.5)
_FOR_EVENTS = partial(Memory.sample, size=2_000)


class _Stage(NamedTuple):
    draw: Callable[..., Sample]
    improve: Callable[[Physics, Sample, int], Physics]


class Refit:
    """Each stage takes the draft so far and a fresh sample, and improves one part of the draft."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._stages = [
            _Stage(_FOR_FRAME, self._origin),
            _Stage(_FOR_FRAME, self._goal),
            *(_Stage(_FOR_LAWS, partial(self._drive, slot)) for slot in range(layout.slots)),
            *(_Stage(_FOR_LAWS, partial(self._ego, axis)) for axis in range(layout.axes)),
            _Stage(_FOR_ERRORS, self._gaits),
            _Stage(_FOR_EVENTS, self._touches),
            _Stage(_FOR_EVENTS, self._rewards),
            _Stage(_FOR_EVENTS, self._endings),
        ]

    def __len__(self) -> int:
        return len(self._stages)

    def run(self, number: int, draft: Physics, memory: Memory, rng: np.random.Generator) -> Physics:
        """Run a stage. They are numbered on from one refit to the next."""
        refits, place = divmod(number, len(self))
        draw, improve = self._stages[place]
        return improve(draft, draw(memory, rng=rng), refits // _REFITS_A_TURN)

    def _batch(self, draft: Physics, sample: Sample) -> Batch:
        return batch_of(self._layout, draft, sample)

    def _origin(self, draft: Physics, sample: Sample, turn: int) -> Physics:
        origin = own_kind = NOWHERE
        if len(sample.sightings) and not draft.obeys:
            origin, own_kind = frame.find_origin(self._layout, sample, turn)
        return draft._replace(frame=draft.frame._replace(origin=origin, own_kind=own_kind))

    def _goal(self, draft: Physics, sample: Sample, turn: int) -> Physics:
        draft = draft._replace(frame=frame.find_goal(self._layout, sample, draft.frame, turn))
        return draft._replace(scale=fit_scale(self._batch(draft, sample)))

    def _drive(self, slot: int, draft: Physics, sample: Sample, turn: int) -> Physics:
        batch = self._batch(draft, sample)
        return draft._replace(drive=motion.fit_drive(self._layout, draft, batch, slot))

    def _ego(self, axis: int, draft: Physics, sample: Sample, turn: int) -> Physics:
        batch = self._batch(draft, sample)
        return draft._replace(ego=motion.fit_ego(self._layout, draft, batch, axis))

    def _gaits(self, draft: Physics, sample: Sample, turn: int) -> Physics:
        return gaits.fit_gaits(self._layout, draft, self._batch(draft, sample))

    def _touches(self, draft: Physics, sample: Sample, turn: int) -> Physics:
        return rewards.fit_touches(self._layout, draft, self._batch(draft, sample))

    def _rewards(self, draft: Physics, sample: Sample, turn: int) -> Physics:
        return rewards.fit_rewards(self._layout, draft, self._batch(draft, sample))

    def _endings(self, draft: Physics, sample: Sample, turn: int) -> Physics:
        return endings.fit_endings(self._layout, draft, self._batch(draft, sample))
