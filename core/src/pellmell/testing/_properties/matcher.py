"""What holds for matchers."""

import itertools
from collections.abc import Iterator

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing import strategies
from pellmell.testing._data import close
from pellmell.testing._properties.common import crowded
from pellmell.testing._property import holds_for
from pellmell.testing._trial import Call, Case, Trial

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


@holds_for("matcher")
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
        kept = np.array_equal(tracked[: len(given), : given.shape[1]], given)
        trial.expect(kept, "the given objects were changed, dropped or reordered")
        trial.expect(not border.scene(pm.Scene(tracked, context))[2], "a value is out of bounds")


@holds_for("matcher", trait="keeps-kinds")
def keeps_kinds(trial: Trial) -> None:
    """An object never becomes one of another kind."""
    kind = trial.schema.columns("kind")
    for call in trial.calls("match"):
        before, after, old, new = _pairs(call)
        if len(kind) and len(before) and len(after):
            trial.expect((before[old, kind] == after[new, kind]).all(), "a pair's kinds differ")


def _first_sight(case: Case, rng: np.random.Generator) -> Case:
    return crowded(case, rng, rng.choice([0, 3, 5]), moves=1)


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
            trial.expect(farthest <= gate * (1 + 1e-9), f"a pair is {farthest:g} apart")


def _pairings(allowed: pm.Array, old: int = 0, taken: tuple[int, ...] = ()) -> Iterator[list[int]]:
    """Every one-to-one choice of successors."""
    if old == len(allowed):
        yield list(taken)
        return
    for new in (-1, *np.flatnonzero(allowed[old]).tolist()):
        if new < 0 or new not in taken:
            yield from _pairings(allowed, old + 1, (*taken, new))


@holds_for("matcher", trait="optimal", offering=["positions"], adapt=_first_sight)
def optimal(trial: Trial) -> None:
    """No pairing has a lower sum of squared distances. An unpaired old object costs the gate
    squared; with no gate, as many as possible are paired."""
    gate = getattr(trial.part.options, "gate", None)
    kind = trial.schema.columns("kind")[: "keeps-kinds" in trial.part.offers]
    for call in trial.calls("match"):
        before, after, old, new = _pairs(call)
        if not (len(before) and len(after)):
            continue
        squares = _squared_distances(trial, before, after)
        unpaired = squares.sum() + 1 if gate is None else min(gate**2, squares.sum() + 1)
        costs = np.column_stack([squares, np.full(len(before), unpaired)])
        pairings = np.array(list(_pairings((before[:, None, kind] == after[:, kind]).all(axis=2))))
        totals = costs[np.arange(len(before)), pairings].sum(axis=1)
        cost = squares[old, new].sum() + unpaired * (len(before) - len(old))
        best = pairings[totals.argmin()].tolist()
        trial.expect(cost <= totals.min() * (1 + 1e-9) + 1e-18, f"{best} costs less")


def _shifted(case: Case, rng: np.random.Generator) -> Case:
    """One move, seen several times, in which close objects all go one step the same way."""
    assert case.schema is not None
    start = case.episodes[0].start
    before = np.vstack([start.objects, case.episodes[0].moves[0].scene.objects])[:5]
    after = before.copy()
    for column in case.schema.columns("position"):
        field = case.schema.objects[column]
        size = 1.0 if field.integer else field.span / 16
        places = min(int(field.span / size), 4)
        shift = rng.choice([1, -1, 0]) if places else 0
        cells = rng.integers(max(-shift, 0), places + 1 - max(shift, 0), len(before))
        before[:, column], after[:, column] = field.low + size * np.array([cells, cells + shift])
    move = strategies.Move(case.schema.random_action(rng), start._replace(objects=after), 0.0)
    episode = strategies.Episode(start._replace(objects=before), [move])
    return attrs.evolve(case, episodes=(episode,), repeats=_SHIFTS_SEEN)


def _is_shift(case: Case, position: pm.Array) -> bool:
    """Whether a case is still a shift. Shrinking may have cut into it."""
    start, [move] = case.episodes[0]
    if start.objects.shape != move.scene.objects.shape or not len(start.objects):
        return False
    moved = move.scene.objects - start.objects
    moved[:, position] -= moved[0, position]
    return close(moved, np.zeros_like(moved))


@holds_for(
    "matcher",
    trait="recovers-shift",
    when=lambda options: getattr(options, "gate", None) is None,
    offering=["positions"],
    adapt=_shifted,
)
def recovers_shift(trial: Trial) -> None:
    """With no gate set, once it has seen an action shift the whole scene a few times, it pairs
    each object with its shifted self."""
    position = trial.schema.columns("position")
    if not _is_shift(trial.case, position):
        return
    moves = (call for call in trial.calls("match") if len(call.arguments[0].objects))
    for call in itertools.islice(moves, _SHIFTS_SEEN - 1, None):
        before, after, old, new = _pairs(call)
        trial.expect(len(old) == len(before), "an object was left unpaired")
        moved = after[new][:, position] - before[:, position]
        trial.expect(close(moved, moved[[0] * len(moved)], 1e-4), "the pairs moved differently")
