"""Tiles round the agent, at the scale of the data, with one hidden layer."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell.jit import plain
from pellmell_learner.egocentric import features, obedience, own_state
from pellmell_learner.egocentric.actions import Actions
from pellmell_learner.egocentric.columns import ABSENT, Columns
from pellmell_learner.egocentric.surveyor import Surveyor
from pellmell_learner.td import network

_LINE = 16  # weights in a cache line
_MOST_WEIGHTS = 2**26


class Egocentric(pm.Parameterization):
    """Tile each object as seen from the agent, and add one hidden layer over the whole scene.

    It finds out which object is the agent, or that positions are relative already, or that neither
    holds. It takes every field's scale from the data, and needs no bounds. Whenever it changes its
    mind about either, the filter learns its stored scenes again.

    Each tile has a weight for each action, for each level of the actions' factors and for all of
    them, and a row of weights into the hidden layer, which learns rules about several objects.
    """

    @pm.options
    class Options:
        viewpoint: Literal["auto", "relative", "none"] = pm.option(
            "auto", "Says that positions are relative to the agent, or that no object is the agent."
        )
        agent_kind: int | None = pm.option(None, "Says which kind of object the agent is.")
        hidden: int = pm.option(
            24, "The least number of hidden units.", at_least=0, at_most=1024, examples=(8,)
        )
        bits: int = pm.option(
            19, "Tiles are hashed into at most 2^bits rows.", at_least=1, at_most=24, examples=(8,)
        )

    options: Options
    offers = ("features", "revises")
    needs = ("filter:relearns",)
    stand_in = "tiles"
    vouches = True

    @property
    def fields(self) -> Sequence[pm.Field]:
        return [_note("obedience"), _note("likeness")]

    @property
    def context_fields(self) -> Sequence[pm.Field]:
        places = [_note(f"place{axis}") for axis in range(self._at.axes)]
        return [_note("last_action"), _note("action_before"), *places]

    def setup(self) -> None:
        schema, options = self.schema, self.options
        self._at, self.heads = Columns.of(schema), Actions(schema)
        self.surveyor = Surveyor(schema, self._at, options.viewpoint, options.agent_kind)
        heads = self.heads.basis.shape[1]
        self._columns = heads + 1 + options.hidden  # one column predicts the reward
        self._columns += -self._columns % _LINE if options.hidden else 0
        self._bits = min(options.bits, int(math.log2(_MOST_WEIGHTS / self._columns)))
        self.feature_count = 2**self._bits
        mix = self.rng.standard_normal((heads, self._columns - heads - 1))
        mix[-1] = 0  # through the common head, the units would model the value and not the choice
        self.outputs = network.Outputs.of(self.heads.basis, self.heads.blocks, mix)
        self._groups = [own_state.groups_of(len(schema.context) + n) for n in (0, self._at.axes)]
        per_object = features.FIXED_KEYS + len(self.surveyor.frame.attributes)
        self._width = max(per_object, own_state.key_count(self._groups[1]))
        self._grid_options = self.heads.options(self.grid) if self.heads.discrete else None

    @property
    def size(self) -> int:
        return int(self.feature_count * self._columns)

    def prior(self) -> pm.Array:
        """Zeros in single precision, placed so that each row starts a cache line."""
        padded = np.zeros(self.size + _LINE, np.float32)
        start = -padded.ctypes.data // padded.itemsize % _LINE
        return padded[start : start + self.size]

    def annotate(
        self, before: pm.Scene, action: pm.Action | None, successor: pm.Array, scene: pm.Scene
    ) -> pm.Scene:
        action_class = ABSENT if action is None else self.heads.class_of(action)
        objects, context = obedience.annotate(
            plain(self.surveyor.evidence),
            plain(self._at),
            plain(self.surveyor.frame),
            (before.objects, before.context),
            (scene.objects, scene.context),
            successor,
            action_class,
            self.heads.class_levels[action_class],
        )
        return pm.Scene(objects, context, scene.mask, scene.time)

    def encode(self, scene: pm.Scene) -> pm.Features:
        shape, frame = (len(scene.objects) + 1, self._width), self.surveyor.frame
        code = pm.Features(np.zeros(shape, np.int32), np.zeros(shape))
        groups = self._groups[len(frame.selves) > 0]
        features.encode(
            scene.objects,
            scene.context,
            plain(self._at),
            plain(frame),
            groups,
            self._bits,
            plain(code),
        )
        return code

    def revise(self, step: pm.Step) -> bool:
        levels = self.heads.class_levels[self.heads.class_of(step.action)]
        return self.surveyor.see(step, levels, self.rng)

    def actions(self, theta: pm.Array, code: pm.Features) -> pm.Array:
        if self.heads.discrete:
            return self.grid
        each_option = np.arange(len(self.heads.basis))[:, None]
        return self.heads.around_best(self._values(theta, code, each_option).sum(axis=0))

    def values(self, theta: pm.Array, code: pm.Features, actions: pm.Array) -> pm.Array:
        if theta.ndim > 1:
            return np.array([self.values(one, code, actions) for one in theta])
        if self._grid_options is not None and actions is self.grid:
            return self._values(theta, code, self._grid_options)
        return self._values(theta, code, self.heads.options(actions))

    def _values(self, theta: pm.Array, code: pm.Features, options: pm.Array) -> pm.Array:
        q = np.zeros((len(code.indices), len(options)))
        weights = theta.astype(np.float32, copy=False).reshape(self.feature_count, self._columns)
        _add_shares(weights, plain(self.outputs), plain(code), options, q)
        return q

    def unusual_reward(self, theta: pm.Array, code: pm.Features) -> float:
        """How far the reward that leads to a scene is thought to be from the usual one."""
        column = theta.reshape(self.feature_count, -1)[:, len(self.outputs.mix)]
        return float(np.vdot(column[code.indices], code.values))

    def own_row(self, scene: pm.Scene) -> int | None:
        frame = self.surveyor.frame
        row = obedience.own_row(scene.objects, scene.context, plain(self._at), plain(frame))
        return None if row == ABSENT else row

    def findings(self) -> list[str]:
        return self.surveyor.findings()

    def state(self) -> dict[str, Any]:
        return super().state() | self.surveyor.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.require(self.surveyor.restore(state), "frame")


def _note(name: str) -> pm.Field:
    return pm.Field(f"self.{name}", -1e15, 1e15, "memory")


@jit.entry_with(fastmath={"reassoc", "contract", "nsz"})
def _add_shares(
    weights: jit.Singles2,
    outputs: jit.Plain[network.Outputs],
    code: jit.Plain[pm.Features],
    options: jit.Ints2,
    q: jit.Floats2,
) -> None:
    """relu(hidden) is gate * hidden, so each row has an exact share of each value."""
    outputs, (indices, amounts) = network.Outputs(*outputs), code
    sums = np.zeros((len(q), weights.shape[1]), np.float32)
    total, values = np.zeros(weights.shape[1], np.float32), np.empty(len(outputs.mix))
    for row in range(len(q)):
        network.add_rows(weights, indices[row], amounts[row], sums[row])
        for column in range(len(total)):
            total[column] += sums[row, column]
    for row in range(len(q)):
        network.head_values(outputs, sums[row], total, values)
        for action in range(len(options)):
            for block in range(options.shape[1]):
                q[row, action] += network.option_value(outputs, values, options[action, block])
    for action in range(len(options)):
        q[-1, action] += weights[network.OFFSET]
