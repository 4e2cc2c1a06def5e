"""A log's own columns, and its rows grouped into scenes."""

from collections.abc import Collection

import numpy as np

import pellmell as pm
from pellmell_lab.data.cells import Cells, frames_apart, usual_step
from pellmell_lab.data.log_format import OWN, VERSION
from pellmell_lab.data.table import Table, plain

TIMES = ("time", "timestamp", "stamp", "time_s", "time_ms", "time_ns", "seconds", "t")
_NUMBERED = ("{}", "{}_id", "{}_index", "{}_idx", "{}_number", "{}_num", "{}_no", "{}id")
_FLAGGED = ("{}", "is_{}", "{}s")
_NAMES = {
    "episode": (
        _NUMBERED,
        ("episode", "ep", "eps", "trajectory", "traj", "rollout", "trial", "run"),
    ),
    "step": (_NUMBERED, ("step", "frame", "timestep", "time_step", "tick")),
    "terminated": (_FLAGGED, ("terminated", "terminal", "termination", "done")),
    "truncated": (_FLAGGED, ("truncated", "truncation", "timeout")),
}
_FLAGS = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}
_LONGEST_UNEVEN = 5  # usual steps, after which uneven times are taken to have a gap


def own_columns(table: Table, fields: Collection[str], time: str | None) -> dict[str, int]:
    """The columns that hold no field, under any of their usual names that no field has."""

    def find(name: str, *others: str) -> int | None:
        return table.find(name, *(other for other in others if other not in map(plain, fields)))

    found = {name: find(name, *_other_names(name)) for name in OWN}
    if (at := found["log_format"]) is not None:
        [other] = table.select(f"NOT regexp_full_match(c{at}, '([1-{VERSION}]([.,]0*)?)?')")
        problem = f"this pellmell reads formats up to {VERSION}, not {{cell}}: upgrade"
        table.refuse(other, at, problem)
    found["time"] = None if time is None else table.index(time)
    if found["step"] is None:  # then times number the scenes
        found["step"] = find("step", *TIMES) if time is None else found["time"]
    for name in ("step", "reward"):
        found[name] = table.index(name) if found[name] is None else found[name]
    return {name: at for name, at in found.items() if at is not None}


def _other_names(name: str) -> list[str]:
    forms, stems = _NAMES.get(name, ((), ()))
    return [form.format(stem) for stem in stems for form in forms]


class Scenes:
    """The rows of a log, grouped by episode and step."""

    def __init__(self, cells: Cells, own: dict[str, int]) -> None:
        self.cells, self.own = cells, own
        steps = cells.numbers(own["step"], required=True)
        episodes = np.zeros(len(steps), np.int32)
        if "episode" in own:
            episodes = cells.words(own["episode"], fold=False, required=True).codes
        self.order = np.lexsort([steps, episodes])
        later, other = np.diff(steps[self.order]), np.diff(episodes[self.order]) > 0
        first = np.append(True, other | (later > 0))
        self.starts = np.flatnonzero(first)
        self.first_rows = self.order[self.starts]
        self.of_row = np.empty(len(steps), np.int32)
        self.of_row[self.order] = first.cumsum() - 1
        later, other = later[first[1:]], other[first[1:]]
        apart = frames_apart(np.where(other, 0, later), usual_step(later[~other]))
        longest = _LONGEST_UNEVEN if own["step"] == own.get("time") else 1
        self.adjacent = np.append(~other & (apart <= longest), False)

    def check_episodes(self) -> None:
        """Steps that start again, in a log that names no episodes, would merge them in silence."""
        steps = self.cells.numbers(self.own["step"])
        again = np.append(False, np.diff(steps) < 0)
        if (
            "episode" not in self.own
            and (steps[again] == steps[0]).all()
            and steps[0] == steps.min()
        ):
            problem = "the steps start again here, but no column is named 'episode'. Add one"
            self.cells.refuse(again, self.own["step"], problem)

    def times(self) -> pm.Array | None:
        """When each scene was seen, if a column was named for that."""
        if (column := self.own.get("time")) is None:
            return None
        stamps = self.cells.numbers(column, required=True)
        times: pm.Array = np.minimum.reduceat(stamps[self.order], self.starts)
        stuck = np.append(False, self.adjacent[:-1] & (np.diff(times) <= 0))
        self.refuse(stuck, column, "{cell} is no later than the time of the scene before")
        return times

    def shared(self, values: pm.Array, column: int) -> pm.Array:
        """Per scene, the value that its rows agree on. Some or all may leave it blank."""
        shared: pm.Array = np.fmin.reduceat(values[self.order], self.starts)
        problem = "another row of this episode and step has a different value"
        self.cells.refuse(values > shared[self.of_row], column, problem)
        return shared

    def refuse(self, wrong: pm.Array, column: int, problem: str) -> None:
        self.cells.refuse(self.first_rows[wrong], column, problem)

    def flag(self, name: str) -> pm.Array:
        if (column := self.own.get(name)) is None:
            return np.zeros(len(self.starts), bool)
        flags: pm.Array = self.shared(self.cells.decode(column, _FLAGS, "0 or 1"), column) == 1
        return flags
