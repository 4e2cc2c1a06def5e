"""A stream's episode as a section of a checkpoint."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from pellmell import _recall
from pellmell._border import Border
from pellmell._checkpoint import json_scalar
from pellmell._component import Component
from pellmell._errors import PellmellError
from pellmell._learner import Learner
from pellmell._schema import Scene
from pellmell._stream import Moment

_FLAGS = ("first", "ended", "greedy")


def state_of(now: Moment, learner: Learner) -> dict[str, Any]:
    """The parts must hold this stream's episode."""
    scene = now.view.scene
    state = {name: getattr(scene, name) for name in ("objects", "context", "mask", "time")}
    state |= {name: getattr(now, name) for name in ("rows", "action", *_FLAGS)}
    for part in learner.episodic:
        if all(map(_storable, (own := part.episode_state()).values())):
            state |= {f"{part.kind}.{name}": value for name, value in own.items()}
    return state


def _storable(value: object) -> bool:
    try:
        return isinstance(value, np.ndarray) or bool(json.dumps(value, default=json_scalar))
    except (PellmellError, TypeError, ValueError):
        return False


def restored(state: Mapping[str, Any], learner: Learner) -> Moment:
    """Put a saved episode into the parts, checking it as if a caller had given it."""
    scene = _scene(state, Border(learner.parts.filter.schema))
    rows, action = state["rows"], state["action"]
    ordered = isinstance(rows, np.ndarray) and np.array_equal(np.sort(rows), np.arange(rows.size))
    if not (ordered and rows.dtype.kind == "i" and len(rows) <= len(scene.objects)):
        raise PellmellError("a stream's rows are no order of its objects")
    if not all(isinstance(state[name], bool) for name in _FLAGS):
        raise PellmellError(f"a stream's {', '.join(_FLAGS)} must be true or false")
    if action is not None:
        action = learner.border.action(action, scene.mask)[0]
    for part in learner.parts:
        _restore_part(part, state, scene, learner)
    flags = {name: state[name] for name in _FLAGS}
    return Moment(
        learner.view(scene), rows.copy(), action=action, revision=learner.revisions, **flags
    )


def _scene(state: Mapping[str, Any], border: Border) -> Scene:
    scene = border.scene(Scene((), state["context"], state["mask"], state["time"]))[0]
    objects = state["objects"]
    if np.shape(objects)[1:] != scene.objects.shape[1:] or objects.dtype != np.float64:
        raise PellmellError("a stream's objects do not have the schema's columns")
    if scene.mask is not None and not scene.mask.any():
        raise PellmellError("a stream's mask allows no action")
    return scene._replace(objects=border.clipped(objects))


def _restore_part(
    part: Component, state: Mapping[str, Any], scene: Scene, learner: Learner
) -> None:
    prefix = f"{part.kind}."
    own = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
    part.begin()
    if own:
        part.restore_episode(own)
        part.check()
    elif part is learner.parts.matcher and part.per_episode:  # its tracks start again from here
        if memory := learner.parts.memory:
            scene = _recall.stripped(scene, memory.schema)
        before = learner.as_matched(scene._replace(objects=scene.objects[:0], time=None))
        given = scene.objects[:, : len(part.schema.objects)].copy()
        learner.parts.matcher.match(
            before, None, scene._replace(objects=given, context=before.context)
        )
