"""An imperfect detector in front of any environment."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

import pellmell as pm


class Detector(pm.Wrapper):
    """Hide, drop, invent and displace another environment's objects. The context is left alone."""

    @pm.options
    class Options:
        missed: float = pm.option(
            0.0, "The chance that an object is not seen.", at_least=0, at_most=1
        )
        false_objects: float = pm.option(
            0.0, "The mean number of invented objects in a scene.", at_least=0, at_most=1000
        )
        noise: float = pm.option(
            0.0, "The standard deviation added to positions; integers are then rounded.", at_least=0
        )
        sight: float | None = pm.option(
            None, "The farthest from the positions' origin that an object is seen.", at_least=0
        )
        angle: float = pm.option(
            360.0, "The width of the view in degrees, about the first axis.", above=0, at_most=360
        )

    options: Options
    remembers = ("sources",)

    def setup(self) -> None:
        self.schema = self.world.schema
        self.baselines, self.action_names = self.world.baselines, self.world.action_names
        if self.schema.frame:
            raise pm.PellmellError(
                "detector: its faults are in objects, and this task gives frames"
            )
        if self.options.false_objects and not all(field.bounded for field in self.schema.objects):
            raise pm.PellmellError("detector.false_objects needs bounds on every object field")
        self.sources = np.zeros(0, np.int64)  # per object shown, its row in the world or -1
        self._low, self._high = pm.bounds(self.schema.objects)
        self._whole = np.array([field.integer for field in self.schema.objects], dtype=bool)
        self._positions = self.schema.columns("position")
        self._limited = self.options.sight is not None or self.options.angle < 360
        if self._limited and not len(self._positions):
            raise pm.PellmellError('detector.sight and .angle need fields with role="position"')

    @property
    def offers(self) -> Collection[str]:
        return self.world.offers

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, "detector")
        return self._see(self.world.reset(seed))

    def step(self, action: pm.Action) -> pm.Outcome:
        outcome = self.world.step(action)
        return outcome._replace(scene=self._see(outcome.scene))

    def reset_all(self, seed: int) -> dict[Any, pm.Scene]:
        self.rng = pm.generator(seed, "detector")
        return {key: self._see(scene) for key, scene in self.world.reset_all(seed).items()}

    def step_all(
        self, actions: Mapping[Any, pm.Action]
    ) -> tuple[dict[Any, pm.Outcome], dict[Any, pm.Scene]]:
        outcomes, opening = self.world.step_all(actions)
        seen = {key: one._replace(scene=self._see(one.scene)) for key, one in outcomes.items()}
        return seen, {key: self._see(scene) for key, scene in opening.items()}

    def _see(self, scene: pm.Scene) -> pm.Scene:
        rng, width = self.rng, len(self.schema.objects)
        seen = np.flatnonzero(rng.random(len(scene.objects)) >= self.options.missed)
        objects = np.array(scene.objects, dtype=float).reshape(len(scene.objects), width)
        if self._limited:
            seen = seen[self._in_view(objects[seen][:, self._positions])]
        objects = objects[seen]
        if self.options.noise:
            moved = self._positions
            objects[:, moved] += rng.normal(0, self.options.noise, (len(seen), len(moved)))
            objects = np.where(self._whole, np.rint(objects), objects).clip(self._low, self._high)
        count = rng.poisson(self.options.false_objects) if width else 0
        invented = self._low + rng.random((count, width)) * (self._high - self._low + self._whole)
        invented = np.where(self._whole, np.floor(invented), invented)
        self.sources = np.concatenate([seen, np.full(count, -1)])
        return scene._replace(objects=np.concatenate([objects, invented]))

    def _in_view(self, places: pm.Array) -> pm.Array:
        ahead, aside = places[:, 0], np.linalg.norm(places[:, 1:], axis=1)
        near = np.hypot(ahead, aside) <= (
            np.inf if self.options.sight is None else self.options.sight
        )
        in_view: pm.Array = near & (np.degrees(np.arctan2(aside, ahead)) <= self.options.angle / 2)
        return in_view

    def truth(self) -> pm.Truth:
        identities, earners = self.world.truth()
        return pm.Truth(np.append(identities, -1)[self.sources], earners)

    def reference(self) -> pm.Action:
        return self.world.reference()

    def baseline(self, name: str) -> pm.Action:
        return self.world.baseline(name)

    def readings(self) -> dict[str, float]:
        return self.world.readings()

    def readings_of(self, key: Any) -> dict[str, float]:
        return self.world.readings_of(key)

    def close(self) -> None:
        self.world.close()

    def state(self) -> dict[str, Any]:
        inner = {f"world.{name}": value for name, value in self.world.state().items()}
        return super().state() | inner

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.world.restore({name: state[f"world.{name}"] for name in self.world.state()})
