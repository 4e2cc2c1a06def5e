"""What holds for every part."""

import difflib
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._data import difference, fingerprint, leaves
from pellmell.testing._property import holds_for
from pellmell.testing._trial import QUERIES, Case, Trial
from pellmell.testing.strategies import Episode

LEARNER = [kind for kind in pm.KINDS if kind != "environment"]


def expect_legal(trial: Trial, action: pm.Action) -> None:
    try:
        problem = "out of bounds" if pm.Border(trial.schema).action(action)[1] else ""
    except pm.PellmellError as error:
        problem = str(error)
    trial.expect(not problem, f"{action!r} is no legal action ({problem})")


@holds_for(*pm.KINDS)
def declarations(trial: Trial) -> None:
    """Each option has help, and the traits in `offers` are well spelt."""
    from pellmell.testing._properties import PROPERTIES

    for field in attrs.fields(trial.cls.Options):
        trial.expect(field.metadata.get("help"), f"{field.name} is not made with pellmell.option")
    offers = trial.part.offers
    trial.expect(not isinstance(offers, str), f"offers lacks a comma: write ({offers!r},)")
    known = {one.trait for one in PROPERTIES if one.trait and trial.cls.kind in one.kinds}
    # A plugin may coin traits of its own, so only a near miss is a fault.
    for trait in sorted(set(offers) - known):
        near = difflib.get_close_matches(trait, known, 1, 0.85)
        trial.expect(not near, f"it offers {trait!r}, which is not checked as {near} would be")


@holds_for(*pm.KINDS)
def repeatable(trial: Trial) -> None:
    """The same seed and inputs give the same results."""
    where = difference(trial.transcript(), trial.again().transcript())
    trial.expect(not where, f"two runs differ in {where}; draw from self.rng alone")


@holds_for(*pm.KINDS)
def keeps_inputs(trial: Trial) -> None:
    """A call changes neither its arguments nor another part."""

    def inputs(method: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
        return fingerprint({"argument": arguments, **trial.others()})

    for call in trial.calls(watch=inputs):
        where = difference(call.earlier, call.later)
        trial.expect(not where, f"{call.method} changed {where}")


@holds_for(*pm.KINDS)
def finite(trial: Trial) -> None:
    """Every number that it returns is finite."""
    for call in trial.calls():
        mean = trial.part.mean if call.method == "update" else None
        for path, leaf in leaves({"result": call.result, "mean": mean}):
            gone = path == "result.positions"  # in a forecast, NaN is an object that has gone
            holds = gone or isinstance(leaf, str | int) or np.isfinite(leaf).all()
            trial.expect(holds, f"after {call.method}, {path} is not finite")
        trial.expect(True, "")


def _emptied(case: Case, rng: np.random.Generator) -> Case:
    """The case with its first scenes emptied, or its later ones, or all."""

    def empty(scene: pm.Scene, chosen: bool) -> pm.Scene:
        return scene._replace(objects=scene.objects[:0]) if chosen else scene

    first, later = rng.choice([(True, True), (True, False), (False, True)])
    episodes = tuple(
        Episode(empty(start, first), [m._replace(scene=empty(m.scene, later)) for m in moves])
        for start, moves in case.episodes
    )
    return attrs.evolve(case, episodes=episodes)


@holds_for(*LEARNER, adapt=_emptied)
def empty_scenes(trial: Trial) -> None:
    """A scene with no objects works, before or after any other."""
    trial.expect(trial.transcript(), "nothing came of it")


def crowded(case: Case, rng: np.random.Generator, count: int, moves: int) -> Case:
    """The first moves of the case, with each scene filled up to `count` objects."""
    assert case.schema is not None
    fields = case.schema.objects

    def fill(scene: pm.Scene) -> pm.Scene:
        lacking = max(count - len(scene.objects), 0) if fields else 0
        added = rng.uniform(*pm.bounds(fields), (lacking, len(fields)))
        added = np.where([field.integer for field in fields], added.round(), added)
        return scene._replace(objects=np.vstack([scene.objects, added]))

    start, later = case.episodes[0]
    episode = Episode(
        fill(start), [move._replace(scene=fill(move.scene)) for move in later[:moves]]
    )
    return attrs.evolve(case, episodes=(episode,), repeats=1)


@holds_for(*LEARNER, adapt=lambda case, rng: crowded(case, rng, rng.choice([12, 40, 200]), 2))
def crowded_scenes(trial: Trial) -> None:
    """A scene with hundreds of objects works."""
    trial.expect(trial.transcript(), "nothing came of it")


def expect_resumes(trial: Trial) -> None:
    where = difference(trial.transcript(), trial.again().transcript(reload=True))
    trial.expect(
        not where,
        f"saved and loaded halfway, it differs in {where}; list what changes in `remembers`",
    )


@holds_for(*LEARNER)
def resumes(trial: Trial) -> None:
    """After a checkpoint it carries on exactly as it would have."""
    expect_resumes(trial)


@holds_for(*(kind for kind, queries in QUERIES.items() if queries))
def queries_learn_nothing(trial: Trial) -> None:
    """Answering a question changes neither its state nor anything that follows."""
    queries = QUERIES[trial.cls.kind]

    def state(method: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
        dice = trial.part.rng.bit_generator.state if method not in ("match", "reference") else None
        return fingerprint({**trial.learned(), "rng": dice}) if method in queries else {}

    for call in trial.calls(*queries, watch=state):
        where = difference(call.earlier, call.later)
        trial.expect(not where, f"{call.method} changed {where}")
    where = difference(trial.again().transcript(), trial.again().transcript(curious=True))
    trial.expect(not where, f"with each question put twice, a run differs in {where}")
