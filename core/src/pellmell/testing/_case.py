"""What a component is tried on.

Hypothesis chooses a case's few settings, and the episodes follow from them. So a scene of hundreds
of objects costs it no more draws than an empty one, and a failure shrinks in a few tries.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._data import show
from pellmell.testing.strategies import Episode, Move

_SHARES = ((), (), (0.5, 0.5), (0.0, 1.0, 0.0), (0.25, 0.5, 0.0, 0.25))  # of a reward vector
_SPEED = 0.02  # of a position's range, each step


@attrs.frozen(kw_only=True)
class Case:
    """The settings of one trial. An environment has its own schema, and reads only `moves`."""

    options: Mapping[str, Any]
    seed: int = 0
    schema: pm.Schema = pm.Schema(actions=1)
    beside: Mapping[str, type[pm.Component]] = {}
    needs: frozenset[str] = frozenset()  # what the component declares under these options
    discount: float = 0.95
    objects: int = 0  # the most in a scene
    churn: float = 0.0  # how often an object is hidden or jumps
    masks: bool = False
    moves: int = 1  # in the first episode; later ones are short
    episodes: int = 1
    streams: int = 1

    @property
    def axes(self) -> int:
        """How many position fields a problem with a known answer should have."""
        return max(len(self.schema.columns("position")), 1)

    def __str__(self) -> str:
        apart = ("options", "schema", "beside", "needs")
        settings = [
            f"{field.name} = {getattr(self, field.name)}"
            for field in attrs.fields(Case)
            if field.name not in apart and getattr(self, field.name) != field.default
        ]
        lines = [", ".join([f"options = {self.options!r}", *settings])]
        if self.beside:
            beside = ", ".join(f"{kind} {cls.__name__}" for kind, cls in self.beside.items())
            lines += [show(self.schema), f"beside {beside}"]
        return "\n".join(lines)


def episodes(case: Case) -> list[Episode]:
    """Episodes that terminate, are truncated, do both or simply stop."""
    found = []
    for number in range(case.episodes):
        rng = np.random.default_rng([case.seed, number])
        terminated, truncated = (rng.random(2) < 0.5).tolist()
        start, *later = itertools.islice(
            scenes(case, rng), 1 + (min(case.moves, 4) if number else case.moves)
        )
        moves = [move(case.schema, *pair, rng) for pair in itertools.pairwise([start, *later])]
        moves[-1] = moves[-1]._replace(terminated=terminated, truncated=truncated)
        found.append(Episode(start, moves))
    return found


def scenes(case: Case, rng: np.random.Generator) -> Iterator[pm.Scene]:
    """Objects that drift, hide and jump. Duplicates, ties and values on the bounds are common."""
    schema, count = case.schema, case.objects if case.schema.objects else 0
    shares = _awkward(rng, count, len(schema.objects))  # of each field's range
    if count > 2:
        shares[1] = shares[0]
    velocity, positions = np.zeros_like(shares), schema.columns("position")
    velocity[::2, positions] = rng.normal(0, _SPEED, velocity[::2, positions].shape)
    while True:
        shown = (rng.random(count) >= case.churn / 2) & (rng.random() >= case.churn / 3)
        context = within(schema.context, _awkward(rng, 1, len(schema.context))[0])
        mask = None
        if case.masks and schema.action_count:
            draws = rng.random(schema.action_count)
            mask = draws >= min(draws.max(), 0.4)
        yield pm.Scene(within(schema.objects, shares[shown]), context, mask)
        shares = (shares + velocity).clip(0, 1)
        velocity[shares % 1 == 0] *= -1
        jumping = rng.random(count) < case.churn
        shares[jumping] = _awkward(rng, *shares[jumping].shape)


def move(schema: pm.Schema, before: pm.Scene, after: pm.Scene, rng: np.random.Generator) -> Move:
    """Half of the actions are left to the agent, and some rewards are vectors."""
    action = schema.random_action(rng, before.mask) if rng.random() < 0.5 else None
    low, high = schema.reward or (-8.0, 8.0)
    total = float(low + (high - low) * _awkward(rng, 1, 1).item())
    shares = _SHARES[rng.integers(len(_SHARES))]
    return Move(action, after, [total * share for share in shares] or total)


def within(fields: Sequence[pm.Field], shares: pm.Array) -> pm.Array:
    """The values at some shares of the way from each field's low to its high."""
    low, high = pm.bounds(fields)
    values = np.minimum(low + shares * (high - low), high)
    whole = [field.integer for field in fields]
    return np.asarray(np.where(whole, values.round(), values))


def _awkward(rng: np.random.Generator, rows: int, columns: int) -> pm.Array:
    """Numbers from 0 to 1. Half of the rows lie on a coarse grid."""
    draws = rng.random((rows, columns + 1))
    return np.where(draws[:, :1] < 0.5, np.round(4 * draws[:, 1:]) / 4, draws[:, 1:])


def interleaved(played: Iterable[Episode], streams: int) -> Iterator[tuple[int, pm.Scene | Move]]:
    """Each stream takes an episode in turn, and then they advance in turn."""
    lanes: list[list[pm.Scene | Move]] = [[] for _ in range(streams)]
    for lane, (start, moves) in zip(itertools.cycle(lanes), played):
        lane += [start, *moves]
    for events in itertools.zip_longest(*lanes):
        yield from ((stream, event) for stream, event in enumerate(events) if event is not None)
