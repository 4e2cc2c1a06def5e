"""The results of a run or a comparison."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.runs.details import Details, FieldUse, pooled
from pellmell_lab.runs.diagnosis import warnings_for
from pellmell_lab.runs.dispatch import Failure
from pellmell_lab.runs.plan import Entrant, Plan
from pellmell_lab.runs.statistics import Summary, summarize
from pellmell_lab.runs.tables import as_text


@attrs.frozen(eq=False)
class Row:
    """One variant or baseline, over its seeds."""

    label: str
    baseline: str | None
    varied: dict[str, Any]
    spec: dict[str, Any] = attrs.field(repr=False)
    seeds: list[int]  # those that finished
    metrics: dict[str, Summary]
    differences: dict[str, Summary] = attrs.field(repr=False)  # from the first variant, by seed
    cpu_seconds: dict[str, float]  # a seed's mean
    counts: dict[str, int]  # over all seeds
    curves: pm.Array = attrs.field(repr=False)  # (seeds, points, the columns of `ledger`)
    failures: list[Failure]
    details: list[Details] = attrs.field(repr=False)  # by seed
    warnings: list[str] = attrs.Factory(list)  # why it did not learn, each with a remedy
    remarks: list[str] = attrs.Factory(list)

    @property
    def fields(self) -> tuple[FieldUse, ...]:
        return pooled(details.fields for details in self.details)

    @property
    def findings(self) -> list[str]:
        """What the agents found out. A sentence that not all of them share names its seeds."""
        seeds: dict[str, list[str]] = {}
        for seed, details in zip(self.seeds, self.details, strict=True):
            for sentence in dict.fromkeys(details.findings):
                seeds.setdefault(sentence, []).append(str(seed))
        return [
            sentence if len(own) == len(self.seeds) else f"{sentence} (seed {', '.join(own)})"
            for sentence, own in seeds.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        plain = ("label", "varied", "seeds", "cpu_seconds", "counts", "spec")
        said = ("warnings", "remarks", "findings")
        return {
            **{name: getattr(self, name) for name in (*plain, *said)},
            "fields": pm.unstructure(self.fields),
            "frozen_curves": [details.probes for details in self.details],
            "metrics": {name: summary._asdict() for name, summary in self.metrics.items()},
            "differences": {name: summary._asdict() for name, summary in self.differences.items()},
            "failures": [failure._asdict() for failure in self.failures],
        }


@attrs.frozen(eq=False)
class Results:
    """`metrics` are those of the first variant, which is a run's only one."""

    plan: Plan = attrs.field(repr=False)
    variants: list[Row]
    baselines: list[Row]
    folder: Path | None = None

    @property
    def metrics(self) -> dict[str, Summary]:
        return self.variants[0].metrics

    @property
    def rows(self) -> list[Row]:
        return [*self.variants, *self.baselines]

    @property
    def failures(self) -> list[tuple[str, Failure]]:
        return [(row.label, failure) for row in self.rows for failure in row.failures]

    def baselines_of(self, task: str) -> list[Row]:
        """The baselines on an entrant's `task`."""
        rows = zip(self._tasks[len(self.variants) :], self.baselines, strict=True)
        return [row for own, row in rows if own == task]

    @functools.cached_property
    def _tasks(self) -> list[str]:
        return [entrant.task for entrant in self.plan.entrants]

    def to_dict(self) -> dict[str, Any]:
        variants = [row.to_dict() for row in self.variants]
        baselines = {row.label: row.to_dict()["metrics"] for row in self.baselines}
        own = variants[0] if self.plan.command == "run" else {"variants": variants}
        return own | {"baselines": baselines, "folder": self.folder and str(self.folder)}

    def __str__(self) -> str:
        return as_text(self)


BySeed = Mapping[int, Mapping[str, Any]]


def collect(
    plan: Plan,
    finished: Sequence[BySeed],
    failures: Mapping[int, list[Failure]],
    folder: Path | None,
) -> Results:
    """`finished` holds each entrant's results, in the plan's order."""
    rows = []
    for number, (entrant, own) in enumerate(zip(plan.entrants, finished, strict=True), 1):
        compared = finished[0] if number > 1 and not entrant.baseline else {}
        rows.append(_row(entrant, own, compared, sorted(failures.get(number, []))))
    variants = [row for row in rows if not row.baseline]
    results = Results(plan, variants, rows[len(variants) :], folder)
    for entrant, row in zip(plan.entrants, variants, strict=False):
        baselines = {str(other.baseline): other for other in results.baselines_of(entrant.task)}
        row.warnings.extend(warnings_for(row, baselines))
    return results


def _row(entrant: Entrant, own: BySeed, compared: BySeed, failures: list[Failure]) -> Row:
    values: dict[str, list[float]] = {}
    gaps: dict[str, list[float]] = {}
    seconds: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for seed, result in own.items():
        seconds.update(result.get("cpu_seconds", {}))
        counts.update(result.get("counts", {}))
        for name, value in result["metrics"].items():
            values.setdefault(name, []).append(value)
            if name in (other := compared.get(seed, {}).get("metrics", {})):
                gaps.setdefault(name, []).append(value - other[name])
    return Row(
        entrant.label,
        entrant.baseline,
        entrant.varied,
        entrant.spec,
        list(own),
        {name: summarize(per_seed) for name, per_seed in values.items()},
        {name: summarize(per_seed) for name, per_seed in gaps.items()},
        {name: total / len(own) for name, total in seconds.items()},
        dict(counts),
        np.array([result["curve"] for result in own.values() if "curve" in result]),
        failures,
        [pm.structure(result.get("details", {}), Details, "details") for result in own.values()],
    )
