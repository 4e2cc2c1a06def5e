"""What a spec can say about a Gymnasium environment."""

from typing import Any, Literal

import pellmell as pm


@pm.options
class FieldOptions:
    name: str | None = pm.option(None, "The field's name.")
    column: int | None = pm.option(
        None, "Its column; unset, the fields describe all the columns in order.", at_least=0
    )
    low: float | None = pm.option(None, "Its least value; unset, the space's.")
    high: float | None = pm.option(None, "Its greatest value; unset, the space's.")
    role: Literal["kind", "position", "attribute"] | None = pm.option(None, "Its role.")
    integer: bool | None = pm.option(None, "Whether it holds whole numbers; unset, by the space.")
    drop: bool = pm.option(False, "Leave out an object that is out of bounds, rather than clip it.")


@pm.options
class GymOptions:
    id: str | None = pm.option(
        None, "A registered Gymnasium id.", examples=("MountainCar-v0", "FrozenLake-v1")
    )
    kwargs: dict[str, Any] = pm.option({}, "Passed to gymnasium.make.")
    keys: tuple[str, ...] = pm.option((), "The keys of a Dict observation to use; unset, all.")
    objects: tuple[FieldOptions, ...] = pm.option((), "An object's fields; unset, by the space.")
    context: tuple[FieldOptions, ...] = pm.option((), "The context's fields; unset, by the space.")
    presence: int | None = pm.option(None, "The column that is 0 in a row of padding.", at_least=0)
    own_row: bool = pm.option(False, "Row 0 is the agent: its columns start the context.")
    grid: bool = pm.option(False, "Read a 2-D Box as a grid, not as rows. A 3-D Box always is.")
    channels_first: bool = pm.option(False, "The grid is (channel, y, x), not (y, x, channel).")
    anchor: int | None = pm.option(
        None,
        "The kind of the grid's cell that is the agent. Objects are then relative to it, and its "
        "position starts the context.",
        at_least=0,
    )
    background: tuple[int, ...] = pm.option(
        (), "For a grid of codes, not one-hot: the values of channel 0 that are no object."
    )
    action_bins: int | None = pm.option(
        None, "Evenly spaced values for each dimension of a Box action.", at_least=2
    )
    reward: tuple[float, float] | None = pm.option(None, "The bounds of a step's reward.")
    time_limit: bool = pm.option(False, "Its `terminated` only ever means that time is up.")
    readings: tuple[str, ...] = pm.option((), "Keys of `info` to report, such as is_success.")
