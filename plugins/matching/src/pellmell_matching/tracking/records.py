"""What the tracker holds, as structured arrays whose fields compiled code reads by name.

Time is counted in steps, where a step is the usual time between frames. Vectors always have
three axes, and those that a scene lacks stay at zero. A kind's habits are measured in its
objects' own `size`, which is 1 for a point and the width or height for a box.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pellmell.jit import Layout
from pellmell_matching.pairing.neighbours import AXES

LOOKS = 4  # the most attributes that help to tell objects apart
PATIENCE = 30  # frames, unless the user says otherwise
ENTRANCES = 16  # that each kind remembers
KINDS = 256  # any more share their habits with these, but are never paired with them
CONTEXTS = 7
CUES = 8  # a constant, and the first fields of a continuous action
FAST_MATH = {"arcp", "contract", "nsz", "reassoc"}  # but infinities keep their meaning
_VECTOR, _LOOKS = (np.float64, (AXES,)), (np.float64, (LOOKS,))

SIGHTING = np.dtype(
    [
        ("position", *_VECTOR),
        ("size", *_VECTOR),
        ("looks", *_LOOKS),
        ("kind", np.float64),
        ("habits", np.int64),  # its kind's row in the habits and the drift
        ("confidence", np.float64),  # the detector's, as log odds
        ("claims", np.int64),  # how many tracks expect their object here
        ("taken", np.int64),
    ]
)

TRACK = np.dtype(
    [
        ("identity", np.int64),
        ("kind", np.float64),
        ("habits", np.int64),
        ("row", np.int64),  # in the latest frame, or among those carried after it, or -1
        ("earlier_row", np.int64),  # the same, a frame before
        ("sightings", np.int64),
        ("missed", np.int64),  # frames since the last sighting
        ("elapsed", np.float64),  # steps since then
        ("evidence", np.float64),  # the log odds that it is real; it is in doubt below 0
        ("size", *_VECTOR),
        ("looks", *_LOOKS),
        ("last_seen", *_VECTOR),  # where it would be, had it only drifted since
        # A Kalman filter. The axes share one covariance, which each multiplies by its `noise`.
        ("position", *_VECTOR),
        ("velocity", *_VECTOR),  # its own, beyond the drift and the scene's shift
        ("noise", *_VECTOR),
        ("position_variance", np.float64),
        ("covariance", np.float64),
        ("velocity_variance", np.float64),
        ("jitter", np.float64),  # the detector's share of the noise
        ("stride", np.float64),  # its kind's greatest, or a guess
        ("hunch", *_VECTOR),  # the velocity of others that appeared where it did
        # What the latest frame showed.
        ("found", np.int64),  # its sighting, or -1
        ("trust", np.float64),  # the chance that the sighting was this object's
        ("confidence", np.float64),
        ("off_course", np.float64),  # its squared distance from the prediction, in variances
        ("gap", np.int64),  # frames missed before it
        ("move", *_VECTOR),  # from `last_seen`
        ("pushed", *_VECTOR),  # the part of its move that its velocity does not explain
        ("surprise", *_VECTOR),  # the prediction's error, scaled to have the variance `noise`
        ("earlier", *_VECTOR),  # the surprise before
        ("trend", *_VECTOR),  # a running mean of those before that
        ("error", np.float64),  # the prediction's, along the axis where it was greatest
        ("change", *_LOOKS),
        # For `routes`. Places are in the world, even where positions are relative to the agent.
        ("cell", *_VECTOR),
        ("stepped", *_VECTOR),  # the move that led there
        ("history", np.int64),  # a code for each of the latest moves
        ("heading", np.int64),  # that of the latest that was not zero
        ("contexts", np.int64, (CONTEXTS,)),
    ]
)

MEAN = np.dtype([("value", np.float64), ("count", np.float64)])

ENTRANCE = np.dtype([("place", *_VECTOR), ("velocity", *_VECTOR)])

HABITS = np.dtype(
    [
        # How a kind moves. The first three are mean squares, for each axis.
        ("stride", *_VECTOR),  # of a move that is not zero
        ("speed", *_VECTOR),  # of the velocity
        ("noise", *_VECTOR),
        ("moves", np.float64),  # how many `stride` has learned from
        ("pairs", np.float64),  # the same, for the rest
        ("wander", np.float64),  # the variance of a random step, over that of the detector's jitter
        ("agility", np.float64),  # the same for a change of velocity
        ("swerves", MEAN),  # the share of moves that are far from the prediction
        ("first_swerves", MEAN),  # the same, of an object's first move
        ("exact", MEAN),  # and the share that end in the very cell predicted
        # How it comes and goes.
        ("births", MEAN),  # the share of sightings that are of new objects
        ("lasts", MEAN),  # the chance that a new object is seen in the next frame
        ("stays", MEAN),  # the same for an older one
        ("returns", MEAN),  # and for one that has just been missed
        ("emerges", MEAN),  # and for one that has been hidden for several frames
        ("entrances", ENTRANCE, (ENTRANCES,)),  # the latest, in a ring
        ("entered", np.int64),  # how many there have been
        ("agreement", np.float64),  # of the hunches that they gave with the velocities then seen
        # How it looks.
        ("confidence", MEAN),  # in objects that have lasted
        ("typical", *_LOOKS),
        ("variety", *_LOOKS),  # the mean distance from `typical`
        ("change", *_LOOKS),  # the mean change between sightings
    ]
)

# How one cue moves one kind in a step. The turn is about the origin, in the first two axes.
DRIFT = np.dtype([("shift", *_VECTOR), ("turn", np.float64), ("count", np.float64)])

SETTINGS = np.dtype(
    [
        ("axes", np.int64),
        ("look_count", np.int64),
        # Which column of a row holds what; -1 if none does.
        ("positions", np.int64, (AXES,)),
        ("sizes", np.int64, (AXES,)),
        ("looks", np.int64, (LOOKS,)),
        ("kind", np.int64),
        ("confidence", np.int64),
        ("whole", *_VECTOR),  # 1 if the axis holds whole numbers, such as cells or pixels
        ("low", *_VECTOR),
        ("high", *_VECTOR),
        ("anchored", *_VECTOR),  # 1 if the frames give the agent's own position on the axis
        ("gate", np.float64),
        ("patience", np.int64),  # the most frames that a track waits for its object
        ("carry", np.int64),  # and that it is shown meanwhile; -1 for as long as it is likely there
    ]
)

FRAME = np.dtype(
    [
        # What the caller knows of this frame.
        ("time", np.float64),  # the same as the last, if it has no clock
        ("action", np.int64),  # if actions are discrete
        ("origin", *_VECTOR),  # the agent's own position
        ("cues", np.float64, (CUES,)),  # each moves a kind by its own row of the drift
        # What the tracker has measured.
        ("last_time", np.float64),
        ("last_origin", *_VECTOR),
        ("own_move", *_VECTOR),
        ("shift", *_VECTOR),  # that this gives the scene: none, unless positions are relative
        ("offset", *_VECTOR),  # from a position to its place in the world
        ("period", np.float64),  # the mean time between frames, which is one step
        ("periods", np.int64),  # how many that is the mean of
        ("steps", np.float64),  # since the last frame
        ("width", *_VECTOR),
        ("guessed_stride", np.float64),  # for a kind that has not been seen to move
        # What it has counted.
        ("count", np.int64),  # of frames
        ("tracks", np.int64),  # the rest of their array is spare
        ("rows", np.int64),
        ("identities", np.int64),
    ]
)

Sightings: TypeAlias = Annotated[NDArray[Any], Layout(SIGHTING, 1)]
Tracks: TypeAlias = Annotated[NDArray[Any], Layout(TRACK, 1)]
AllHabits: TypeAlias = Annotated[NDArray[Any], Layout(HABITS, 1)]
Drifts: TypeAlias = Annotated[NDArray[Any], Layout(DRIFT, 2)]  # (cues, kinds)
OneSettings: TypeAlias = Annotated[NDArray[Any], Layout(SETTINGS, 1)]
OneFrame: TypeAlias = Annotated[NDArray[Any], Layout(FRAME, 1)]
# Single records. Typing has no way to name their fields.
Sighting: TypeAlias = Any
Track: TypeAlias = Any
Habits: TypeAlias = Any
Mean: TypeAlias = Any
Settings: TypeAlias = Any
Frame: TypeAlias = Any


def first_habits(kinds: int) -> AllHabits:
    """What is assumed of a kind until it has been seen. A `count` is the assumption's weight."""
    habits = np.zeros(kinds, HABITS)
    habits["wander"], habits["agility"] = 0.3, 0.1
    habits["swerves"], habits["births"] = (0.05, 10), (0.05, 20)
    habits["lasts"], habits["stays"], habits["returns"] = (0.8, 10), (0.9, 10), (0.2, 3)
    habits["first_swerves"] = (0.3, 10)
    habits["emerges"], habits["confidence"] = (0.05, 100), (1.5, 5)
    return habits


def first_frame() -> OneFrame:
    frame = np.zeros(1, FRAME)
    frame["cues"][0, 0] = 1
    return frame


def settings_for(positions: list[int], looks: list[int], **others: Any) -> OneSettings:
    settings = np.zeros(1, SETTINGS)
    for column in ("positions", "sizes", "looks", "kind", "confidence"):
        settings[column] = -1
    settings["axes"], settings["look_count"] = len(positions), len(looks)
    for name, value in {"positions": positions, "looks": looks, **others}.items():
        if np.ndim(value):
            settings[name][0, : len(value)] = value
        else:
            settings[name] = value
    return settings


def with_room(tracks: Tracks, frame: OneFrame, more: int) -> Tracks:
    """The tracks, in an array that can hold so many more."""
    count = frame["tracks"].item() + more
    if count <= len(tracks):
        return tracks
    roomy = np.zeros(count + count // 2, TRACK)
    roomy[: len(tracks)] = tracks
    return roomy
