"""Forage: a varying number of objects on a continuous plane."""

import itertools

import numpy as np

import pellmell as pm

FOOD, HAZARD = 0, 1
STRIDE, REACH = 0.2, 0.15  # the view runs from -1 to 1
_MOVES = STRIDE * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
_PLANS = np.array(list(itertools.product(range(len(_MOVES)), repeat=5)))
_PATHS = _MOVES[_PLANS].cumsum(axis=1)


class Forage(pm.Environment):
    """Steer a tool east (0), north (1), west (2) or south (3) over an endless plane.

    Objects are seen relative to the tool. Touching food pays 1 and touching a hazard costs 1;
    either then vanishes. Objects appear at random, and are lost when they leave the view.
    """

    @pm.options
    class Options:
        arrivals: float = pm.option(
            0.7, "New objects a step, on average.", at_least=0, at_most=100, examples=[0.0, 3.0]
        )
        hazards: float = pm.option(0.5, "The share that are hazards.", at_least=0, at_most=1)
        drift: float = pm.option(
            0.01, "The standard deviation of an object's own step.", at_least=0, at_most=1
        )
        most: int = pm.option(
            20, "The most objects in view.", at_least=1, at_most=1000, examples=[1]
        )

    options: Options
    offers = ("resumable", "truth", "reference")
    action_names = ("east", "north", "west", "south")
    remembers = ("objects", "identities", "earners", "arrived")
    objects: pm.Array
    identities: pm.Array
    earners: pm.Array

    def setup(self) -> None:
        self.schema = pm.Schema(
            objects=[
                pm.Field("kind", FOOD, HAZARD, role="kind", labels=("food", "hazard")),
                pm.Field("x", -1, 1, role="position"),
                pm.Field("y", -1, 1, role="position"),
            ],
            actions=len(_MOVES),
            reward=(-self.options.most, self.options.most),
        )
        self._clear()

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, self.kind)
        self._clear()
        self._arrive(10 * self.options.arrivals)
        return pm.Scene(self.objects.copy())

    def step(self, action: pm.Action) -> pm.Outcome:
        places = self.objects[:, 1:]
        places += self.options.drift * self.rng.standard_normal(places.shape) - _MOVES[action]
        touched = np.hypot(*places.T) < REACH
        reward = float(self._worth()[touched].sum())
        self.earners = self.identities[touched]
        kept = ~touched & (np.abs(places) <= 1).all(axis=1)
        self.objects, self.identities = self.objects[kept], self.identities[kept]
        self._arrive(self.options.arrivals)
        return pm.Outcome(pm.Scene(self.objects.copy()), reward)

    def truth(self) -> pm.Truth:
        return pm.Truth(self.identities.copy(), self.earners.copy())

    def reference(self) -> pm.Action:
        """The first move of the best five-move plan, ending near food where plans tie."""
        x, y = (self.objects[:, None, None, 1 + axis] - _PATHS[..., axis] for axis in (0, 1))
        distances = np.sqrt(x * x + y * y)  # (objects, plans, moves)
        touches = distances < REACH
        first_touch = touches.any(axis=2) * 0.9 ** touches.argmax(axis=2)
        food_left = (self.objects[:, :1] == FOOD) & (first_touch == 0)
        nearness = (food_left * 0.8 ** (distances[..., -1] / STRIDE)).max(axis=0, initial=0)
        return int(_PLANS[(self._worth() @ first_touch + 0.5 * nearness).argmax(), 0])

    def _worth(self) -> pm.Array:
        return np.where(self.objects[:, 0] == FOOD, 1.0, -1.0)

    def _clear(self) -> None:
        self.objects = np.zeros((0, 3))
        self.identities = np.zeros(0, np.int64)
        self.earners = np.zeros(0, np.int64)
        self.arrived = 0

    def _arrive(self, mean: float) -> None:
        """Add objects anywhere in view, and shuffle the list."""
        count = min(int(self.rng.poisson(mean)), self.options.most - len(self.objects))
        new = self.rng.random((count, 3))
        new[:, 0], new[:, 1:] = new[:, 0] < self.options.hazards, 2 * new[:, 1:] - 1
        order = self.rng.permutation(len(self.objects) + count)
        self.objects = np.concatenate([self.objects, new])[order]
        self.identities = np.append(self.identities, self.arrived + np.arange(count))[order]
        self.arrived += count
