"""The files that sum up a run folder."""

import base64
import json
from collections.abc import Mapping

import jinja2
import tomli_w

from pellmell_lab.runs import tables
from pellmell_lab.runs.observers import Observer
from pellmell_lab.runs.results import Results


class Report(Observer):
    """Write the tables, the curves and the page into the run folder."""

    def finished(self, results: Results) -> None:
        if folder := self.run.folder:
            for name, data in report_files(results, self.run.versions).items():
                folder.write(name, data)


def report_files(results: Results, versions: Mapping[str, str]) -> dict[str, bytes | str]:
    from pellmell_lab.report import curves  # late, since Matplotlib is slow to import

    plot = curves.as_png(results)
    jinja = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = jinja.get_template("report.html").render(
        results=results,
        tables=tables.tables(results),
        notes=list(tables.notes(results)),
        plot=base64.b64encode(plot).decode(),
        toml=tomli_w.dumps,
        versions=versions,
    )
    return {
        "results.json": json.dumps(results.to_dict(), indent=1),
        "curves.csv": curves.as_csv(results),
        "curves.png": plot,
        "report.html": page,
    }
