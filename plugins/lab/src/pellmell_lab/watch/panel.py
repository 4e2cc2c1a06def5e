"""What the parts of an animation have in common."""

from collections.abc import Iterable
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes

import pellmell as pm


class Now(NamedTuple):
    """A frozen policy just after a step. Its parts may be asked about the scene it has reached."""

    policy: pm.Agent
    scene: pm.Scene  # as the environment gave it
    step: pm.Step
    choices: pm.Choices
    chosen: int  # the place in `choices` of the action that comes next, or of the best
    action: pm.Action


class Panel:
    """One picture in an animation.

    It is told of every step, then draws what never changes, then what each frame adds.
    """

    def record(self, now: Now) -> None:
        """Keep what a frame needs. The policy and the environment will have moved on by then."""

    def prepare(self, axes: Axes) -> None:
        """Set the limits, the labels and the background."""

    def draw(self, axes: Axes, frame: int) -> Iterable[Artist]:
        """Add one frame's artists to the axes. The painter removes them again."""
        return ()
