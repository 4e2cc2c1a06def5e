"""The filter `fitted`."""

from collections.abc import Mapping
from typing import Any, Self, cast

import attrs
import numpy as np
from scipy import linalg, sparse

import pellmell as pm
from pellmell_bayes.filters._lessons import action_features
from pellmell_bayes.filters._square_root import check_covariance
from pellmell_bayes.filters.fitted import algebra, sandwich
from pellmell_bayes.filters.fitted.blocks import Block, OpenBlock, count_states, joined, parted
from pellmell_bayes.filters.fitted.encoders import FeatureEncoder, FieldEncoder
from pellmell_bayes.filters.fitted.refit import Plan, Refit, Result, step_work
from pellmell_bayes.filters.fitted.regression import Backup, Fit, Regression
from pellmell_bayes.filters.fitted.time_limit import TimeLimit
from pellmell_bayes.filters.fitted.value_range import Outlook, ValueRange, horizon
from pellmell_bayes.parameterizations.fourier import Fourier

_REFIT_SHARE = 0.08  # of the steps so far, so that all the refits together take linear time
_MOST_CAUTION = 5.0  # the assumed noise follows the errors up to this multiple of the least
_WEIGHTS = ("retired", "retired_leads", "latest", "average", "misfit")


class Fitted(pm.Filter):
    """Keep the lessons, and now and then regress the parameters on fresh targets for them all.

    A target is the reward plus the discounted best next value. The prior and the noise are shares
    of the range of the returns, so the reward's scale does not matter. A refit is spread over the
    steps that follow, a few milliseconds in each. The spread comes from the measured errors.
    """

    @pm.options
    class Options:
        prior: float = pm.option(
            0.3, "A value's prior sd, as a share of the range.", at_least=1e-4, at_most=10
        )
        noise: float = pm.option(
            0.01, "A target's least sd, as a share of the range.", at_least=1e-4, at_most=10
        )
        optimism: float = pm.option(
            0.0,
            "Where the prior mean lies: 0 is the mean return so far, and 1 the best.",
            at_least=0,
            at_most=10,
            examples=[1.0],
        )
        trace: float = pm.option(
            0.8, "How far targets follow greedy actions, as in Watkins's Q.", at_least=0, at_most=1
        )
        gap: float = pm.option(
            0.0,
            "Advantage learning: in the regression, an action's shortfall grows by 1 / (1 - gap).",
            at_least=0,
            below=1,
            examples=[0.5],
        )
        weighting: float = pm.option(
            0.0,
            "A lesson's weight is the variance of errors near it, to the power of minus this.",
            at_least=0,
            at_most=1,
            examples=[0.5],
        )
        sweeps: int = pm.option(12, "Sweeps in a refit.", at_least=1, at_most=1000)
        interval: int = pm.option(
            100,
            f"Steps between refits, or {_REFIT_SHARE:.0%} of those kept if that is more.",
            at_least=1,
            examples=[5],
        )
        memory: int = pm.option(
            50_000,
            "States kept. Past it, the older half's targets are fixed and its states dropped.",
            at_least=4,
            examples=[16],
        )
        rescale: bool = pm.option(
            True, "Fit the scale of `fourier` to the states seen, until the memory is full."
        )

    options: Options
    offers = ("spread", "covariance", "rescales")
    remembers = ("mean", "waited", "pace", "rescale_at", "discount")
    per_episode = ("earned", "weight", "age")

    @property
    def needs(self) -> tuple[str, ...]:
        constant = ("parameterization:constant",) if self.options.optimism else ()
        return ("parameterization:linear", *constant)

    def setup(self) -> None:
        self.linear = linear = cast(pm.Linear, self.parameterization)
        check_covariance(linear.size, matrices=3)
        pm.check_memory(
            f"{self.options.memory:,} states of {linear.feature_count:,} features",
            self.options.memory * linear.feature_count // 2,  # in single precision
            "lower filter.memory",
            other="parameterization",
        )
        rescales = self.options.rescale and isinstance(linear, Fourier)
        self._encoder = FieldEncoder(cast(Fourier, linear)) if rescales else FeatureEncoder(linear)
        self._regression = regression = self._make_regression()
        self.time_limit = TimeLimit()
        self._adapt_discount()
        self._empty = Block.empty(
            regression.candidates, linear.feature_count, self._encoder.dimensions
        )
        self._all_legal = np.ones(len(regression.candidates), bool)
        self.range = ValueRange()
        self._promised = self.schema.reward[1] if self.schema.reward else 0.0
        self.pace = 0.0  # the return of the latest episode if it went on alike; 0 if it has ended
        self.mean = np.array(linear.prior(), dtype=np.float64)
        self.waited = 0  # steps since the last refit began
        self.rescale_at = int(rescales)  # the states at which the next scale is due; 0 for never
        self._fitted = 0  # states
        self._fresh: list[Block] = []  # not yet in the fit
        self._open = OpenBlock(self._empty)
        self._refit: Refit | None = None
        self._root: pm.Array | None = None
        start, zeros = regression.origin, np.zeros_like(regression.origin)
        weights = dict.fromkeys(_WEIGHTS, zeros) | {"latest": start, "average": start}
        outlook = self.range.outlook(self.discount, 0.0, self._promised)
        lower = self._factor({}, outlook)
        self.fit = Fit([], outlook, {}, lower, estimate=start, error=0.0, **weights)

    def _make_regression(self) -> Regression:
        linear, options = self.linear, self.options
        order = self._weights(np.arange(linear.size)).ravel()
        whitening = sparse.csr_array(linalg.inv(linear.prior_root())[:, order])
        constant = linear.constant() if "constant" in linear.traits else np.zeros(linear.size)
        return Regression(
            candidates=linear.basis(linear.grid),
            ridge=sparse.csr_array(whitening.T @ whitening * (options.noise / options.prior) ** 2),
            origin=self._weights(np.array(linear.prior(), dtype=np.float64)),
            constant=self._weights(constant),
            backup=Backup(float(self.discount), float(options.trace), float(options.gap)),
            sweeps=options.sweeps,
            weighting=options.weighting,
        )

    def begin(self) -> None:
        # The episode's discounted sums of rewards and of ones, taken backwards from the last step.
        self.earned, self.weight = 0.0, 0.0
        self.age = 0

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        self._store(step, lessons)
        self._measure(step, lessons)
        self.waited, self.age = self.waited + 1, self.age + 1
        self.time_limit.see(self.age, step.terminated, step.truncated)
        if self._refit is None and self._due():
            self._seal()
            self._adapt_discount()
            self._start(len(self._fresh), self._outlook())
            self.waited = 0
        if self._refit and (result := self._refit.advance(step_work(step.after.rows))):
            self._adopt(result)

    def relearn(self) -> None:
        """The refit that changed the scale has already done so."""

    def sample(self, rng: np.random.Generator) -> pm.Array:
        root = self._error_root()
        return np.asarray(self.mean + root @ rng.standard_normal(root.shape[1]))

    def guess(self, rng: np.random.Generator) -> pm.Array:
        """A cheap draw from the last regression's posterior, which takes its targets as given."""
        fit = self.fit
        draw = algebra.substitute(fit.lower, rng.standard_normal(len(fit.lower)), transposed=True)
        return (fit.latest + self._noise * draw.reshape(fit.latest.shape)).T.ravel()

    def spread(self, view: pm.View, actions: pm.Array) -> pm.Array:
        low, high = self.range.limits(self.discount, self._promised)
        if not self.fit.blocks:  # nothing has been measured, so any value is possible
            return np.full(len(actions), high - low)
        slopes = action_features(self.linear, view, actions) @ self._error_root()
        return np.asarray(np.linalg.norm(slopes, axis=1).clip(max=high - low))

    @property
    def covariance(self) -> pm.Array:
        return np.asarray(self._error_root() @ self._error_root().T)

    def _error_root(self) -> pm.Array:
        """A factor of the covariance. It costs more than a refit, so it waits to be asked for."""
        if self._root is None:
            order = np.arange(self.linear.size).reshape(self.fit.latest.shape).T.ravel()
            self._root = sandwich.error_root(self._regression, self.fit, self._noise)[order]
        return self._root

    @property
    def _noise(self) -> float:
        return self.options.noise * self.fit.outlook.scale

    def _store(self, step: pm.Step, lessons: pm.Lessons) -> None:
        count, describe = len(lessons.reward), self._encoder.describe
        old = describe(step.before, lessons.before, count)
        new = describe(step.after, lessons.after, count)
        old_legal, new_legal = self._legal(step.before), self._legal(step.after)
        basis = self.linear.basis(np.array([step.action]))[0]
        for before, after, reward in zip(old, new, lessons.reward.tolist(), strict=True):
            if step.first or not self._open.ends_with(before, old_legal):
                self._open.add_state(before, old_legal)
            self._open.add_action(basis, reward)
            self._open.add_state(after, new_legal)
            if self._open.full:
                self._seal()

    def _legal(self, view: pm.View) -> pm.Array:
        return self._all_legal if view.scene.mask is None else view.scene.mask

    def _measure(self, step: pm.Step, lessons: pm.Lessons) -> None:
        rewards, continuing = lessons.reward.tolist(), set(lessons.after.tolist())
        for lesson, reward in enumerate(rewards):
            self.range.see_reward(reward, lesson in continuing)
        self.earned = self.discount * self.earned + sum(rewards) / max(len(rewards), 1)
        self.weight = self.discount * self.weight + 1
        # An episode that is cut short counts as if it had gone on at the same rate.
        if step.first and self.pace:
            self.range.see_return(self.pace)
        self.pace = 0.0 if step.terminated else self.earned * horizon(self.discount) / self.weight
        self.range.see_return(self.earned)

    def _adapt_discount(self) -> None:
        self._set_discount(self.time_limit.discount() if self.may_adapt_discount else self.discount)

    def _set_discount(self, discount: float) -> None:
        backup = self._regression.backup._replace(discount=float(discount))
        self.discount, self._regression = discount, attrs.evolve(self._regression, backup=backup)

    def findings(self) -> list[str]:
        if not self.may_adapt_discount or self.discount == TimeLimit().discount():
            return []
        return [f"Its discount is {self.discount:.3g}, from the episodes' time limit."]

    def _outlook(self) -> Outlook:
        outlook = self.range.outlook(self.discount, self.options.optimism, self._promised)
        caution = self.fit.error / (self.options.noise * outlook.scale)
        # Among few fields there are lessons enough, and a stiffer fit would only blur a cliff.
        fields = len(self.schema.objects) + len(self.schema.context)
        return outlook._replace(caution=max(min(caution, fields / 2, _MOST_CAUTION), 1.0))

    def _due(self) -> bool:
        fresh = count_states(self._fresh) + len(self._open)
        grown = fresh > _REFIT_SHARE * self._fitted and self.waited >= self.options.interval
        return grown or (fresh > 0 and self._fitted + fresh >= self.options.memory)

    def _seal(self) -> None:
        if len(self._open):
            self._fresh.append(self._open.sealed())
            self._open = OpenBlock(self._empty)

    def _start(self, blocks: int, outlook: Outlook, work: int = 0) -> None:
        plan = Plan(self._regression, self._encoder, self.options.memory, self.rescale_at)
        self._refit = Refit(plan, self.fit, self._fresh[:blocks], outlook, work)

    def _adopt(self, result: Result) -> None:
        assert self._refit
        del self._fresh[: len(self._refit.fresh)]
        self.fit, self.rescale_at, self._refit = result.fit, result.rescale_at, None
        self.mean, self._root = result.fit.estimate.T.ravel(), None
        self._fitted = count_states(self.fit.blocks)
        if result.scale:
            cast(Fourier, self.linear).rescale(result.scale)

    def _weights(self, theta: pm.Array) -> pm.Array:
        """The parameters as (B, F)."""
        return theta.reshape(self.linear.feature_count, -1).T.copy()

    def _factor(self, gram: algebra.Tiles, outlook: Outlook) -> pm.Array:
        return algebra.finish(self._regression.factor(gram, outlook))

    def for_acting(self) -> Self:
        """It keeps the fitted lessons' features, since the spread is worked out from them."""
        part = super().for_acting()
        part.fit = self.fit._replace(blocks=[block.without_points() for block in self.fit.blocks])
        part._fresh, part._open, part._refit = [], OpenBlock(self._empty), None
        return part

    def state(self) -> dict[str, Any]:
        fit, refit = self.fit, self._refit
        return {
            **super().state(),
            **joined([*fit.blocks, *self._fresh, self._open.sealed()]),
            **{name: getattr(fit, name) for name in _WEIGHTS},
            "gram": algebra.to_dense(fit.gram, *fit.latest.shape),
            "time_limit": attrs.asdict(self.time_limit),
            "error": fit.error,
            "range": np.array(attrs.astuple(self.range)),
            "outlooks": np.array([fit.outlook, (refit or fit).outlook]),
            "refit_blocks": len(refit.fresh) if refit else 0,
            "refit_work": refit.work if refit else 0,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.time_limit = pm.structure(state["time_limit"], TimeLimit, "filter.time_limit")
        self._set_discount(self.discount)
        *sealed, unsealed = parted(state)
        self.require(np.isin(state["kinds"], self._encoder.kinds).all(), "kinds")
        fitted = [block for block in sealed if len(block.features)]
        self._fresh, self._open = sealed[len(fitted) :], OpenBlock(unsealed)
        self._fitted, self.range = count_states(fitted), ValueRange(*state["range"].tolist())
        outlook, next_outlook = (Outlook(*row) for row in state["outlooks"].tolist())
        gram = algebra.to_tiles(state["gram"], len(self.fit.latest))
        weights = {name: state[name].copy() for name in _WEIGHTS}
        weights["estimate"] = self._weights(self.mean)
        lower = self._factor(gram, outlook)
        self.fit = Fit(fitted, outlook, gram, lower, error=state["error"], **weights)
        self._root, self._refit = None, None
        self.require(state["refit_blocks"] in range(len(self._fresh) + 1), "refit_blocks")
        if state["refit_blocks"]:
            self._start(state["refit_blocks"], next_outlook, state["refit_work"])
        self.require(not (self._refit and self._refit.advance(0)), "refit_work")  # catches up

    def check(self) -> None:
        self.require(0 <= self.discount <= 1 and type(self.age) is int, "discount or age")
        self.require(self.waited >= 0 and self.range.returns >= 0, "waited or range")
        self.require(self.rescale_at == 0 or isinstance(self._encoder, FieldEncoder), "rescale_at")
        self.require(self.fit.outlook.scale > 0 and self.fit.error >= 0, "outlooks or error")
