"""The rates at which the context's fields change, from a bank of alpha-beta filters."""

from typing import NamedTuple, Self

import numpy as np

from pellmell import jit

# The weight that each filter of the bank leaves to the past. At 0 the rate is the latest change.
_FADINGS = (0.0, 0.3, 0.55, 0.75, 0.9)
_SLOWEST_LEARNING = 0.002


class Estimates(NamedTuple):
    """What each filter makes of the episode so far: (filters, fields)."""

    value: jit.Floats2
    rate: jit.Floats2
    surprise: jit.Floats2  # the latest value, less the one that was predicted

    @classmethod
    def blank(cls, fields: int) -> Self:
        return cls(*np.zeros((3, len(_FADINGS), fields)))


class Effects(NamedTuple):
    """What an action adds to each rate, at once and a step later: (terms, filters, fields)."""

    prompt: jit.Floats3
    delayed: jit.Floats3
    uses: jit.Floats  # per term of the action
    errors: jit.Floats2  # per filter and field, the recent size of the surprises

    @classmethod
    def blank(cls, terms: int, fields: int) -> Self:
        prompt, delayed = np.zeros((2, terms, len(_FADINGS), fields))
        return cls(prompt, delayed, np.zeros(terms), np.zeros((len(_FADINGS), fields)))


@jit.entry
def update(
    estimates: jit.Plain[Estimates],
    effects: jit.Plain[Effects],
    values: jit.Floats,
    action: jit.Floats,
    duration: float,
    samples: int,
) -> jit.Floats:
    """Take in an episode's next values, and give each field's rate by its best filter."""
    estimates, effects = Estimates(*estimates), Effects(*effects)
    for bank, fading in enumerate(_FADINGS):
        # The gains of a line fitted to all the samples, until they fall to the critically damped.
        alpha = max(1 - fading**2, 2 * (2 * samples - 1) / (samples * (samples + 1)))
        beta = max((1 - fading) ** 2, 6 / (samples * (samples + 1)))
        for field, value in enumerate(values):
            rate = estimates.rate[bank, field] + _effect(effects.prompt, action, bank, field)
            surprise = value - (estimates.value[bank, field] + rate * duration)
            rate += beta * surprise / duration + _effect(effects.delayed, action, bank, field)
            estimates.value[bank, field] = value - (1 - alpha) * surprise
            estimates.rate[bank, field], estimates.surprise[bank, field] = rate, surprise
    rates = np.empty(len(values))
    for field in range(len(values)):
        rates[field] = estimates.rate[effects.errors[:, field].argmin(), field]
    return rates


@jit.inner
def _effect(table: jit.Floats3, action: jit.Floats, bank: int, field: int) -> float:
    total = 0.0
    for term, amount in enumerate(action):
        total += amount * table[term, bank, field]
    return total


@jit.entry
def learn(
    effects: jit.Plain[Effects], surprise: jit.Floats2, action: jit.Floats, earlier: jit.Floats
) -> None:
    """Explain the surprises by the last two actions, in a step of least mean squares."""
    effects = Effects(*effects)
    for term, amount in enumerate(action):
        effects.uses[term] += amount**2
    _nudge(effects.prompt, effects.uses, action, surprise)
    _nudge(effects.delayed, effects.uses, earlier, surprise)
    weight = max(2 / (2 + effects.uses.sum()), _SLOWEST_LEARNING)
    for bank, field in np.ndindex(surprise.shape):
        effects.errors[bank, field] += weight * (
            abs(surprise[bank, field]) - effects.errors[bank, field]
        )


@jit.inner
def _nudge(table: jit.Floats3, uses: jit.Floats, action: jit.Floats, surprise: jit.Floats2) -> None:
    length = max((action**2).sum(), 1.0)
    for term in np.flatnonzero(action):
        size = action[term] / length * max(2 / (4 + uses[term]), _SLOWEST_LEARNING)
        for bank, field in np.ndindex(surprise.shape):
            # A wrong effect builds up in a filter that is slow to correct its rate.
            table[term, bank, field] += size * (1 - _FADINGS[bank]) ** 2 * surprise[bank, field]
