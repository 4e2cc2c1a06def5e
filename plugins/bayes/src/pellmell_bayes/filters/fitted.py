"""Bayesian fitted Q iteration."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from scipy import linalg

import pellmell as pm
from pellmell_bayes.filters._chain import Chain, sweep
from pellmell_bayes.filters._lessons import action_features, lesson_features
from pellmell_bayes.filters._square_root import check_covariance
from pellmell_bayes.filters._value_range import ValueRange

_REFIT_SHARE = 0.08  # of the steps so far, so that all the refits together take linear time


class Fitted(pm.Filter):
    """Keep the lessons, and now and then regress the parameters on fresh targets for them all.

    A sweep sets theta = (Z'Z / R + P0^-1)^-1 (Z'y / R + P0^-1 theta0), where y is the reward plus
    the discounted best next value. The prior and the noise are shares of the range of values that
    the rewards imply, so the reward's scale does not matter. `mean` averages the latest fits.
    """

    @pm.options
    class Options:
        prior: float = pm.option(
            0.3, "A value's prior sd, as a share of the range.", at_least=1e-4, at_most=10
        )
        noise: float = pm.option(
            0.01, "A target's sd, as a share of the range.", at_least=1e-4, at_most=10
        )
        optimism: float = pm.option(
            0.0,
            "The prior mean, as a share of the highest value in reach.",
            at_least=0,
            at_most=10,
            examples=[1.0],
        )
        trace: float = pm.option(
            0.8, "How far targets follow greedy actions, as in Watkins's Q.", at_least=0, at_most=1
        )
        gap: float = pm.option(
            0.0,
            "Advantage learning: a worse action's shortfall grows by 1 / (1 - gap).",
            at_least=0,
            below=1,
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

    options: Options
    offers = ("spread", "covariance")
    remembers = ("mean", "latest", "gram", "retired", "scale", "fitted_rows", "waited")

    @property
    def needs(self) -> tuple[str, ...]:
        constant = ("parameterization:constant",) if self.options.optimism else ()
        return ("parameterization:linear", *constant)

    def setup(self) -> None:
        self.linear = linear = cast(pm.Linear, self.parameterization)
        check_covariance(linear.size, matrices=3)
        self._candidates = linear.basis(linear.grid)
        features, bases = linear.feature_count, self._candidates.shape[1]
        pm.check_memory(
            f"{self.options.memory:,} states of {features:,} features",
            self.options.memory * (features + bases) // 2,  # in single precision
            "lower filter.memory",
            other="parameterization",
        )
        self.chain = Chain(features, bases, len(self._candidates))
        self.range = ValueRange(self.discount, self.schema.reward)
        self.mean = np.array(linear.prior(), dtype=np.float64)
        self.latest = self.mean.copy()
        self.gram = np.zeros((linear.size, linear.size))  # Z'Z
        self.retired = np.zeros(linear.size)  # Z'y of the lessons dropped
        self.scale = 1.0  # the range of values at the latest fit
        self.fitted_rows = self.waited = 0
        whitening = linalg.inv(linear.prior_root()) * (self.options.noise / self.options.prior)
        self._ridge = whitening.T @ whitening  # R P0^-1
        self._factor()

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        sizes = len(lessons.reward), self.linear.feature_count
        before = lesson_features(step.before, lessons.before, *sizes)
        after = lesson_features(step.after, lessons.after, *sizes)
        basis = self.linear.basis(np.array([step.action]))[0]
        continuing = set(lessons.after.tolist())
        for lesson, reward in enumerate(lessons.reward.tolist()):
            self.chain.add(before[lesson], basis, reward, after[lesson], step)
            self.range.see(reward, lesson in continuing)
        self.range.tick(step.terminated)
        self.waited += 1
        grown = self.chain.length >= (1 + _REFIT_SHARE) * self.fitted_rows
        full = self.chain.length >= self.options.memory
        if full or (grown and self.waited >= self.options.interval):
            self._refit()
        if full:
            self._retire(self.chain.length // 2)

    def sample(self, rng: np.random.Generator) -> pm.Array:
        draw = self._solve(rng.standard_normal(len(self.latest)), trans=1)
        theta: pm.Array = self.latest + self.options.noise * self.scale * draw
        return theta

    def spread(self, view: pm.View, actions: pm.Array) -> pm.Array:
        slopes = self._solve(action_features(self.linear, view, actions).T)
        spread: pm.Array = self.options.noise * self.scale * np.linalg.norm(slopes, axis=0)
        return spread

    @property
    def covariance(self) -> pm.Array:
        root = self.options.noise * self.scale * self._solve(np.eye(len(self.latest)))
        covariance: pm.Array = root.T @ root
        return covariance

    def state(self) -> dict[str, Any]:
        lessons = {
            "table": self.chain.table,
            "rewards": self.chain.rewards,
            "legal": self.chain.legal,
        }
        return {**super().state(), **lessons, "range": dict(self.range.seen)}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.require(len(state["table"]) == len(state["rewards"]) == len(state["legal"]), "table")
        self.chain.replace(state["table"], state["rewards"], state["legal"])
        self.range.seen = {name: float(state["range"][name]) for name in self.range.seen}
        self._factor()

    def check(self) -> None:
        self.require(self.chain.legal.any(axis=1).all(), "legal")
        self.require(np.isfinite(list(self.range.seen.values())).all(), "range")
        self.require(self.fitted_rows in range(self.chain.length + 1), "fitted_rows")
        self.require(self.waited >= 0 and self.scale > 0, "waited or scale")

    def _refit(self) -> None:
        # The last row fitted may since have become the start of a lesson.
        self.chain.add_squares(self.gram, max(self.fitted_rows - 1, 0))
        self._factor()
        self.scale = self.range.scale()
        prior_mean = self.linear.prior()
        if self.options.optimism:
            hope = self.options.optimism * self.range.in_reach()
            prior_mean = prior_mean + hope * self.linear.constant()
        fixed = self._ridge @ prior_mean + self.retired
        for _ in range(self.options.sweeps):
            self.latest = self._solve(
                self._solve(fixed + self._targets(self.chain.length)), trans=1
            )
        self.mean = (self.mean + self.latest) / 2 if self.fitted_rows else self.latest.copy()
        self.fitted_rows, self.waited = self.chain.length, 0

    def _targets(self, rows: int) -> pm.Array:
        """Z'y over the lessons that start in the first `rows` rows."""
        table, options = self.chain.table[: rows + 1], self.options
        weights = self.latest.reshape(self.linear.feature_count, -1).T.copy()
        return sweep(
            table, self.chain.rewards, self.chain.legal, weights, self._candidates,
            self.range.limits(), self.discount, options.trace, options.gap,
        ).T.ravel()  # fmt: skip

    def _retire(self, rows: int) -> None:
        self.retired += self._targets(rows)
        self.chain.replace(
            self.chain.table[rows:], self.chain.rewards[rows:], self.chain.legal[rows:]
        )
        self.fitted_rows = self.chain.length

    def _factor(self) -> None:
        self._lower = linalg.cholesky(self.gram + self._ridge, lower=True, check_finite=False)

    def _solve(self, right: pm.Array, trans: Any = 0) -> pm.Array:
        return linalg.solve_triangular(self._lower, right, trans, lower=True, check_finite=False)
