"""What holds for matchers."""

from collections.abc import Iterator

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case, episodes
from pellmell.testing._players import LearnerTrial
from pellmell.testing._property import holds_for
from pellmell.testing._trial import Call, Trial
from pellmell.testing.strategies import Episode, Move

_SHIFTS_SEEN = 8


def _pairs(call: Call) -> tuple[pm.Array, pm.Array, pm.Array, pm.Array]:
    """The old objects, the new ones, and the indices of the pairs between them."""
    before, _, after = call.arguments
    successor = np.asarray(call.result[0], np.int64)
    old = np.flatnonzero((successor >= 0) & (successor < len(after.objects)))
    return before.objects, after.objects, old, successor[old]


def _squared_distances(trial: Trial, before: pm.Array, after: pm.Array) -> pm.Array:
    position = trial.schema.columns("position")
    squares: pm.Array = ((before[:, None, position] - after[:, position]) ** 2).sum(axis=2)
    return squares


@holds_for("matcher")
def one_to_one(trial: Trial) -> None:
    """Each old object gets -1 or the index of a new one, and no two get the same."""
    for call in trial.calls("match"):
        trial.expect(isinstance(call.result, pm.Match), "it gave no pellmell.Match")
        (before, _, after), (successor, tracked, _) = call.arguments, call.result
        successor, count = np.asarray(successor), len(after.objects if tracked is None else tracked)
        trial.expect(successor.shape == (len(before.objects),), "it is not one per old object")
        trial.expect(np.isin(successor, range(-1, count)).all(), "an index is out of range")
        taken = successor[successor >= 0].tolist()
        trial.expect(len(set(taken)) == len(taken), "two old objects became the same new one")


@holds_for("matcher", stretch=10)
def tracked_fits_fields(trial: Trial) -> None:
    """`tracked` starts with the given objects, and its added columns fit `fields`."""
    fields = (*trial.schema.objects, *trial.part.fields)
    border = pm.Border(attrs.evolve(trial.schema, objects=fields))
    for call in trial.calls("match"):
        given, context = call.arguments[2].objects, call.arguments[2].context
        if (tracked := call.result[1]) is None:
            trial.expect(not trial.part.fields, "it has fields and left `tracked` unset")
            continue
        trial.expect(np.shape(tracked)[1:] == (len(fields),), f"it needs {len(fields)} columns")
        kept = np.asarray(tracked)[: len(given), : given.shape[1]]
        trial.expect_close(kept, given, "its copy of the given objects", 1e-6)
        trial.expect(not border.scene(pm.Scene(tracked, context))[2], "a value is out of bounds")


@holds_for("matcher", trait="keeps-kinds")
def keeps_kinds(trial: Trial) -> None:
    """An object never becomes one of another kind."""
    kind = trial.schema.columns("kind")
    for call in trial.calls("match"):
        before, after, old, new = _pairs(call)
        if len(kind) and len(before) and len(after):
            trial.expect((before[old, kind] == after[new, kind]).all(), "a pair's kinds differ")


def _first_sight(case: Case) -> Case:
    return attrs.evolve(case, moves=1, episodes=1, objects=max(case.objects, 3), churn=0.6)


@holds_for(
    "matcher",
    trait="gated",
    when=lambda options: getattr(options, "gate", None) is not None,
    offering=["positions"],
    adapt=_first_sight,
)
def gated(trial: Trial) -> None:
    """On first sight, no pair is farther apart than `options.gate`."""
    gate = trial.part.options.gate
    for call in trial.calls("match"):
        before, after, old, new = _pairs(call)
        if len(before) and len(after):
            farthest = _squared_distances(trial, before, after)[old, new].max(initial=0) ** 0.5
            trial.expect(farthest <= gate * (1 + 1e-6), f"a pair is {farthest:g} apart")


def _pairings(allowed: pm.Array, old: int = 0, taken: tuple[int, ...] = ()) -> Iterator[list[int]]:
    """Every one-to-one choice of successors."""
    if old == len(allowed):
        yield list(taken)
        return
    for new in (-1, *np.flatnonzero(allowed[old]).tolist()):
        if new < 0 or new not in taken:
            yield from _pairings(allowed, old + 1, (*taken, new))


def _few_at_first_sight(case: Case) -> Case:
    """So few that every pairing can be tried."""
    return _first_sight(attrs.evolve(case, objects=min(case.objects + 2, 6)))


@holds_for("matcher", trait="optimal", offering=["positions"], adapt=_few_at_first_sight)
def optimal(trial: Trial) -> None:
    """No pairing has a lower sum of squared distances. An unpaired old object costs the gate
    squared; with no gate, as many as possible are paired."""
    gate = getattr(trial.part.options, "gate", None)
    kind = trial.schema.columns("kind")[: "keeps-kinds" in trial.part.offers]
    for call in trial.calls("match"):
        before, after, old, new = _pairs(call)
        if not (len(before) and len(after)):
            trial.expect(True, "")
            continue
        squares = _squared_distances(trial, before, after)
        unpaired = squares.sum() + 1 if gate is None else min(gate**2, squares.sum() + 1)
        costs = np.column_stack([squares, np.full(len(before), unpaired)])
        pairings = np.array(list(_pairings((before[:, None, kind] == after[:, kind]).all(axis=2))))
        totals = costs[np.arange(len(before)), pairings].sum(axis=1)
        excess = squares[old, new].sum() + unpaired * (len(before) - len(old)) - totals.min()
        best = pairings[totals.argmin()].tolist()
        trial.expect(excess <= 1e-6 * totals.min() + 1e-18, f"{best} costs less, by {excess:.3g}")


def _shift(trial: LearnerTrial) -> Episode:
    """One move, in which close objects all go one step the same way."""
    schema, start = trial.case.schema, episodes(trial.case)[0].start
    before, after = start.objects[:5].copy(), start.objects[:5].copy()
    for column in schema.columns("position"):
        field = schema.objects[column]
        size = 1.0 if field.integer else field.span / 16
        places = min(int(field.span / size), 4)
        shift = trial.rng.choice([1, -1, 0]) if places else 0
        cells = trial.rng.integers(max(-shift, 0), places + 1 - max(shift, 0), len(before))
        before[:, column], after[:, column] = field.low + size * np.array([cells, cells + shift])
    move = Move(schema.random_action(trial.rng, start.mask), start._replace(objects=after), 0.0)
    return Episode(start._replace(objects=before), [move])


@holds_for(
    "matcher",
    trait="recovers-shift",
    when=lambda options: getattr(options, "gate", None) is None,
    offering=["positions"],
    adapt=lambda case: attrs.evolve(case, objects=case.objects + 1, moves=1, churn=0.0),
)
def recovers_shift(trial: LearnerTrial) -> None:
    """With no gate set, once it has seen an action shift the whole scene a few times, it pairs
    each object with its shifted self."""
    position, shift = trial.schema.columns("position"), _shift(trial)
    trial.learn_from([shift] * (_SHIFTS_SEEN - 1))
    *_, call = trial.calls("match", playing=trial.teach([shift]))
    before, after, old, new = _pairs(call)
    trial.expect(len(old) == len(before), "an object was left unpaired")
    moved = after[new][:, position] - before[:, position]
    trial.expect_close(moved, moved[[0] * len(moved)], "against the first pair's move, another")
