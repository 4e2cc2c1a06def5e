"""The same task posed in five ways: reward per step of the frozen policy, in new worlds."""

from collections.abc import Iterator
from statistics import fmean

import attrs
import numpy as np

import pellmell as pm
import pellmell_lab as lab
from common import main, row

SEEDS = 3
CORNER = 320  # where the world's origin is in the picture


class Posed(pm.Environment):
    """A world with another schema, and with a constant added to its reward."""

    def __init__(self, world: pm.Environment, fields: list[pm.Field], offset: float = 0) -> None:
        self.world, self.offset = world, offset
        self.schema = pm.Schema(fields, actions=world.schema.actions)

    def reset(self, seed: int) -> pm.Scene:
        return self.world.reset(seed)

    def step(self, action: pm.Action) -> pm.Outcome:
        outcome = self.world.step(action)
        return outcome._replace(reward=np.sum(outcome.reward) + self.offset)


class InPixels(Posed):
    """As a camera sees it: absolute positions, with the agent as one more object."""

    def reset(self, seed: int) -> pm.Scene:
        self.travelled = np.zeros(2)
        return self._seen(super().reset(seed))

    def step(self, action: pm.Action) -> pm.Outcome:
        outcome = super().step(action)
        self.travelled += 0.2 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[action]
        return outcome._replace(scene=self._seen(outcome.scene))

    def _seen(self, scene: pm.Scene) -> pm.Scene:
        objects, places = np.vstack([scene.objects, np.zeros(3)]), self.schema.columns("position")
        objects[-1, self.schema.columns("kind")] = 2
        mouse = getattr(self.world, "mouse", None)
        own, pixels = (self.travelled, 100) if mouse is None else (mouse, 16)
        objects[:, places] = CORNER + pixels * (objects[:, places] + own)
        return pm.Scene(objects)


def _posings(world: pm.Environment) -> Iterator[tuple[str, Posed]]:
    fields = list(world.schema.objects)
    wide = [
        f if f.role == "kind" else attrs.evolve(f, low=10 * f.low, high=10 * f.high) for f in fields
    ]
    unbounded = [pm.Field(field.name, role=field.role) for field in fields]
    yield "as it is", Posed(world, fields)
    yield "absolute pixels", InPixels(world, unbounded)
    yield "bounds ten times too wide", Posed(world, wide)
    yield "no bounds", Posed(world, unbounded)
    yield "reward less 1", Posed(world, fields, -1)


def _compare(task: str, steps: int) -> None:
    spec = pm.load_spec(task, {"steps": steps, "evaluation": {"episodes": 10, "max_steps": 500}})
    row(f"`{task}`", "Frozen", "Late in training")
    for label, world in _posings(pm.make_environment(spec)):
        frozen, late = [], []
        for seed in range(SEEDS):
            agent = pm.Agent(world.schema, spec, seed)
            late.append(pm.train(agent, world, spec.steps, seed)[-spec.steps // 4 :].mean())
            frozen.append(lab.score(agent.frozen(), world, spec, seed)["reward_per_step"])
        row(label, fmean(frozen) - world.offset, fmean(late) - world.offset)


def maze() -> None:
    _compare("maze", 20_000)


def forage() -> None:
    _compare("forage", 10_000)


if __name__ == "__main__":
    main(maze, forage)
