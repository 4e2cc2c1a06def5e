"""What holds for every part."""

import copy
import difflib
import random
from collections.abc import Iterator
from contextlib import suppress
from time import process_time
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case, episodes
from pellmell.testing._data import difference, fingerprint, leaves
from pellmell.testing._players import LearnerTrial
from pellmell.testing._property import holds_for
from pellmell.testing._standins import claiming
from pellmell.testing._trial import QUERIES, Call, Spy, Trial

_WATCHING = 0.5  # CPU seconds for one case
LEARNER = [kind for kind in pm.KINDS if kind != "environment"]


def expect_legal(trial: Trial, action: pm.Action, mask: pm.Array | None = None) -> None:
    try:
        problem = "out of bounds" if pm.Border(trial.schema).action(action, mask)[1] else ""
    except pm.PellmellError as error:
        problem = str(error)
    trial.expect(not problem, f"{action!r} is no legal action ({problem})")


def posed(case: Case, schema: pm.Schema, *standins: type[pm.Component]) -> Case:
    """A case with the schema of a known problem, and the stand-ins that the problem calls for."""
    beside = {cls.kind: claiming(cls, case.needs) for cls in standins}
    return attrs.evolve(case, schema=schema, beside={**case.beside, **beside})


def axes(count: int, low: float, high: float, whole: bool = False) -> list[pm.Field]:
    return [pm.Field(name, low, high, "position", whole) for name in "xyz"[:count]]


def doubling(first: int, times: int) -> list[int]:
    """Amounts of training, each of which doubles the total."""
    return [first, *(first * 2**power for power in range(times))]


def _for_a_while(calls: Iterator[Call]) -> Iterator[Call]:
    """Watching every call is costly where the state is large."""
    deadline = None
    for call in calls:
        yield call
        if process_time() > (deadline := deadline or process_time() + _WATCHING):
            return


@holds_for(*pm.KINDS, cost=4, stretch=1)
def declarations(trial: Trial) -> None:
    """Each option has help, and the traits in `offers` are well spelt."""
    from pellmell.testing._properties import PROPERTIES

    for field in attrs.fields(trial.cls.Options):
        trial.expect(field.metadata.get("help"), f"{field.name} is not made with pellmell.option")
    for name in ("offers", "remembers", "per_episode"):
        listed = getattr(trial.part, name)
        trial.expect(not isinstance(listed, str), f"{name} lacks a comma: write ({listed!r},)")
    own = [one for one in PROPERTIES if trial.cls.kind in one.kinds]
    known = {trait for one in own for trait in (one.trait, *one.unless) if trait}
    # A plugin may coin traits of its own, so only a near miss is a fault.
    for trait in sorted(set(trial.part.offers) - known):
        near = difflib.get_close_matches(trait, known, 1, 0.85)
        trial.expect(not near, f"it offers {trait!r}, which is not checked as {near} would be")


@holds_for(*pm.KINDS, cost=2)
def repeatable(trial: Trial) -> None:
    """The same seed and inputs give the same results, with no use of a global generator."""

    def dice() -> tuple[Any, ...]:
        return random.getstate(), fingerprint(np.random.get_state())  # noqa: NPY002

    transcripts, earlier = [], dice()
    for one in (trial, trial.again()):
        with suppress(Exception):  # a later property explains a crash better
            transcripts.append(one.transcript())
    trial.expect(dice() == earlier, "it used a global generator; draw from self.rng alone")
    where = len(transcripts) == 2 and difference(*transcripts)
    trial.expect(not where, f"two runs differ in {where}; draw from self.rng alone")


@holds_for(*pm.KINDS, stretch=40)
def finite(trial: Trial) -> None:
    """It works on any scene, from an empty one to hundreds of objects, and through long episodes.
    Every number that it returns is finite."""
    for call in trial.calls():
        mean = trial.part.mean if call.method == "update" else None
        for path, leaf in leaves({"result": call.result, "mean": mean}):
            gone = path == "result.positions"  # in a forecast, NaN is an object that has gone
            holds = gone or isinstance(leaf, str | int) or np.isfinite(leaf).all()
            trial.expect(holds, f"after {call.method}, {path} is not finite")
        trial.expect(True, "")


@holds_for(*pm.KINDS, cost=2, stretch=2)
def keeps_inputs(trial: Trial) -> None:
    """A call changes neither its arguments nor another part."""

    def inputs(method: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
        return fingerprint({"argument": arguments, **trial.others()})

    for call in _for_a_while(trial.calls(watch=inputs)):
        where = difference(call.earlier, call.later)
        trial.expect(not where, f"{call.method} changed {where}")


@holds_for(*(kind for kind, queries in QUERIES.items() if queries), cost=3, stretch=2)
def queries_learn_nothing(trial: Trial) -> None:
    """Answering a question changes neither its state nor anything that follows."""
    queries = QUERIES[trial.cls.kind]

    def state(method: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
        dice = trial.part.rng.bit_generator.state if method not in ("match", "reference") else None
        return fingerprint({**trial.learned(), "rng": dice}) if method in queries else {}

    for call in _for_a_while(trial.calls(*queries, watch=state)):
        where = difference(call.earlier, call.later)
        trial.expect(not where, f"{call.method} changed {where}")
    plain, curious = trial.again().transcript(), trial.again()
    with Spy(curious.part, echo=True):
        where = difference(plain, curious.transcript(lambda move: curious.ask()))
    trial.expect(not where, f"with each question put twice, a run differs in {where}")


@holds_for(*LEARNER, cost=3, stretch=2)
def frozen_learns_nothing(trial: LearnerTrial) -> None:
    """Freezing leaves the agent as it was, and nothing that the frozen copy `remembers` changes."""
    trial.transcript()
    original, learned = trial.part, fingerprint(trial.learned())
    trial.freeze()
    frozen = fingerprint(trial.learned())
    for _ in trial.play(episodes(attrs.evolve(trial.case, seed=trial.case.seed + 1))):
        pass
    where = difference(frozen, fingerprint(trial.learned()))
    trial.expect(not where, f"it changed {where}; an episode's state belongs in `per_episode`")
    trial.part = original
    where = difference(learned, fingerprint(trial.learned()))
    trial.expect(not where, f"the agent that was copied changed {where}")


@holds_for(*LEARNER, cost=3, stretch=2, adapt=lambda case: attrs.evolve(case, streams=1))
def episodes_are_apart(trial: LearnerTrial) -> None:
    """`begin` sets the `per_episode` attributes and no others, so that neither an earlier episode
    nor another stream's reaches into this one."""
    part, twin = trial.part, trial.again()
    fresh = copy.deepcopy({name: getattr(twin.part, name) for name in part.per_episode})
    first, *later = episodes(attrs.evolve(trial.case, episodes=3))
    for one in (trial, twin):
        list(one.play([first]))
    shared = [name for name in vars(part) if name not in (*part.per_episode, "counts")]
    earlier = fingerprint({name: getattr(part, name) for name in shared})
    part.begin()
    where = difference(earlier, fingerprint({name: getattr(part, name) for name in shared}))
    trial.expect(not where, f"`begin` changed {where}, which is not listed in `per_episode`")
    twin.part.begin()
    vars(twin.part).update(fresh)
    where = difference(*(fingerprint({"move": list(one.play(later))}) for one in (trial, twin)))
    trial.expect(not where, f"the episode before changes {where}; clear its state in `begin`")


def expect_resumes(trial: Trial) -> None:
    """It is saved early, in the middle, and just after the first episode."""
    plain, twin = trial.transcript(), trial.again()
    turns = trial.case.moves + 1
    moments = {1, turns // 2, turns - 2, turns - 1, turns + 1}
    where = difference(
        plain, twin.transcript(lambda move: twin.reload() if move in moments else None)
    )
    trial.log = twin.log
    trial.expect(
        not where,
        f"saved and loaded, it differs in {where}; list what changes in `remembers`, or in "
        "`per_episode` if it belongs to one episode",
    )


@holds_for(*LEARNER, cost=3, stretch=15)
def resumes(trial: Trial) -> None:
    """After a checkpoint it carries on exactly as it would have. Episode state that no file can
    hold, such as another library's tracker, may start afresh."""
    expect_resumes(trial)
