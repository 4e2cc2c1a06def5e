"""What a spec can say about a Gymnasium environment."""

from typing import Any, Literal

import pellmell as pm


@pm.options
class FieldOptions:
    name: str | None = pm.option(None, "The field's name.")
    column: int | None = pm.option(
        None, "Its column; unset, the fields describe all the columns in order.", at_least=0
    )
    relative_to: int | None = pm.option(
        None, "A column of the context, which is subtracted from it.", at_least=0
    )
    low: float | None = pm.option(None, "Its least value; unset, the space's, if it has one.")
    high: float | None = pm.option(None, "Its greatest value; unset, the space's, if it has one.")
    role: Literal["kind", "position", "attribute"] | None = pm.option(None, "Its role.")
    integer: bool | None = pm.option(None, "Whether it holds whole numbers; unset, by the space.")
    drop: bool = pm.option(False, "Leave out an object that is out of bounds, rather than clip it.")


@pm.options
class RowOptions:
    start: int = pm.option(0, "The column where the first row starts.", at_least=0)
    count: int = pm.option(1, "How many rows follow each other.", at_least=1)
    width: int = pm.option(2, "The columns in each row.", at_least=1)


@pm.options
class GymOptions:
    id: str | None = pm.option(
        None, "An id of Gymnasium or PettingZoo.", examples=("MountainCar-v0", "FrozenLake-v1")
    )
    kwargs: dict[str, Any] = pm.option({}, "Passed to gymnasium.make.")
    num_envs: int | None = pm.option(
        None, "Copies that run side by side, as streams on one learner.", at_least=1, at_most=1024
    )
    keys: tuple[str, ...] = pm.option((), "The keys of a Dict observation to use; unset, all.")
    rows: tuple[RowOptions, ...] = pm.option(
        (), "Stretches of a flat vector to cut into objects. Each is a list of its own kind."
    )
    objects: tuple[FieldOptions, ...] = pm.option((), "An object's fields; unset, by the space.")
    context: tuple[FieldOptions, ...] = pm.option((), "The context's fields; unset, by the space.")
    presence: int | None = pm.option(None, "The column that is 0 in a row of padding.", at_least=0)
    own_row: bool = pm.option(False, "Row 0 is the agent: its columns start the context.")
    image: bool | None = pm.option(
        None, "Whether a 2-D or 3-D Box is an image; unset, by its look."
    )
    grid: bool = pm.option(False, "Read a 2-D or 3-D Box as a grid, not as rows or an image.")
    channels_first: bool = pm.option(False, "The grid is (channel, y, x), not (y, x, channel).")
    x_first: bool | None = pm.option(None, "The grid has x before y; unset, only MiniGrid's has.")
    anchor: int | None = pm.option(
        None,
        "The kind of the grid's cell that is the agent. Objects are then relative to it, and its "
        "position starts the context.",
        at_least=0,
    )
    background: tuple[int, ...] = pm.option(
        (), "For a grid of codes, not one-hot: the values of channel 0 that are no object."
    )
    action_bins: int | tuple[int, ...] | None = pm.option(
        None, "Evenly spaced values for a Box action: one count, or one for each dimension."
    )
    action_bounds: tuple[tuple[float, float], ...] = pm.option(
        (), "A [low, high] for each dimension of a Box action; unset, the space's."
    )
    action_names: tuple[str, ...] = pm.option((), "For pictures and reports; unset, its own.")
    reward: tuple[float, float] | None = pm.option(None, "The bounds of a step's reward.")
    time_limit: bool = pm.option(False, "Its `terminated` only ever means that time is up.")
    readings: tuple[str, ...] = pm.option((), "Keys of `info` to report, such as is_success.")
