"""The memory itself: its fields, its state, and the two halves that do the work."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import pellmell as pm
from pellmell.jit import plain
from pellmell_bayes.history import rates
from pellmell_bayes.history.drift import Push, Sightings
from pellmell_bayes.history.tracks import TRACK, Tracks, are_possible
from pellmell_bayes.history.unseen import Unseen

_FASTEST = 1e15  # the bound on any field
_ONE = np.ones(1)


class History(pm.Memory):
    """Add the rates of change of the context, and keep objects that have gone out of sight.

    A rate is a change for each step, filtered as much as that field's noise calls for. An object
    out of sight is moved as those in sight have been seen to move. Its field `sure` falls from 1
    as its place grows vague, and quickly if it stays away from a place where it would be seen.
    """

    @pm.options
    class Options:
        rates: bool = pm.option(True, "Add a rate for each context field with over two values.")
        objects: int = pm.option(
            32, "The most objects kept out of sight.", at_least=0, at_most=1000, examples=[0, 1]
        )

    options: Options
    reads_motion = True
    per_episode = ("estimates", "actions", "samples", "tracks")

    @property
    def fields(self) -> Sequence[pm.Field]:
        keeps = self.options.objects and "positions" in self.schema.offers
        return [pm.Field("history.sure", 0, 1, "motion")] if keeps else []

    @property
    def context_fields(self) -> Sequence[pm.Field]:
        changing = (self.schema.context[column] for column in self._changing())
        spans = {
            field.name: field.span if field.span <= _FASTEST else math.inf for field in changing
        }
        return [pm.Field(f"rate.{name}", -span, span, "motion") for name, span in spans.items()]

    def _changing(self) -> list[int]:
        return [
            column
            for column, field in enumerate(self.schema.context if self.options.rates else ())
            if field.role != "kind" and not (field.integer and field.span <= 1)
        ]

    def setup(self) -> None:
        schema = self.schema
        self._columns = np.array(self._changing(), np.int64)
        self._fastest = pm.bounds(self.context_fields)[1]
        self._action_low, self._action_high = pm.bounds(schema.action_fields)
        self._terms = schema.action_count or 1 + len(schema.action_fields)
        self.effects = rates.Effects.blank(self._terms, len(self._columns))
        self.clock = np.zeros(2)  # the time that timed steps have taken, and their number
        self.unseen = Unseen(schema, self.options.objects) if self.fields else None
        # From `recall`, for the `learn` that follows it.
        self._evidence: tuple[Push, Sightings, Tracks, pm.Array] | None = None

    def begin(self) -> None:
        self.estimates = np.array(rates.Estimates.blank(len(self._columns)))
        self.actions = np.zeros((2, self._terms))  # the latest, and the one before
        self.samples = 0
        self.tracks: pm.Array = np.zeros(0, TRACK)

    def recall(
        self, before: pm.Scene, action: pm.Action | None, after: pm.Scene, successor: pm.Array
    ) -> pm.Recall:
        if action is not None:
            self.actions[1], self.actions[0] = self.actions[0], self._as_terms(action)
        context = self._rates(before, after) if len(self._columns) else None
        if not self.unseen:
            return pm.Recall(context)
        new = self.unseen.sighted(after)
        if action is None:
            self.tracks = new
            return pm.Recall(context, columns=np.ones((len(new), 1)))
        if len(self.tracks) != len(before.objects):
            raise pm.PellmellError("memory.tracks, from a checkpoint, does not fit the scene")
        own, sightings = self.unseen.own_place(after), Sightings(self.tracks, new, successor.copy())
        table, terms = (action, _ONE) if isinstance(action, int) else (0, self.actions[0])
        push = Push(table, terms, own - self.unseen.own_place(before))
        expected = self.unseen.follow(push, sightings)
        self._evidence = push, sightings, expected, own
        objects = before.objects[:, : after.objects.shape[1]]
        self.tracks, recall = self.unseen.keep(expected, sightings, objects, own)
        return recall._replace(context=context)

    def learn(self, step: pm.Step) -> None:
        if (elapsed := _elapsed(step.before.scene, step.after.scene)) is not None:
            self.clock += elapsed, 1
        if len(self._columns) and not step.first:  # the first change has no rate to differ from
            surprise = rates.Estimates(*self.estimates).surprise
            rates.learn(plain(self.effects), surprise, *self.actions)
        if self.unseen and self._evidence:
            self.unseen.learn(*self._evidence)

    def _as_terms(self, action: pm.Action) -> pm.Array:
        """One-hot, or 1 and then each field from -1 to 1."""
        if isinstance(action, int):
            return np.bincount([action], minlength=self._terms)
        shares = (action - self._action_low) / (self._action_high - self._action_low)
        return np.append(1.0, 2 * shares - 1)

    def _rates(self, before: pm.Scene, after: pm.Scene) -> pm.Array:
        estimates, values = rates.Estimates(*self.estimates), after.context[self._columns]
        self.samples += 1
        if self.samples == 1:
            estimates.value[:] = values
            return np.zeros(len(values))
        duration = 1.0  # in usual steps
        if (elapsed := _elapsed(before, after)) is not None and self.clock[0] > 0:
            duration = elapsed * self.clock[1] / self.clock[0]
        found = rates.update(
            plain(estimates), plain(self.effects), values, self.actions[0], duration, self.samples
        )
        bounded: pm.Array = np.minimum(np.maximum(found, -self._fastest), self._fastest)
        return bounded

    def _learned(self) -> dict[str, pm.Array]:
        learned = {"clock": self.clock, **self.effects._asdict()}
        if self.unseen:
            learned |= self.unseen.drift._asdict() | self.unseen.sight._asdict()
        return learned

    def state(self) -> dict[str, Any]:
        return super().state() | self._learned()

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        for name, array in self._learned().items():
            array[...] = state[name]
        if self.unseen:
            self.unseen.restored()

    def check(self) -> None:
        self.require(self.estimates.shape[1:] == self.effects.errors.shape, "estimates")
        self.require(len(self.estimates) == len(rates.Estimates._fields), "estimates")
        self.require(self.actions.shape == (2, self._terms), "actions")
        self.require(type(self.samples) is int and self.samples >= 0, "samples")
        for name in {"clock", "uses", "updates", "sightings", "trials"} & set(self._learned()):
            self.require((self._learned()[name] >= 0).all(), name)
        self.require(are_possible(self.tracks), "tracks")


def _elapsed(before: pm.Scene, after: pm.Scene) -> float | None:
    return None if before.time is None or after.time is None else after.time - before.time
