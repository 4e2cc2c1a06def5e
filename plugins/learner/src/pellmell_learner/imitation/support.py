"""Batch-constrained Q-learning (Fujimoto and others, 2019), for any learner."""

from collections.abc import Sequence

import numpy as np

import pellmell as pm
from pellmell_learner.imitation import inputs, network
from pellmell_learner.imitation.network import Batch, Weights

_LEVELS = 9  # along each field of a continuous action
_SPREAD = 0.6  # levels, by which a continuous action also counts for its neighbours
_NEAR = 0.2  # of the weight at its own level
_FLOOR = 1e-3  # the least likelihood, so that a falling threshold frees every action in the end
_SHORTEST_HALF_LIFE, _LONGEST_HALF_LIFE = 1_000, 5_000
_MOST_OBJECT_LEVELS, _MOST_CONTEXT_LEVELS = 24, 512
_MOST_LANDMARKS = 3
_ALONE = 0.9  # the share of scenes in which a landmark's kind has exactly one member
_SCENES, _ROWS = 128, 2_000  # in a batch, at most
_EPOCHS, _FEWEST_UPDATES = 40, 400
_HELD_BACK, _STRETCH = 10, 20  # one stretch of steps in so many
_CHECKED_BATCHES = 16
_BEST_OVER_WORST = 20.0  # how much more often the best episode is studied than the worst
_STILL = 0.5  # the share of training scenes whose motion fields are hidden


class Imitation(pm.Support):
    """Allow the actions that the log's teacher would be likely enough to take in this scene.

    An expert's log leaves one action, and a mixed one leaves several for the values to choose
    among. Better episodes count for more. As the agent then learns online, the threshold falls
    until every action is allowed.
    """

    @pm.options
    class Options:
        threshold: float = pm.option(
            0.5,
            "The least likelihood of an allowed action, over the likeliest's.",
            above=0,
            at_most=1,
        )
        updates: int = pm.option(
            2_000, "The most steps of the network's training.", at_least=1, examples=(20,)
        )

    options: Options
    remembers = ("row_hats", "context_hats", "landmarks", "weights", "taken", "half_life", "online")

    def setup(self) -> None:
        schema = self.schema
        self._columns = schema.columns("kind", "position", "attribute", "motion", "doubt")
        self._moving = np.isin(self._columns, schema.columns("motion"))
        self._kind, self._positions = schema.columns("kind"), schema.columns("position")
        self._context = [at for at, field in enumerate(schema.context) if field.role != "memory"]
        self._low, self._high = pm.bounds(schema.action_fields)
        self.row_hats, self.context_hats = np.zeros((2, 0, inputs.COLUMNS))
        self.landmarks, self.weights = np.zeros(0), np.zeros(0, np.float32)
        self.taken = np.ones((len(self._low) or 1, schema.action_count or _LEVELS), bool)
        self.half_life = self.online = 0  # the threshold holds while the half-life is 0
        self._latest: tuple[pm.Scene, pm.Array] | None = None

    def allows(self, scene: pm.Scene, actions: pm.Array) -> pm.Array:
        halvings = self.online / self.half_life if self.half_life else 0.0
        threshold = self.options.threshold * 0.5**halvings
        if not len(self.weights) or threshold <= _FLOOR:
            return np.ones(len(actions), bool)
        if self._latest is None or self._latest[0] is not scene:
            chances = network.log_chances(self._network(), self._batch([scene]), len(self.taken))
            self._latest = scene, np.exp(chances[0].astype(float)) * self.taken
        levels = np.rint(self._levels(actions)).astype(np.int64)
        likelihoods = self._latest[1][np.arange(len(self.taken)), levels].prod(axis=1)
        allowed: pm.Array = likelihoods >= threshold * likelihoods.max()
        return allowed

    def study(self, scenes: Sequence[pm.Scene], actions: pm.Array, merits: pm.Array) -> None:
        self.landmarks = self._lone_kinds(scenes)
        objects = np.concatenate([scene.objects for scene in scenes])[:, self._columns]
        self.row_hats = inputs.fit_hats(objects, _MOST_OBJECT_LEVELS)
        self.context_hats = inputs.fit_hats(self._contexts(scenes), _MOST_CONTEXT_LEVELS)
        targets = self._targets(actions)
        self.taken = (targets >= _NEAR * targets.max(axis=2, keepdims=True)).any(axis=0)
        self.weights = self._trained(scenes, targets, _BEST_OVER_WORST**merits, len(objects))
        self.half_life, self.online, self._latest = 0, 0, None

    def release(self, steps: int) -> None:
        self.half_life = int(np.clip(steps // 2, _SHORTEST_HALF_LIFE, _LONGEST_HALF_LIFE))

    def learn(self, step: pm.Step) -> None:
        self.online += self.half_life > 0

    def check(self) -> None:
        self.require(self.half_life >= 0 and self.online >= 0, "online")
        contexts = len(self._context) + len(self.landmarks) * len(self._positions)
        for name, width in (("row_hats", len(self._columns)), ("context_hats", contexts)):
            self.require(np.isin(getattr(self, name)[:, 0], np.arange(width)).all(), name)
        self.require(len(self.weights) in (0, np.prod(self._shapes(), axis=1).sum()), "weights")
        self.require(len(self._kind) or not len(self.landmarks), "landmarks")

    def _trained(
        self, scenes: Sequence[pm.Scene], targets: pm.Array, odds: pm.Array, objects: int
    ) -> pm.Array:
        """The network's weights, from scenes that are drawn in proportion to their `odds`."""
        held = np.arange(len(scenes)) // _STRETCH % _HELD_BACK == _HELD_BACK - 1
        training, checking = np.cumsum(odds * ~held), np.cumsum(odds * (held | ~held.any()))
        size = int(np.clip(_ROWS * len(scenes) // (objects + 1), 1, _SCENES))

        def draw(totals: pm.Array, count: int, still: float) -> Batch:
            chosen = np.searchsorted(totals, totals[-1] * self.rng.random(count), side="right")
            return self._batch([scenes[at] for at in chosen], still)._replace(
                targets=targets[chosen]
            )

        weights = network.train(
            network.initial(self._shapes(), self.rng),
            lambda: draw(training, size, _STILL),
            draw(checking, _CHECKED_BATCHES * size, 0.0),
            min(max(_EPOCHS * len(scenes) // size, _FEWEST_UPDATES), self.options.updates),
        )
        return np.concatenate([layer.ravel() for layer in weights])

    def _shapes(self) -> list[tuple[int, int]]:
        return network.shapes(1 + len(self.row_hats), 1 + len(self.context_hats), self.taken.size)

    def _network(self) -> Weights:
        layers, start = [], 0
        for rows, columns in self._shapes():
            layers.append(self.weights[start : start + rows * columns].reshape(rows, columns))
            start += rows * columns
        return Weights(*layers)

    def _levels(self, actions: pm.Array) -> pm.Array:
        """(actions, heads). A discrete action has one head; a continuous one, one a field."""
        if not len(self._low):
            return actions.reshape(-1, 1)
        return np.asarray(
            (_LEVELS - 1) * ((actions - self._low) / (self._high - self._low)).clip(0, 1)
        )

    def _targets(self, actions: pm.Array) -> pm.Array:
        misses = self._levels(actions)[:, :, None] - np.arange(self.taken.shape[1])
        weights = np.exp(-0.5 * (misses / _SPREAD) ** 2) if len(self._low) else misses == 0
        return np.asarray(weights / weights.sum(axis=2, keepdims=True), np.float32)

    def _lone_kinds(self, scenes: Sequence[pm.Scene]) -> pm.Array:
        """Kinds with one member, such as the player. Their places count as context for the rest."""
        if not len(self._kind):
            return np.zeros(0)
        counted = (np.unique(scene.objects[:, self._kind], return_counts=True) for scene in scenes)
        alone = np.concatenate([kinds[counts == 1] for kinds, counts in counted])
        kinds, counts = np.unique(alone, return_counts=True)
        return np.asarray(kinds[counts >= _ALONE * len(scenes)][:_MOST_LANDMARKS])

    def _contexts(self, scenes: Sequence[pm.Scene]) -> pm.Array:
        contexts = [np.array([scene.context for scene in scenes])[:, self._context]]
        if len(self.landmarks):
            objects = np.concatenate([scene.objects for scene in scenes])
            scene_of = np.repeat(np.arange(len(scenes)), [len(scene.objects) for scene in scenes])
            for kind in self.landmarks:
                contexts.append(places := np.zeros((len(scenes), len(self._positions))))
                members = objects[:, self._kind[0]] == kind
                places[scene_of[members]] = objects[members][:, self._positions]
        return np.hstack(contexts)

    def _batch(self, scenes: Sequence[pm.Scene], still: float = 0.0) -> Batch:
        """Each scene gets a first row of zeros, so that none is empty.

        Motion betrays the last action, which is easier to copy than the reason for it. So in
        training it is hidden in a share of the scenes, which are then `still`.
        """
        sizes = np.array([len(scene.objects) for scene in scenes])
        objects = np.concatenate([scene.objects for scene in scenes])[:, self._columns]
        features = inputs.encode(self.row_hats, objects)
        if still and self._moving.any():
            hidden = np.repeat(self.rng.random(len(scenes)) < still, sizes)
            features[:, 1:] *= ~np.outer(hidden, self._moving[self.row_hats[:, 0].astype(np.int64)])
        starts = sizes.cumsum() - sizes
        contexts = inputs.encode(self.context_hats, self._contexts(scenes))
        return Batch(
            np.insert(features, starts, 0, axis=0), starts + np.arange(len(scenes)), contexts
        )
