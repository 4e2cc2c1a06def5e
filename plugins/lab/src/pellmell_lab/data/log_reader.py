"""Reading a log of steps. `log_format` describes what is written; this takes plainer tables too."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.data import log_schema
from pellmell_lab.data.cells import NUMBER, Cells
from pellmell_lab.data.log_format import OWN
from pellmell_lab.data.log_scenes import Scenes, own_columns
from pellmell_lab.data.log_schema import Column
from pellmell_lab.data.sources import listed, open_table


@attrs.frozen(eq=False)
class Log:
    """Scenes in order. Step i is the action in scene i and what followed it."""

    schema: pm.Schema
    proposed: bool  # the schema was read off the table
    unused: list[str]  # columns
    objects: pm.Array = attrs.field(repr=False)
    starts: pm.Array = attrs.field(repr=False)  # each scene's first object, then their number
    contexts: pm.Array = attrs.field(repr=False)
    actions: pm.Array = attrs.field(repr=False)  # (scenes, 1 or action fields); NaN if none
    rewards: list[Any] = attrs.field(repr=False)
    terminated: pm.Array = attrs.field(repr=False)
    followed: pm.Array = attrs.field(repr=False)  # the next scene is where the step led
    masks: list[pm.Array | None] = attrs.field(repr=False)
    times: pm.Array | None = attrs.field(repr=False)

    @property
    def acted(self) -> pm.Array:
        acted: pm.Array = ~np.isnan(self.actions[:, 0])
        return acted

    @property
    def steps(self) -> pm.Array:
        """The steps to learn from. One that terminates needs no next scene."""
        return np.flatnonzero(self.acted & (self.followed | self.terminated))

    def episodes(self) -> list[pm.Array]:
        """The unbroken runs of steps."""
        steps = self.steps
        ends = (np.diff(steps) > 1) | (self.terminated | ~self.followed)[steps[:-1]]
        return np.split(steps, np.flatnonzero(ends) + 1)

    def scene(self, index: int) -> pm.Scene:
        objects = self.objects[self.starts[index] : self.starts[index + 1]]
        time = None if self.times is None else float(self.times[index])
        return pm.Scene(objects, self.contexts[index], self.masks[index], time)

    def action(self, step: int) -> pm.Action:
        return int(self.actions[step, 0]) if self.schema.action_count else self.actions[step]

    def outcome(self, step: int, last: bool) -> pm.Outcome:
        """What followed a step. The `last` of a run is truncated, unless it terminates."""
        after = self.scene(step + 1) if self.followed[step] else pm.Scene((), self.contexts[step])
        terminated = bool(self.terminated[step])
        return pm.Outcome(after, self.rewards[step], terminated, last and not terminated)

    def replay(self, agent: pm.Agent, episode: pm.Array) -> Iterator[pm.Step]:
        """Take an agent through a run of steps, and give each as the agent saw it."""
        steps = episode.tolist()
        agent.begin(self.scene(steps[0]))
        for step in steps:
            agent.observe(*self.outcome(step, step == steps[-1]), action=self.action(step))
            assert agent.trace is not None
            yield agent.trace.step


def read_log(
    source: Any,
    schema: pm.Schema | None = None,
    *,
    actions: Sequence[str] | str | None = None,
    time: str | None = None,
    columns: Sequence[str] | str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Log:
    """Read a path, a data frame, a dict of columns, or an array with its `columns` named.

    Without a `schema`, one is proposed. `actions` names the actions, in order, where the log
    writes them as words. `time` names a column of times, if scenes come unevenly.
    """
    table = open_table(source, OWN[1:5], columns, separator)
    declared = (
        [field.name for group in schema.groups().values() for field in group] if schema else []
    )
    own = own_columns(table, declared, time)
    if schema is None:
        fields = log_schema.guessed_columns(table, list(own.values()))
    else:
        fields = log_schema.declared_columns(table, schema)
    if any(column.group == "actions" for column in fields):
        own.pop("action", None)
    else:
        own["action"] = table.index("action")
    numbers = [own[name] for name in ("step", "reward", "time") if name in own]
    numbers += [column.at for column in fields if not column.words]
    scenes = Scenes(Cells(table, numbers, decimal), own)
    if not any(log_schema.numbers_objects(name) for name in table.names):  # not sorted by object
        scenes.check_episodes()
    log = _assemble(scenes, fields, schema, listed(actions) if actions else [])
    if not len(log.steps):
        raise pm.PellmellError(f"{table.name} has no step with both an action and a next scene")
    return log


def _assemble(
    scenes: Scenes, columns: list[Column], schema: pm.Schema | None, action_names: list[str]
) -> Log:
    cells, own = scenes.cells, scenes.own
    if schema is None:
        fields = log_schema.propose_fields(cells, columns, scenes.of_row)
    else:
        declared = [field for group in schema.groups().values() for field in group]
        fields = list(zip(columns, declared, strict=True))
    objects, context, controls = (
        [(column, field) for column, field in fields if column.group == group]
        for group in ("objects", "context", "actions")
    )
    space: int | list[pm.Field] = [field for _, field in controls]
    if controls:
        actions = _per_scene(scenes, controls, optional=True)
    else:
        actions, space = _plain_actions(scenes, schema, action_names)
        if "action_mask" in own and schema is None and isinstance(space, int):
            masks = cells.words(own["action_mask"]).words  # each lists every action
            space = max([space, *(len(_vector(mask)) for mask in masks)])
    acted = ~np.isnan(actions[:, 0])
    rewards = _rewards(scenes, acted)
    terminated, followed = _endings(scenes, acted)
    used = {*own.values(), *(column.at for column, _ in fields)}
    unused = [name for at, name in enumerate(cells.table.names) if at not in used and name]
    if proposed := schema is None:
        seen = cells.numbers(own["reward"])
        bounds = np.fmin.reduce(seen, initial=0.0), np.fmax.reduce(seen, initial=0.0)
        groups = [field for _, field in objects], [field for _, field in context]
        schema = pm.Schema(*groups, actions=space, reward=bounds)
    assert schema is not None
    rows, starts = _objects(scenes, objects)
    return Log(
        schema=schema,
        proposed=proposed,
        unused=unused,
        objects=rows,
        starts=starts,
        contexts=_per_scene(scenes, context),
        actions=actions,
        rewards=rewards,
        terminated=terminated,
        followed=followed,
        masks=_masks(scenes, schema, actions),
        times=scenes.times(),
    )


def _objects(scenes: Scenes, fields: list[tuple[Column, pm.Field]]) -> tuple[pm.Array, pm.Array]:
    cells = scenes.cells
    values = np.empty((len(scenes.order), len(fields)))
    for index, (column, field) in enumerate(fields):
        values[:, index] = log_schema.field_values(cells, column, field)
    blank = np.isnan(values)
    real = ~np.asarray(blank.all(axis=1))
    for (column, _), missing in zip(fields, blank.T, strict=True):
        problem = "the value is missing (for an empty scene, leave every object field blank)"
        cells.refuse(missing & real, column.at, problem)
    sizes = np.bincount(scenes.of_row[real], minlength=len(scenes.starts))
    problem = f"this scene is past the limit of {pm.MAX_OBJECTS:,} objects"
    scenes.refuse(sizes > pm.MAX_OBJECTS, scenes.own["step"], problem)
    return values[scenes.order[real[scenes.order]]], np.append(0, sizes.cumsum())


def _per_scene(
    scenes: Scenes, fields: list[tuple[Column, pm.Field]], optional: bool = False
) -> pm.Array:
    """(scenes, fields). If `optional`, a scene may leave all of them blank."""
    values = np.empty((len(scenes.starts), len(fields)))
    for index, (column, field) in enumerate(fields):
        values[:, index] = scenes.shared(
            log_schema.field_values(scenes.cells, column, field), column.at
        )
    excused = np.isnan(values).all(axis=1) & optional
    for (column, _), given in zip(fields, values.T, strict=True):
        scenes.refuse(np.isnan(given) & ~excused, column.at, "the value is missing")
    return values


def _plain_actions(
    scenes: Scenes, schema: pm.Schema | None, names: list[str]
) -> tuple[pm.Array, int | list[pm.Field]]:
    """The `action` column, and the actions it suggests: continuous if it holds fractions."""
    cells, column = scenes.cells, scenes.own["action"]
    count = schema.action_count if schema else len(names)
    if names and len({name.casefold() for name in names}) != count:
        raise pm.PellmellError(f"--actions needs {count} different names, not {', '.join(names)}")
    meanings: dict[str, float] = {str(number): number for number in range(count)}
    meanings |= {name: number for number, name in enumerate(names)}
    expected = f"one of {', '.join(names)}" if names else f"an action from 0 to {count - 1}"
    if not count:
        words = cells.words(column).words
        meanings, expected = {w: float(w) for w in words if NUMBER.fullmatch(w)}, "a number"
    advice = "" if names else ". If actions have names, list them in order with --actions"
    values = cells.decode(column, meanings, expected + advice)
    actions = scenes.shared(values, column)[:, None]
    if count or not meanings:
        return actions, count or 1
    if (values % 1 > 0).any():
        return actions, [log_schema.spanning("action", values, may_be_integer=False)]
    problem = "actions count from 0: list yours in order with --actions=A,B,C, or give a schema"
    cells.refuse(values < 0, column, problem)
    return actions, int(np.nanmax(values)) + 1


def _rewards(scenes: Scenes, acted: pm.Array) -> list[Any]:
    """Per scene, a number, or the vector that the `rewards` column gives for it."""
    cells, column = scenes.cells, scenes.own["reward"]
    totals = scenes.shared(cells.numbers(column), column)
    rule = "a row holds the action taken in its scene and the reward that followed"
    scenes.refuse(acted & np.isnan(totals), column, f"the reward is missing: {rule}")
    scenes.refuse(~acted & (np.abs(totals) > 0), column, f"this reward has no action: {rule}")
    rewards: list[Any] = totals.tolist()
    if "rewards" in scenes.own:
        column = scenes.own["rewards"]
        words, codes = cells.words(column)
        vectors = [_vector(word) for word in words]
        given = scenes.shared(np.where(codes < 0, np.nan, codes), column)
        for scene in np.flatnonzero(given >= 0).tolist():
            vector = rewards[scene] = vectors[int(given[scene])]
            if not math.isclose(vector.sum(), totals[scene], rel_tol=1e-6, abs_tol=1e-9):
                problem = "this is not a list such as [1 0 -1] that adds up to the reward"
                cells.refuse((scenes.of_row == scene) & (codes >= 0), column, problem)
    return rewards


def _masks(scenes: Scenes, schema: pm.Schema, actions: pm.Array) -> list[pm.Array | None]:
    """Per scene, the legal actions, or None where the `action_mask` column is blank or absent."""
    if (column := scenes.own.get("action_mask")) is None:
        return [None] * len(actions)
    words, codes = scenes.cells.words(column)
    vectors, count = [_vector(word) for word in words], schema.action_count
    wrong = [at for at, v in enumerate(vectors) if len(v) != count or not set(v) <= {0, 1}]
    problem = f"this is not a list such as [1 0 1], with 0 or 1 for each of {count} actions"
    scenes.cells.refuse(np.isin(codes, wrong), column, problem)
    given = scenes.shared(np.where(codes < 0, np.nan, codes), column)
    masks = [vectors[int(code)] > 0 if code >= 0 else None for code in given.tolist()]
    broken = [
        m is not None and a >= 0 and not m[int(a)]
        for m, a in zip(masks, actions[:, 0], strict=True)
    ]
    scenes.refuse(np.array(broken), column, "the action taken in this scene is masked")
    return masks


def _vector(word: str) -> pm.Array:
    items = word.strip("[]").replace(", ", " ").split()
    return np.array([float(i.replace(",", ".")) if NUMBER.fullmatch(i) else np.nan for i in items])


def _endings(scenes: Scenes, acted: pm.Array) -> tuple[pm.Array, pm.Array]:
    """Per scene, whether its step terminates, and whether the next scene is where it led."""
    terminated, truncated = scenes.flag("terminated"), scenes.flag("truncated")
    # A flag on an episode's last scene, which has no action, speaks of the step into it.
    terminated[:-1] |= (terminated & ~acted)[1:] & scenes.adjacent[:-1]
    # After an end, a scene with an action already belongs to the next episode.
    restarts = (terminated | truncated) & np.append(acted[1:], False)
    return terminated, scenes.adjacent & ~restarts
