"""Temporal differences: from Laurent and Piat's equation 22 up to lambda-returns and replay."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import attrs
import numpy as np

import pellmell as pm
from pellmell_learner.egocentric.parameterization import Egocentric
from pellmell_learner.td import network
from pellmell_learner.td.archive import Archive, Entry
from pellmell_learner.td.horizon import Horizon
from pellmell_learner.td.replay import BEST, NONE
from pellmell_learner.td.returns import Returns
from pellmell_learner.td.trainer import UNLINKED, Trainer
from pellmell_learner.td.update import Settings

_NEARLY_GREEDY = 0.2  # the share of recent actions that may stray from the best
_STRAYING_RATE = 0.005
_KEPT_WITHOUT_REPLAY = 1024
_SETTLE_EVERY = 64  # steps between updates of the schedules
_COOLED = 0.2  # the share of the step size that is left after cooling
_DEEP = 0.3  # the share of a step that goes to the hidden units
_FEW_WINDFALLS = 30
_RELEARNING = 6  # replays of each stored step, after a revision


class TemporalDifference(pm.Filter):
    """Move each lesson's value a share of the way to its target.

    delta = reward + discount * value after - value before. A feature that has been seen N times
    takes a part of the step in proportion to (1 + focus * s) / N^rarity, where s is the range of
    its weights over the actions, relative to the lesson's other features. So the error goes to
    features that are rare or have mattered, as in proportionate NLMS (Duttweiler, 2000). The
    parts are scaled so that the value moves by exactly step_size * delta, whatever the scale of
    the reward. With a table, this is Q-learning.

    With `trace`, the newest stretch of lessons is redone from its end with lambda-returns, and
    replay does the same to stored stretches. A return stops at an exploring action (Watkins) until
    the agent is nearly greedy, and then runs through it (Peng and Williams).

    With `egocentric`, values start at what the median reward would pay, so a constant in the
    reward does no harm. The latest scenes are kept too, to be learned again if it revises
    its features.
    """

    @pm.options
    class Options:
        step_size: float = pm.option(
            0.1, "The share of the error that a step removes.", above=0, at_most=1
        )
        bootstrap: Literal["own", "fused", "taken"] = pm.option(
            "own",
            "The next action: the lesson's own best, the scene's fused best, or the action "
            "taken (Sarsa, one step late).",
        )
        trace: float = pm.option(
            0.0, "Lambda, for the returns along a stretch.", at_least=0, at_most=1
        )
        replays: int = pm.option(
            0, "Stored lessons redone for each new one.", at_least=0, at_most=1000, examples=(4,)
        )
        stretch: int = pm.option(
            8, "Consecutive lessons in each stretch.", at_least=1, examples=(1,)
        )
        memory: int = pm.option(
            50_000,
            "Lessons kept for replay; fewer if they would pass 256 MiB.",
            at_least=1,
            at_most=1_000_000,
            examples=(3,),
        )
        sharing: float = pm.option(
            1.0, "The step of a weight that actions share, relative to their own.", at_least=0
        )
        focus: float = pm.option(
            0.0,
            "How much more of a step goes to features whose weights differ between actions.",
            at_least=0,
            at_most=1000,
            examples=(8.0,),
        )
        rarity: float = pm.option(
            0.5,
            "How much more of a step goes to features that are seldom seen.",
            at_least=0,
            at_most=1,
        )
        eventful: float = pm.option(
            0.0,
            "The share of replays that lead up to an unusual reward or a termination.",
            at_least=0,
            at_most=1,
        )
        recency: float = pm.option(
            0.0,
            "How much replay favours recent lessons: at 1, half go to the newest quarter.",
            at_least=0,
            at_most=10,
        )
        gap: float = pm.option(
            0.0,
            "Advantage learning: an action's shortfall from the best grows by 1 / (1 - gap).",
            at_least=0,
            below=1,
            examples=(0.3,),
        )
        warmup: int = pm.option(
            0, "Steps over which replay is brought in.", at_least=0, examples=(5,)
        )
        cooling: int = pm.option(
            0,
            "Steps over which the step size falls to a fifth; 0 for never.",
            at_least=0,
            examples=(5,),
        )
        clip: bool = pm.option(
            False, "Keep the next value within 1.2 times the range of the returns seen so far."
        )

    options: Options
    offers = ("steady", "relearns")
    needs = ("parameterization:features",)
    remembers = ("steps", "straying", "owed", "pooled", "discount")
    per_episode = ("open", "open_offset", "fresh", "entry")

    def setup(self) -> None:
        options, shape = self.options, self.parameterization
        if not self.schema.action_count and options.bootstrap != "own":
            raise pm.MisfitError(f"bootstrap = {options.bootstrap!r} needs discrete actions")
        self._egocentric = shape if isinstance(shape, Egocentric) else None
        if isinstance(shape, Egocentric):
            outputs, self.mean = shape.outputs, shape.prior()
        elif isinstance(shape, pm.Linear) and self.schema.action_count:
            basis = shape.basis(shape.grid)
            outputs = network.Outputs.of(basis, [0, len(basis)], np.zeros((basis.shape[1], 0)))
            self.mean = np.array(shape.prior(), dtype=float)
        else:
            raise pm.MisfitError("it needs discrete actions, or `egocentric`", "parameterization")
        kept = options.memory if options.replays else _KEPT_WITHOUT_REPLAY
        self.trainer = Trainer(self.mean, shape.feature_count, outputs, options.sharing, kept)
        self.archive, self.returns, self.horizon = Archive(), Returns(), Horizon()
        self._each_action: list[pm.Array] = list(
            np.arange(self.schema.action_count)[:, None].copy()
        )
        self.seed = int(self.rng.integers(2**40))
        self.steps, self.pooled = 0, True  # every step so far has had just one lesson
        self.straying = 1.0  # the share of recent actions that were not the best
        self.owed = 0.0  # the fraction of a replayed stretch that is carried to the next step
        self._settle()
        self.trainer.replay_stretches(0, 0)  # compiles it for these weights' type

    def begin(self) -> None:
        self.open, self.open_offset = UNLINKED  # the latest scene's records
        self.fresh = 0  # steps since the newest stretch was redone
        self.entry = NONE  # the latest scene's number in the archive

    def _settle(self) -> None:
        """Bring the settings up to date with the schedules and the rewards."""
        options, steps = self.options, self.steps - self.steps % _SETTLE_EVERY
        discount, whole = float(self.discount), self._egocentric is not None and self.pooled
        usual = self.returns.usual if whole else 0.0
        limits = self.returns.limits(usual, discount) if options.clip and self.pooled else None
        lowest, highest = limits or (-math.inf, math.inf)
        # Only the best action of a whole scene keeps its true value, to narrow the others' from.
        self.gap = float(options.gap * (self.pooled and options.bootstrap != "taken"))
        cooled = min(1.0, steps / options.cooling) if options.cooling else 0.0
        if self._egocentric:
            self.trainer.weights[network.OFFSET] = usual and usual / (1 - discount)
        self.trainer.settings = Settings(
            discount=discount,
            usual=usual,
            lowest=lowest,
            highest=highest,
            step_size=options.step_size * (1 - (1 - _COOLED) * cooled),
            trace=options.trace,
            stretch=options.stretch,
            focus=options.focus,
            power=options.rarity,
            deep=_DEEP * (whole and self.trainer.outputs.mix.size > 0),
            eventful=options.eventful,
            recency=options.recency,
            gap=self.gap,
            sarsa=options.bootstrap == "taken",
        )

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        options, watching = self.options, self._egocentric or self.options.clip or self.gap
        woken = watching and self._watch(step, lessons)
        self.steps += 1
        self.straying += _STRAYING_RATE * ((not step.greedy) - self.straying)
        if self.steps % _SETTLE_EVERY == 0:
            if self.may_adapt_discount and self._egocentric and self.pooled:
                self.discount = self.horizon.discount()
            self._settle()
        entry = Entry(
            step.after.scene,
            self.entry,
            lessons,
            self._options_of(step.action),
            int(belief.choices(step.after).best(self.rng))
            if options.bootstrap == "fused"
            else BEST,
            step.greedy or self.straying < _NEARLY_GREEDY or options.bootstrap == "taken",
            step.terminated or step.reward != self.returns.median,
            step.terminated or step.truncated,
        )
        self.open, self.open_offset = self.trainer.take(
            entry,
            step.before.code,
            step.after.code,
            (self.open, self.open_offset),
            self._newest_stretch(entry.eventful) if options.trace else 1,
            self._replays(len(lessons.reward)) if options.replays else (0, 0),
        )
        if self._egocentric:
            self.entry = self.archive.add_step(entry, step.before.scene)
            if woken:  # the values so far only counted visits
                self.relearn()

    def _watch(self, step: pm.Step, lessons: pm.Lessons) -> bool:
        """Follow the rewards. True at the first sign that the agent's actions matter."""
        returns, varied, pooled = self.returns, self.returns.varied, self.pooled
        self.pooled &= len(lessons.reward) == 1
        self.horizon.see(step.terminated, step.truncated)
        news = returns.see(step.reward, step.terminated, step.truncated, self.discount, self.steps)
        if news or pooled != self.pooled:
            self._settle()
        return varied != returns.varied

    def _options_of(self, action: pm.Action) -> pm.Array:
        if isinstance(action, int):
            return self._each_action[action]
        assert self._egocentric
        return self._egocentric.heads.options(action)

    def _newest_stretch(self, eventful: bool) -> int:
        """How far back to learn from the new lessons: now and then, a whole stretch and more."""
        self.fresh, stretch = self.fresh + 1, self.options.stretch
        if self.fresh < stretch and not (eventful and (self.fresh > 2 or self.steps < stretch)):
            return 1
        length, self.fresh = self.fresh + stretch // 2 + stretch * eventful, 0
        return length

    def _replays(self, lessons: int) -> tuple[int, int]:
        """How many stretches to replay, and a seed for choosing them."""
        options = self.options
        share = min(1, self.steps / options.warmup) if options.warmup else 1
        count, self.owed = divmod(
            self.owed + share * lessons * options.replays / options.stretch, 1
        )
        return int(count), self.steps + self.seed

    def relearn(self) -> None:
        options = self.options
        self.trainer.start_again(self.archive, self.parameterization)
        self._settle()
        share = min(1, self.steps / options.warmup) if options.warmup else 1
        stretches = (
            share * min(options.replays, _RELEARNING) * len(self.archive.entries) / options.stretch
        )
        self.trainer.replay_stretches(int(stretches), self.seed - self.steps)

    @property
    def rewarded(self) -> bool:
        """Whether it has met enough rewards above the usual one to know what pays."""
        return self.returns.windfalls >= _FEW_WINDFALLS

    @property
    def stalling(self) -> bool:
        """Whether it may have learned to run out the clock before it has learned what pays."""
        both_ends = self.horizon.terminated and self.horizon.truncated
        return both_ends and self.returns.lowest < 0 and not self.rewarded

    def expectations(self, view: pm.View) -> tuple[float, float, float | None]:
        """Its discount, the usual reward, and if it can tell, the reward that leads to a scene."""
        discount, usual = self.trainer.settings.discount, self.trainer.settings.usual
        if self._egocentric is None:
            return discount, usual, None
        return discount, usual, usual + self._egocentric.unusual_reward(self.mean, view.code)

    def findings(self) -> list[str]:
        if not (self.may_adapt_discount and self.horizon.episodes):
            return []
        return [f"Its discount is {self.discount:.3g}, from the length of the episodes."]

    def for_acting(self) -> Self:
        lean = super().for_acting()
        lean.trainer, lean.archive = self.trainer.without_replay(), Archive()
        return lean

    def state(self) -> dict[str, Any]:
        own = super().state() | {n: attrs.asdict(getattr(self, n)) for n in ("returns", "horizon")}
        return own | self.trainer.state() | self.archive.state(self.schema)

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.returns = pm.structure(state["returns"], Returns, "filter.returns")
        self.horizon = pm.structure(state["horizon"], Horizon, "filter.horizon")
        self.require(self.trainer.restore(state), "weights or records")
        self.archive.restore(state, self.schema, self.trainer.outputs.blocks)
        self.check()
        self._settle()

    def check(self) -> None:
        self.require(type(self.steps) is int and 0 <= self.steps < 2**53, "steps")
        self.require(type(self.pooled) is bool, "pooled")
        self.require(0 <= self.straying <= 1, "straying")
        self.require(0 <= self.owed < 1, "owed")
        self.require(0 <= self.discount <= 1, "discount")
        self.require(min(self.horizon.steps, self.horizon.episodes) >= 0, "horizon")
        returns = self.returns
        self.require(returns.stride > 0 and returns.lowest <= 0 <= returns.highest, "returns")
        self.require(type(self.fresh) is int and 0 <= self.fresh < self.options.stretch, "fresh")
        for name in ("open_offset", "entry"):
            self.require(
                type(getattr(self, name)) is int and abs(getattr(self, name)) < 2**62, name
            )
