"""A fitted `Physics` in words, so that a user can see whether the model has understood the task."""

import numpy as np

import pellmell as pm
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.physics import NOWHERE, Form, Goal, Physics, Sources


def describe(schema: pm.Schema, layout: Layout, physics: Physics) -> list[str]:
    frame, fields = physics.frame, [field.name for field in schema.context]
    names = [*_kind_names(schema, layout.kinds), "the goal"]
    found = []
    if frame.own_kind != NOWHERE:
        found.append(f"The robot is {names[frame.own_kind]}.")
    elif frame.origin != NOWHERE:
        found.append(f"The robot is at {_run(fields, frame.origin, layout.axes)}.")
    elif physics.obeys:
        found.append("Positions are relative to the robot.")
    if frame.sure and _effects(physics.sources, layout.kinds, ""):
        found.append(f"The goal is {_goal(frame.goal, fields)}.")
    for source, name in enumerate(names if frame.sure else names[:-1]):
        if source != frame.own_kind:
            found += _effects(physics.sources, source, name)
    for field, side in zip(*np.nonzero(physics.limits.chance), strict=True):
        limit = f"{('below', 'above')[side]} {physics.limits.threshold[field, side]:.3g}"
        found.append(f"An episode ends when {fields[field]} is {limit}.")
    return found


def _kind_names(schema: pm.Schema, count: int) -> list[str]:
    for field in (schema.objects[column] for column in schema.columns("kind")):
        labels = field.labels or [f"{field.low + kind:g}" for kind in range(count)]
        return [f"an object of kind {label}" for label in labels]
    return ["an object"]


def _run(fields: list[str], first: int, axes: int) -> str:
    return f"({', '.join(fields[first : first + axes])})" if first < len(fields) else "its object"


def _goal(goal: Goal, fields: list[str]) -> str:
    first, second = (_run(fields, start, len(goal.place)) for start in (goal.first, goal.second))
    distance, angle = (_run(fields, start, 1) for start in (goal.first, goal.second))
    place = ", ".join(f"{coordinate:.3g}" for coordinate in goal.place)
    by_form: dict[int, str] = {
        Form.OFFSET: f"at the offset {first}",
        Form.DIFFERENCE: f"at {first}, seen from {second}",
        Form.FIXED: f"at ({place}), seen from {first}",
        Form.DISTANCE: f"at the distance {distance}",
        Form.BEARING: f"at the distance {distance} and the bearing {angle}",
        Form.DIRECTION: f"at the distance {distance} in the direction {second}",
    }
    return by_form.get(goal.form, "unknown")


def _effects(sources: Sources, source: int, name: str) -> list[str]:
    def within(radius: float) -> str:
        extents = dict.fromkeys(f"{radius / factor:.3g}" for factor in sources.stretch[source])
        return f"Coming within {' by '.join(extents)} of {name}"

    effects = []
    if radius := sources.end_radius[source]:
        effects.append(f"{within(radius)} ends the episode and pays {sources.payoff[source]:.3g}.")
    if radius := sources.touch_radius[source]:
        effects.append(f"{within(radius)} pays {sources.touch_reward[source]:.3g}.")
    if rate := sources.progress[source]:
        effects.append(f"Each unit of distance gained on {name} pays {rate:.3g}.")
    if rate := sources.remoteness[source]:
        effects.append(f"Each unit of distance from {name} pays {rate:.3g} a step.")
    if sources.untouched[source]:
        effects.append(f"The robot has never been near {name}, and does not know what that does.")
    return effects
