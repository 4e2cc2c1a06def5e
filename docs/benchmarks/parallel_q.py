"""The targets for parallel Q-learning and its improvements. G is twice the reward per step."""

from collections.abc import Callable

import numpy as np
from joblib import Parallel, delayed

import pellmell as pm
from common import main, row, run

SEEDS, EPSILON = 30, 0.1
IMPROVED = "matcher.name=motion attributor.name=noisy-or environment.scalar=true"


def report(words: str, metric: str = "reward_per_step", scale: float = 1.0) -> None:
    results = run(words, seeds=SEEDS, baselines=["random"] * (metric == "reward_per_step"))
    found = results.metrics[metric]
    random = [scale * baseline.metrics[metric].mean for baseline in results.baselines]
    row(words, scale * found.mean, f"{scale * found.low:.3g} to {scale * found.high:.3g}", *random)


def per_seed(measure: Callable[[int], list[float]]) -> list[float]:
    means: list[float] = np.mean(Parallel(-1)(map(delayed(measure), range(SEEDS))), 0).tolist()
    return means


def paper() -> None:
    report("maze-paper environment.walls=0", scale=2)
    report("nyd-paper")


def matching() -> None:
    """Per cent of wrong pairs."""
    for task in ("maze-paper", "maze-paper environment.walls=35", "nyd-paper"):
        for matcher in ("greedy", "motion"):
            report(f"{task} matcher.name={matcher} steps=4000", "wrong_pairs", 100)


def gain_with_true_rewards(seed: int) -> list[float]:
    """A ceiling: its attributor is told which object earned each reward."""
    maze = pm.make_environment("maze")

    class Told(pm.Registry().component("attributor", "rank")):
        def split(self, step: pm.Step, cells: pm.Array, belief: pm.Belief) -> pm.Array:
            move = [(0, 1), (0, -1), (1, 0), (-1, 0)][step.action]
            struck = (step.before.scene.objects[:, :2] == move).all(axis=1)
            return np.append(struck * step.reward, 0.0)

    spec = {"extends": "parallel-q", "matcher": {"name": "motion"}, "attributor": {"name": "told"}}
    agent = pm.Agent(maze.schema, spec, seed, registry=pm.Registry().add("told", Told))
    return [2 * pm.train(agent, maze, 20_000, seed)[15_000:].mean()]


def attribution() -> None:
    report(f"maze-paper {IMPROVED} steps=20000", scale=2)
    row("true rewards", *per_seed(gain_with_true_rewards))


def gain_of_search(maze: pm.Environment, steps: int, seed: int) -> float:
    """Breadth-first search on the true map, which explores as often as the agent does."""
    rng = pm.generator(seed, "search")
    maze.reset(int(pm.generator(seed, "episodes").integers(2**30)))  # as `pellmell.train` does
    actions = (
        rng.integers(4) if rng.random() < EPSILON else maze.reference() for _ in range(steps)
    )
    return 2 * float(np.mean([maze.step(int(action)).reward for action in actions]))


def gains_in_dead_ends(seed: int) -> list[float]:
    """After 20,000 steps in scattered mazes, the next 2,000 in each dead end."""
    scattered = pm.make_environment("maze-planner", {"environment": {"redraw": 200}})
    pm.train(agent := pm.Agent(scattered.schema, "maze-planner", seed), scattered, 20_000, seed)
    gains = []
    for size in ("small", "large"):
        maze = pm.make_environment("maze-planner", {"environment": {"dead_end": size}})
        moved = pm.Agent.from_state(agent.state())
        gains += [2 * pm.train(moved, maze, 2000, seed).mean(), gain_of_search(maze, 2000, seed)]
    return gains


def planning() -> None:
    report("maze-planner", scale=2)
    row("4 walls", "search", "11 walls", "search")
    row(*per_seed(gains_in_dead_ends))
    report("nyd-planner")
    report("nyd-planner environment.hindering=queue")


if __name__ == "__main__":
    main(paper, matching, attribution, planning)
