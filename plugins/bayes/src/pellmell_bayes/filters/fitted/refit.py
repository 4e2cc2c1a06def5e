"""One refit, from fresh blocks to new weights, a little at each step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pellmell_bayes.filters.fitted.algebra import CALL_WORK, Sliced
from pellmell_bayes.filters.fitted.blocks import Block, count_states
from pellmell_bayes.filters.fitted.encoders import FeatureEncoder, FieldEncoder
from pellmell_bayes.filters.fitted.regression import Fit, Regression
from pellmell_bayes.filters.fitted.value_range import Outlook
from pellmell_bayes.parameterizations._inputs import Scale

_STEP_WORK = 60_000_000  # multiply-adds, or about three milliseconds
_ROWS_PER_SHARE = 16
_COSINE_WORK = 300
_RESCALE_GROWTH = 1.5  # the states grow by this factor from one scale to the next
_MOST_COORDINATES = 2**23  # past this many, the scale stays as it is, and they are dropped


def step_work(rows: int) -> int:
    """A step's share of a refit. It grows with the scene, or refits would fall behind."""
    return _STEP_WORK * (1 + rows // _ROWS_PER_SHARE)


class Plan(NamedTuple):
    """What a refit takes from its filter."""

    regression: Regression
    encoder: FeatureEncoder | FieldEncoder
    memory: int
    rescale_at: int  # the states at which the next scale is due; 0 for never


class Result(NamedTuple):
    fit: Fit
    scale: Scale | None  # the one that the fit's features have, if it is new
    rescale_at: int


class Refit:
    """A refit in progress. It changes none of its inputs, so the old fit acts until it is done.

    It counts work, not time, so runs repeat exactly. For the same reason a copy or a checkpoint
    needs only the inputs and the work done, and catches up by doing that work again.
    """

    def __init__(
        self, plan: Plan, fit: Fit, fresh: Sequence[Block], outlook: Outlook, work: int = 0
    ) -> None:
        self.plan, self.fit, self.fresh, self.outlook, self.work = plan, fit, fresh, outlook, work
        self._slices: Sliced[Result] | None = None
        self._done = 0

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_slices": None, "_done": 0}  # a generator cannot be copied

    def advance(self, work: int) -> Result | None:
        """Do some more work. Returns the result once there is one."""
        self._slices = self._slices or self._run()
        try:
            while self._done < self.work + work:
                self._done += next(self._slices)
        except StopIteration as end:
            result: Result = end.value
            return result
        self.work = self._done
        return None

    def _run(self) -> Sliced[Result]:
        regression, _, memory, rescale_at = self.plan
        fit, scale = self.fit._replace(outlook=self.outlook), None
        if first := not fit.gram:
            fit = fit._replace(latest=regression.prior(self.outlook))
        states = count_states([*fit.blocks, *self.fresh])
        if 0 < rescale_at <= states:
            fit, scale = yield from self._rescaled(fit)
            rescale_at = int(_RESCALE_GROWTH * states)
        else:
            fresh = yield from self._encoded(self.fresh, None)
            fit = yield from regression.extended(fit, [regression.weighed(fit, b) for b in fresh])
        fit = yield from regression.swept(fit, first)
        if states >= memory:
            ends = np.cumsum([len(block.rewards) for block in fit.blocks])
            fit = yield from regression.retiring(fit, int(np.searchsorted(ends, states / 2)) + 1)
        coordinates = sum(block.coordinates.size for block in fit.blocks)
        if not rescale_at or states >= memory or coordinates > _MOST_COORDINATES:
            fit, rescale_at = fit._replace(blocks=[b.without_points() for b in fit.blocks]), 0
        return Result(fit, scale, rescale_at)

    def _rescaled(self, fit: Fit) -> Sliced[tuple[Fit, Scale]]:
        """The same values, and the fresh lessons, under features that suit all the states seen."""
        regression, encoder, blocks = (
            self.plan.regression,
            self.plan.encoder,
            [*fit.blocks, *self.fresh],
        )
        assert isinstance(encoder, FieldEncoder)
        scale = encoder.scale_for(blocks)
        old = fit._replace(blocks=[*fit.blocks, *(yield from self._encoded(self.fresh, None))])
        encoded = yield from self._encoded([regression.weighed(fit, b) for b in old.blocks], scale)
        new = yield from regression.extended(fit._replace(blocks=[], gram={}), encoded)
        return (yield from regression.carried(old, new)), scale

    def _encoded(self, blocks: Sequence[Block], scale: Scale | None) -> Sliced[list[Block]]:
        encoded = []
        for block in blocks:
            encoded.append(self.plan.encoder.encode(block, scale))
            yield CALL_WORK + _COSINE_WORK * len(block.kinds) * block.features.shape[1]
        return encoded
