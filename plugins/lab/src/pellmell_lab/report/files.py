"""The files that sum up a run folder."""

import base64
import json
from collections.abc import Mapping

import tomli_w

from pellmell_lab.runs import tables
from pellmell_lab.runs.observers import Observer
from pellmell_lab.runs.results import Results

_MOST_EXPLAINED = 6  # variants


class Report(Observer):
    """Write the tables, the curves and the page into the run folder."""

    def finished(self, results: Results) -> None:
        if folder := self.run.folder:
            for name, data in report_files(results, self.run.versions).items():
                folder.write(name, data)


def report_files(results: Results, versions: Mapping[str, str]) -> dict[str, bytes | str]:
    import jinja2  # late, since these are slow to import and not every run has a report

    from pellmell_lab.report import curves, diagnostics

    plot = curves.as_png(results)
    variants = zip(results.plan.entrants, results.variants, strict=False)
    explained = [(row, entrant.task) for entrant, row in variants if row.seeds][:_MOST_EXPLAINED]
    jinja = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    jinja.filters |= {"base64": lambda data: base64.b64encode(data).decode(), "toml": tomli_w.dumps}
    page = jinja.get_template("report.html").render(
        results=results,
        tables=tables.tables(results),
        warnings=tables.warnings(results),
        notes=list(tables.notes(results)),
        plot=plot,
        metric=curves.metric_of(results).replace("_", " "),
        explained=[
            (row.label, diagnostics.as_png(row, results.baselines_of(task)), tables.fields(row))
            for row, task in explained
        ],
        versions=versions,
    )
    return {
        "results.json": json.dumps(results.to_dict(), indent=1),
        "curves.csv": curves.as_csv(results),
        "curves.png": plot,
        "report.html": page,
    }
