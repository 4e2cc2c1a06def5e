"""Hypothesis strategies for what components are given.

They favour the awkward: empty scenes, duplicate objects, ties, and values on the bounds.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

import pellmell as pm

__all__ = [
    "Episode",
    "Move",
    "actions",
    "episodes",
    "fields",
    "lessons",
    "rewards",
    "scenes",
    "schemas",
    "steps",
    "values",
]

_WHOLE_RANGES = ((0, 4), (-3, 3), (0, 1), (2, 9), (1, 1))
_REAL_RANGES = ((0.0, 1.0), (-4.0, 4.0), (-5.0, 20.0), (0.0, 0.001), (-1000.0, -200.0))
_REWARD_RANGES = ((-1.0, 1.0), (0.0, 1.0), (-100.0, 10.0), (-2.0, -1.0))


class Move(NamedTuple):
    """An action and what followed it. An action of None is left to the agent."""

    action: pm.Action | None
    scene: pm.Scene
    reward: Any
    terminated: bool = False
    truncated: bool = False


class Episode(NamedTuple):
    """A first scene, and the moves that follow it."""

    start: pm.Scene
    moves: list[Move]


def fields(
    name: str, role: pm.Role = "attribute", integer: bool | None = None
) -> st.SearchStrategy[pm.Field]:
    """Fields of whole numbers, of real ones or, with `integer` unset, of either."""
    whole = [pm.Field(name, low, high, role, integer=True) for low, high in _WHOLE_RANGES]
    real = [pm.Field(name, low, high, role) for low, high in _REAL_RANGES if role != "kind"]
    return st.sampled_from({True: whole, False: real, None: whole + real}[integer])


@st.composite
def schemas(draw: st.DrawFn, offering: Collection[str] = ()) -> pm.Schema:
    """Small schemas with at least the traits in `offering`, such as "positions"."""
    integer = True if "integer-fields" in offering else None

    def some(names: str, counts: list[int], role: pm.Role, whole: bool | None) -> list[pm.Field]:
        return [draw(fields(name, role, whole)) for name in names[: draw(st.sampled_from(counts))]]

    axes = [1, 2, 3] if "positions" in offering else [1, 2, 3, 0]
    objects = some("xyz", axes, "position", integer)
    objects += some("s", [0, 1], "attribute", integer)
    if kinds := draw(st.integers(0, 3)):
        objects.insert(draw(st.integers(0, len(objects))), pm.Field("kind", 0, kinds - 1, "kind"))
    context = some("cd", [0, 1, 2], "attribute", integer)
    count = draw(st.sampled_from([2, 3, 4, 1] + [0, 0] * ("discrete-actions" not in offering)))
    unbounded = [] if "reward-bounds" in offering else [None]
    return pm.Schema(
        objects,
        context,
        actions=count or some("uv", [1, 2], "attribute", False),
        reward=draw(st.sampled_from([*unbounded, *_REWARD_RANGES])),
    )


@lru_cache(256)
def values(field: pm.Field) -> st.SearchStrategy[float]:
    """A field's values. Many lie on a coarse grid from bound to bound, so that ties are common."""
    if field.integer:
        return st.integers(int(field.low), int(field.high)).map(float)
    grid = sorted(np.linspace(field.low, field.high, 9).tolist(), key=abs)
    return st.sampled_from(grid) | st.floats(field.low, field.high, allow_subnormal=False)


@lru_cache(256)
def _rows(fields: tuple[pm.Field, ...]) -> st.SearchStrategy[tuple[float, ...]]:
    return st.tuples(*map(values, fields))


@st.composite
def scenes(
    draw: st.DrawFn, schema: pm.Schema, max_objects: int = 5, like: Sequence[Any] = ()
) -> pm.Scene:
    """Scenes in no order. Objects often repeat each other, or the rows in `like`."""
    count = draw(st.integers(0, max_objects)) if schema.objects else 0
    rows: list[Any] = []
    for _ in range(count):
        known = [*like, *rows]
        copied = draw(st.integers(-len(known) // 2, len(known) - 1)) if known else -1
        rows.append(known[copied] if copied >= 0 else draw(_rows(schema.objects)))
    objects = np.array(rows, np.float64).reshape(count, len(schema.objects))
    return pm.Scene(objects, np.array(draw(_rows(schema.context)), np.float64))


def actions(schema: pm.Schema) -> st.SearchStrategy[pm.Action]:
    """Legal actions."""
    if schema.action_count:
        return st.integers(0, schema.action_count - 1)
    return _rows(schema.action_fields).map(np.array)


@st.composite
def rewards(draw: st.DrawFn, schema: pm.Schema) -> float | list[float]:
    """A number within the schema's bounds, or a vector that sums to one."""
    low, high = schema.reward or (-8.0, 8.0)
    total = draw(values(pm.Field("reward", low, high))) if low < high else low
    shares = draw(st.sampled_from([(), (), (0.5, 0.5), (0.0, 1.0, 0.0), (0.25, 0.5, 0.0, 0.25)]))
    return [total * share for share in shares] or total


@st.composite
def episodes(draw: st.DrawFn, schema: pm.Schema, max_moves: int = 4) -> Episode:
    """Episodes that terminate, are truncated, do both or simply stop."""
    start = scene = draw(scenes(schema))
    moves = []
    for _ in range(draw(st.integers(1, max_moves))):
        action = draw(actions(schema) | st.none())
        scene = draw(scenes(schema, like=list(scene.objects)))
        moves.append(Move(action, scene, draw(rewards(schema))))
    moves[-1] = moves[-1]._replace(terminated=draw(st.booleans()), truncated=draw(st.booleans()))
    return Episode(start, moves)


@st.composite
def steps(
    draw: st.DrawFn, schema: pm.Schema, parameterization: pm.Parameterization | None = None
) -> pm.Step:
    """Transitions as parts get them, paired at random. A parameterization encodes the views."""
    border = pm.Border(schema)
    before = border.scene(draw(scenes(schema)))[0]
    after = border.scene(draw(scenes(schema, like=list(before.objects))))[0]
    targets = [*range(len(after.objects)), *[-1] * len(before.objects)]
    successor = np.array(draw(st.permutations(targets))[: len(before.objects)], np.int64)
    old, new = (
        pm.View(scene, parameterization.encode(scene) if parameterization else scene)
        for scene in (before, after)
    )
    total, vector = border.reward(draw(rewards(schema)))
    flags = [draw(st.booleans()) for _ in ("terminated", "truncated", "first", "greedy")]
    return pm.Step(old, draw(actions(schema)), new, successor, total, vector, *flags)


@st.composite
def lessons(draw: st.DrawFn, step: pm.Step) -> pm.Lessons:
    """Valid lessons about a step: from none at all to one for each old row."""
    count = draw(st.integers(0, step.before.rows))

    def labels(rows: int) -> list[int]:
        return [draw(st.integers(-1, count - 1)) for _ in range(rows)]

    before = draw(st.permutations([*range(count), *labels(step.before.rows - count)]))
    reward = [draw(values(pm.Field("reward", -8, 8))) for _ in range(count)]
    return pm.Lessons(np.array(before), np.array(labels(step.after.rows)), np.array(reward))
