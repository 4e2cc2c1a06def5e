"""What the learner thinks now: the filter's parameters, seen through the other parts."""

import math

from pellmell._contracts import Filter, Fusion, Parameterization
from pellmell._errors import PellmellError
from pellmell._records import Choices, View, maker
from pellmell._schema import Array

_choices = maker(Choices)


class Belief:
    """Read-only questions that attributors, filters and explorers can ask."""

    def __init__(self, parameterization: Parameterization, filter: Filter, fusion: Fusion) -> None:
        self.parameterization, self.filter, self.fusion = parameterization, filter, fusion

    def q(self, view: View, actions: Array | None = None) -> Array:
        """The value of each row and action, (rows, K); by default for the candidate actions."""
        theta = self.filter.mean
        if actions is None:
            actions = self.parameterization.actions(theta, view.code)
        return self.parameterization.values(theta, view.code, actions)

    def choices(self, view: View, theta: Array | None = None) -> Choices:
        """The candidate actions and their fused values, under `theta` or else the mean."""
        if theta is None:
            theta = self.filter.mean
        parameterization, code = self.parameterization, view.code
        actions = parameterization.actions(theta, code)
        values = self.fusion.fuse(view, actions, parameterization.values(theta, code, actions))
        if not math.isfinite(sum(values.tolist())):
            raise PellmellError(
                "the values are no longer finite: the filter has diverged. "
                "Lower its step size, or raise its noise."
            )
        return _choices((view, actions, values))
