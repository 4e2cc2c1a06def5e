"""What the learner thinks now: the filter's parameters, seen through the other parts."""

import numpy as np

from pellmell._contracts import Filter, Fusion, Parameterization, Planner, Support
from pellmell._guard import Guard
from pellmell._records import Choices, View
from pellmell._schema import Array


class Belief:
    """Read-only questions that attributors, filters and explorers can ask."""

    def __init__(
        self,
        parameterization: Parameterization,
        filter: Filter,
        fusion: Fusion,
        guard: Guard,
        support: Support | None = None,
    ) -> None:
        self.parameterization, self.filter, self.fusion = parameterization, filter, fusion
        self.planner = fusion if isinstance(fusion, Planner) else None
        self._guard, self._support = guard, support

    def supported(self, view: View) -> View:
        """A view whose mask also bars the discrete actions that a support does not allow."""
        count, scene = self.parameterization.schema.action_count, view.scene
        if not (self._support and count):
            return view
        legal = np.arange(count) if scene.mask is None else np.flatnonzero(scene.mask)
        allowed = self._guard.allowed(self._support, scene, legal)
        if allowed.all():
            return view
        mask = np.zeros(count, bool)
        mask[legal[allowed]] = True
        return view._replace(scene=scene._replace(mask=mask))

    def actions(self, view: View) -> Array:
        """The legal candidate actions."""
        actions, mask = self.parameterization.actions(self.filter.mean, view.code), view.scene.mask
        return actions if mask is None else actions[mask]

    def q(self, view: View, actions: Array | None = None) -> Array:
        """The value of each row and action, (rows, K).

        Without `actions`, it is for the candidate actions, and a masked one is worth -inf.
        """
        if actions is not None:
            return self._guard.q(self.parameterization, self.filter.mean, view, actions)
        theta, mask = self.filter.mean, view.scene.mask
        q = self._guard.q(
            self.parameterization, theta, view, self.parameterization.actions(theta, view.code)
        )
        return q if mask is None else np.where(mask, q, -np.inf)

    def choices(self, view: View, theta: Array | None = None) -> Choices:
        """The legal candidate actions and their fused values, under `theta` or else the mean."""
        if self._support:
            view = self.supported(view)
        if self.planner:
            plans, values = self.planner.search(view)
            actions = self._guard.proposals(plans, view)
        else:
            theta = self.filter.mean if theta is None else theta
            actions = self.parameterization.actions(theta, view.code)
            if self._support and actions.ndim > 1:
                actions = actions[self._guard.allowed(self._support, view.scene, actions)]
            q, mask = self._guard.q(self.parameterization, theta, view, actions), view.scene.mask
            if mask is not None:
                actions, q = actions[mask], q.compress(mask, axis=1)
            values = self.fusion.fuse(view, actions, q)
        return Choices(view, actions, self._guard.values(values, len(actions)))

    def shares(self, choices: Choices) -> Array:
        """(rows, K): each row's own value of each of the choices."""
        if self.planner:
            return self.planner.explain(choices.view)
        return self.q(choices.view, choices.actions)
