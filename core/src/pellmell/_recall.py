"""Joining what a memory adds to a scene, and taking it off again for the matcher."""

import attrs
import numpy as np

from pellmell._contracts import Memory
from pellmell._schema import Array, Field, Scene, Schema

_RECALLED = Field("memory.recalled", 0, 1, "memory", integer=True)


def extended(memory: Memory) -> Schema:
    """The schema of the stages after a memory. An object's last field is 1 if it is recalled."""
    schema = memory.schema
    objects = (*schema.objects, *memory.fields, _RECALLED) if schema.objects else ()
    return attrs.evolve(schema, objects=objects, context=(*schema.context, *memory.context_fields))


def joined(scene: Scene, context: Array, recalled: Array, columns: Array) -> Scene:
    """A tracked scene with the items of a `Recall`."""
    objects, (count, width) = scene.objects, scene.objects.shape
    if width:
        objects = np.zeros((len(columns), width + columns.shape[1] + 1))
        objects[:count, :width], objects[count:, :width] = scene.objects, recalled
        objects[:, width:-1], objects[count:, -1] = columns, 1
    return scene._replace(objects=objects, context=np.concatenate([scene.context, context]))


def stripped(scene: Scene, tracked: Schema) -> Scene:
    """A scene as it was before `joined`."""
    objects = scene.objects
    if tracked.objects:
        objects = objects[: np.count_nonzero(objects[:, -1] == 0), : len(tracked.objects)].copy()
    return scene._replace(objects=objects, context=scene.context[: len(tracked.context)])
