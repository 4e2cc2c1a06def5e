"""Fitted Q iteration over some blocks of lessons, as a calculation that can pause."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from scipy import linalg, sparse

import pellmell as pm
from pellmell import jit
from pellmell_bayes.filters.fitted import algebra
from pellmell_bayes.filters.fitted.algebra import CALL_WORK, MEMORY_WORK, Sliced, Tiles
from pellmell_bayes.filters.fitted.blocks import Block
from pellmell_bayes.filters.fitted.value_range import Outlook

_GREEDY = 1e-6  # a shortfall below this share of the value is rounding
_QUIETEST = 0.3  # no error is expected to be below this share of the mean


class Fit(NamedTuple):
    """What a refit leaves. Nothing in it changes afterwards. Weights are (B, F)."""

    blocks: Sequence[Block]
    outlook: Outlook
    gram: Tiles  # Z'Z, on and below the diagonal, with the lessons that have been dropped
    lower: pm.Array  # the Cholesky factor of Z'Z + ridge
    retired: pm.Array  # Z'y of the lessons that have been dropped
    retired_leads: pm.Array  # the same, with the best action's lead in place of the target
    latest: pm.Array  # the weights of the last sweep
    average: pm.Array  # a running average of `latest`, which acts more steadily
    misfit: pm.Array  # predicts the size of a lesson's error over the mean size, less 1
    estimate: pm.Array  # the same with its gaps closed: it ranks actions alike, and estimates Q
    error: float  # the root mean square of the last sweep's errors


class Backup(NamedTuple):
    """How targets follow from values."""

    discount: float
    trace: float
    gap: float


@attrs.frozen(eq=False)
class Regression:
    """A sweep sets the weights to (Z'Z + ridge)^-1 (Z'y + ridge prior), for fresh targets y."""

    candidates: pm.Array  # (K, B): the bases of the candidate actions
    ridge: sparse.csr_array  # the least noise's variance over the prior's covariance
    origin: pm.Array  # the parameterization's prior weights
    constant: pm.Array  # weights that give every scene the value 1, or else zeros
    backup: Backup
    sweeps: int
    weighting: float

    def prior(self, outlook: Outlook) -> pm.Array:
        return self.origin + outlook.hope * self.constant

    def ridge_for(self, outlook: Outlook) -> sparse.csr_array:
        return self.ridge * outlook.caution**2

    def factor(self, gram: Tiles, outlook: Outlook) -> Sliced[pm.Array]:
        """The Cholesky factor of gram + ridge."""
        matrix = yield from algebra.assemble(gram, self.ridge_for(outlook), self.origin.shape[1])
        return (yield from algebra.factor(matrix))

    def extended(self, fit: Fit, blocks: Sequence[Block]) -> Sliced[Fit]:
        """The fit with more lessons in its matrices. Its weights have yet to follow."""
        gram = dict(fit.gram)
        for block in blocks:
            sides = (block.features, block.weighted, block.features, block.bases)
            for place, tile, work in algebra.products(*sides, lower=True):
                gram[place] = gram[place] + tile if place in gram else tile
                yield work
        lower = yield from self.factor(gram, fit.outlook)
        return fit._replace(blocks=[*fit.blocks, *blocks], gram=gram, lower=lower)

    def carried(self, old: Fit, new: Fit) -> Sliced[Fit]:
        """`new`, with the values that `old` gives the same lessons under other features."""
        weights = []
        for known in (old.latest, old.average):
            total = self._pull(new)
            for before, after in zip(old.blocks, new.blocks, strict=True):
                total += after.project(before.taken(known))
                yield self._work(after)
            weights.append(algebra.solve(new.lower, total))
            yield MEMORY_WORK * new.lower.size
        return new._replace(latest=weights[0], average=weights[1])

    def swept(self, fit: Fit, first: bool) -> Sliced[Fit]:
        """The fit after all of a refit's sweeps."""
        for _ in range(self.sweeps):
            total = yield from self._summed(fit, fit.blocks, self._targets)
            fit = fit._replace(latest=algebra.solve(fit.lower, total + self._pull(fit)))
            yield CALL_WORK + MEMORY_WORK * fit.lower.size
        fit = fit._replace(average=fit.latest if first else (fit.average + fit.latest) / 2)
        fit = yield from self._with_errors(fit)
        estimate = (yield from self._without_gaps(fit)) if self.backup.gap else fit.average
        return fit._replace(estimate=estimate)

    def retiring(self, fit: Fit, count: int) -> Sliced[Fit]:
        """The fit without its oldest blocks, whose targets stay as they are now."""
        targets = yield from self._summed(fit, fit.blocks[:count], self._targets)
        leads = yield from self._summed(fit, fit.blocks[:count], self._leads)
        return fit._replace(
            blocks=fit.blocks[count:],
            retired=fit.retired + targets,
            retired_leads=fit.retired_leads + leads,
        )

    def weighed(self, fit: Fit, block: Block) -> Block:
        """A block whose lessons count for less where the fit's errors are large.

        Otherwise a cliff's noise would ripple through the values around it. The weight follows the
        error that is expected there, not the lesson's own, so that it favours no outcome.
        """
        size = (1 + block.taken(fit.misfit)).clip(0)
        variance = (_QUIETEST**2 + size**2) / (_QUIETEST**2 + 1)
        return block._replace(trust=variance**-self.weighting)

    def _with_errors(self, fit: Fit) -> Sliced[Fit]:
        """The fit with its `error` and its `misfit` measured."""
        sizes, ones = np.zeros_like(self.origin), np.zeros_like(self.origin)
        total, squares, lessons = 0.0, 0.0, 0
        for block in fit.blocks:
            size = np.abs(self._targets(fit, block) - block.taken(fit.latest))
            sizes, ones = sizes + block.project(size), ones + block.project(np.ones(len(size)))
            total, squares = total + size.sum(), squares + size @ size
            lessons += int(block.bases.any(axis=1).sum())
            yield 2 * self._work(block)
        if not total:
            return fit
        misfit = algebra.solve(fit.lower, sizes * (lessons / total) - ones)
        return fit._replace(misfit=misfit, error=float(squares / lessons) ** 0.5)

    def _without_gaps(self, fit: Fit) -> Sliced[pm.Array]:
        """Advantage learning finds A = V - (V - Q) / (1 - gap), so Q = (1 - gap) A + gap V.

        V is the mean of A over the actions, plus the best action's lead. The lead is not linear in
        the weights, so it is regressed on the features, and added to every action alike.
        """
        alike = linalg.lstsq(self.candidates, np.ones(len(self.candidates)))[0]
        leads = fit.retired_leads + (yield from self._summed(fit, fit.blocks, self._leads))
        gram = yield from self._state_gram(fit, alike)
        lower = yield from algebra.factor(gram)
        best = self.candidates.mean(axis=0) @ fit.average + algebra.solve(lower, alike @ leads)
        gap = self.backup.gap
        return np.asarray((1 - gap) * fit.average + gap * np.outer(alike, best))

    def _leads(self, fit: Fit, block: Block) -> pm.Array:
        values = algebra.predict(block.features, fit.average) @ self.candidates.T
        best = values.max(axis=1, where=block.legal, initial=-np.inf)
        return np.asarray(best - values.mean(axis=1))

    def _state_gram(self, fit: Fit, alike: pm.Array) -> Sliced[pm.Array]:
        """Z'Z + ridge for weights that are the same for all actions."""
        features = self.origin.shape[1]
        spreading = sparse.kron(alike[:, None], sparse.eye_array(features), format="csr")
        total = (spreading.T @ self.ridge_for(fit.outlook) @ spreading).toarray()
        for (i, j), tile in sorted(fit.gram.items()):
            total += alike[i] * alike[j] * (tile if i == j else tile + tile.T)
            yield CALL_WORK // 10 + 4 * MEMORY_WORK * tile.size
        return np.asarray(total)

    def _summed(
        self, fit: Fit, blocks: Sequence[Block], targets: Callable[[Fit, Block], pm.Array]
    ) -> Sliced[pm.Array]:
        """Z'y over some blocks."""
        total = np.zeros_like(self.origin)
        for block in blocks:
            total += block.project(targets(fit, block))
            yield self._work(block)
        return total

    def _targets(self, fit: Fit, block: Block) -> pm.Array:
        per_basis = algebra.predict(block.features, fit.latest)
        limits = (fit.outlook.low, fit.outlook.high)
        values = per_basis @ self.candidates.T
        return _returns(
            per_basis, values, block.bases, block.rewards, block.legal, limits, self.backup
        )

    def _pull(self, fit: Fit) -> pm.Array:
        """What the prior and the dropped lessons add to Z'y."""
        pull = self.ridge_for(fit.outlook) @ self.prior(fit.outlook).ravel()
        return np.asarray(fit.retired + pull.reshape(self.origin.shape))

    def _work(self, block: Block) -> int:
        return 2 * CALL_WORK + block.features.size * (MEMORY_WORK + 2 * len(self.origin))


@jit.entry
def _returns(
    per_basis: jit.Floats2,
    values: jit.Floats2,
    bases: jit.Floats2,
    rewards: jit.Floats,
    legal: jit.Flags2,
    limits: tuple[float, float],
    backup: Backup,
) -> pm.Array:
    """Each lesson's target, in one backward pass: Watkins's lambda-return, less the gap."""
    targets = np.zeros(len(rewards))
    following = 0.0  # the value of the row after this one
    for row in range(len(rewards) - 1, -1, -1):
        best, taken, is_lesson = -np.inf, 0.0, False
        for candidate in range(values.shape[1]):
            best = max(best, values[row, candidate]) if legal[row, candidate] else best
        for basis in range(bases.shape[1]):
            taken += per_basis[row, basis] * bases[row, basis]
            is_lesson |= bases[row, basis] != 0
        gain = rewards[row] + backup.discount * following
        following = min(max(best, limits[0]), limits[1])
        if is_lesson:
            shortfall = max(best - taken, 0.0)
            targets[row] = gain - backup.gap * shortfall
            if shortfall <= _GREEDY * abs(best):
                following += backup.trace * (gain - following)
    return targets
