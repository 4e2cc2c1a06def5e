"""What a run or a comparison consists of: variants, baselines and seeds."""

import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal, NamedTuple

import attrs

import pellmell as pm
from pellmell_lab.runs.protocol import evaluation_of, stages

MAX_VARIANTS = 1_000
MAX_JOBS = 100_000
BASELINES = ("random", "constant", "ceiling")  # an environment may add its own
_TASK = ("environment", "detector", "evaluation", "episode_steps", "steps")


@attrs.frozen
class Entrant:
    """One row of the results: a variant, or a baseline on a variant's task."""

    label: str
    spec: dict[str, Any]
    varied: dict[str, Any] = attrs.Factory(dict)
    baseline: str | None = None

    @property
    def task(self) -> str:
        """The same for entrants that can share baselines."""
        return json.dumps([self.spec.get(key) for key in _TASK], default=str)


class Job(NamedTuple):
    """One entrant on one seed. `number` counts the entrants from 1."""

    number: int
    entrant: Entrant
    seed: int

    @property
    def name(self) -> str:
        """A name that is safe for a file."""
        role = re.sub(r"\W", "-", self.entrant.baseline or "variant")
        return f"{role}{self.number}-seed{self.seed}"

    @property
    def steps(self) -> int:
        """Its training steps."""
        spec = pm.structure(self.entrant.spec, pm.Spec)
        return 0 if self.entrant.baseline else sum(stage.steps for stage in stages(spec))


@attrs.frozen(kw_only=True)
class Plan:
    command: Literal["run", "compare"] = pm.option("run", "What was asked for.")
    title: str = pm.option("", "The specs' names.")
    entrants: tuple[Entrant, ...] = pm.option((), "The variants, then the baselines.")
    seeds: int = pm.option(1, "Seeds for each entrant.", at_least=1, at_most=MAX_JOBS)
    first_seed: int = pm.option(0, "The first of them.", at_least=0)
    record: str | None = pm.option(None, "Where the log of the steps goes.")
    checkpoint_seconds: float | None = pm.option(None, "The time between checkpoints.", above=0)
    imports: tuple[str, ...] = pm.option((), "What it was started with, to remind the user.")

    def jobs(self) -> Iterator[Job]:
        for number, entrant in enumerate(self.entrants, 1):
            for seed in range(self.first_seed, self.first_seed + self.seeds):
                yield Job(number, entrant, seed)


def variants(
    sources: Sequence[pm.Source | pm.Spec],
    settings: Mapping[str, Any],
    vary: Mapping[str, Any],
    seeds: int,
    registry: pm.Registry,
) -> list[Entrant]:
    """Each point of the grid, resolved. `vary` adds to the specs' own axes."""
    written = pm.load_spec(*sources, settings, registry=registry, learner=False).vary
    found = []
    for varied in grid(written, vary, seeds=seeds):
        label = " ".join(f"{key}={_text(value)}" for key, value in varied.items())
        try:
            spec = pm.load_spec(*sources, pm.merge(settings, pm.nest(varied)), registry=registry)
        except pm.PellmellError as error:
            raise _blamed(label, error) from None
        found.append(Entrant(label or "agent", attrs.evolve(spec, vary={}).to_dict(), varied))
    return found


def grid(*tables: Mapping[str, Any], seeds: int = 1) -> list[dict[str, Any]]:
    """Every combination of the values that the tables list, by dotted key."""
    axes = dict(axis for table in tables for axis in _axes(table))
    size = math.prod(map(len, axes.values()))
    if size > MAX_VARIANTS or size * seeds > MAX_JOBS:
        raise pm.PellmellError(
            f"the grid has {size:,} variants and {size * seeds:,} jobs; the limits are "
            f"{MAX_VARIANTS:,} and {MAX_JOBS:,}"
        )
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _axes(table: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, Sequence[Any]]]:
    for key, values in table.items():
        if isinstance(values, Mapping):
            yield from _axes(values, f"{path}{key}.")
        elif isinstance(values, list | tuple | range) and values:
            yield f"{path}{key}", values
        else:
            raise pm.PellmellError(f"vary: {path}{key} needs a list of values, not {values!r}")


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _blamed(label: str, error: pm.PellmellError) -> pm.PellmellError:
    return pm.PellmellError(f"variant {label}: {error}") if label else error


def with_baselines(
    entrants: Sequence[Entrant],
    wanted: Sequence[str] | None,
    registry: pm.Registry,
    recorded: bool = False,
) -> tuple[Entrant, ...]:
    """Check that every variant can be built, and add the baselines of each distinct task."""
    tasks: dict[str, tuple[Entrant, list[str]]] = {}
    faults = []
    for entrant in entrants:
        try:
            offered = _try_building(pm.structure(entrant.spec, pm.Spec), registry, recorded)
        except pm.PellmellError as error:
            faults.append(str(_blamed(entrant.label if entrant.varied else "", error)))
            continue
        tasks.setdefault(entrant.task, (entrant, offered))
    if faults:
        raise pm.PellmellError("\n".join(faults))
    known = {*BASELINES, *(name for _, offered in tasks.values() for name in offered)}
    for name in set(wanted or ()) - known:
        raise pm.PellmellError(f"there is no baseline {name!r}. {pm.suggest(name, known)}")
    added = [
        Entrant(f"{name} ({task.label})" if len(tasks) > 1 else name, task.spec, task.varied, name)
        for task, offered in tasks.values()
        for name in offered
        if wanted is None or name in wanted
    ]
    return (*entrants, *added)


def _try_building(spec: pm.Spec, registry: pm.Registry, recorded: bool) -> list[str]:
    """Returns the baselines that its environment allows."""
    evaluation_of(spec)
    schemas = []
    for stage in stages(spec):
        with closing(pm.make_environment(stage, registry=registry)) as environment:
            schemas.append(environment.schema)
            ceiling = ["ceiling"] if "reference" in environment.offers else []
            offered = ["random", "constant", *environment.baselines, *ceiling]
    for number, schema in enumerate(schemas[:-1], 1):
        schema.require_same(schemas[-1], f"teaching stage {number}", "the task")
    if recorded and schemas[-1].frame:
        raise pm.PellmellError(
            "a log holds objects, and this task gives images: leave out --record"
        )
    pm.Agent(schemas[-1], spec, registry=registry)
    return offered
