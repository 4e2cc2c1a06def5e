"""The learner `bayes`: its spread, its scores and slowest step, and the layer `history`.

`lander` needs: pip install "gymnasium[box2d]"
"""

import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from threadpoolctl import threadpool_limits

import pellmell as pm
import pellmell_lab as lab
from common import main, row
from known_values import Corridor, Regulator, River
from pellmell_lab.runs.baselines import Blind
from robots import REPLAY

SEEDS = range(10)
STAGES = (1000, 3000)  # the steps at which the spread is checked


def learning(agent: pm.Agent, world: pm.Environment, seed: int) -> Iterator[float]:
    """Learn for ever, giving the CPU seconds that the agent takes in each step."""
    seeds, limit = pm.generator(seed, "episodes"), agent.spec.episode_steps
    while True:
        agent.begin(world.reset(int(seeds.integers(2**30))))
        age, ended = 0, False
        while not ended:
            start = time.thread_time()
            action = agent.act()
            acting = time.thread_time() - start
            scene, reward, terminated, truncated = world.step(action)
            age += 1
            truncated = truncated or age == limit
            start = time.thread_time()
            agent.observe(scene, reward, terminated, truncated)
            yield acting + time.thread_time() - start
            ended = terminated or truncated


def errors_and_spreads(policy: pm.Agent, world: River | Corridor | Regulator) -> pm.Array:
    """(probes, 2), for the action that the policy holds best."""
    found = []
    for scene in world.probes():
        policy.begin(scene)
        best = policy.values().argmax()
        error = policy.values()[best] - world.truth_at(scene, policy.actions())[best]
        found.append((abs(error), policy.spread()[best]))
    return np.array(found)


def spread() -> None:
    row("task", "steps", "covered", "by seed", "median error", "median spread")
    for name, task, layers in (
        ("wet chicken, independent steps", River, ["wet-chicken-bayes"]),
        ("wet chicken, in control", River, ["wet-chicken", "bayes", {"discount": 0.9}]),
        ("corridor", Corridor, ["bayes", {"discount": 0.99}]),
        ("regulator", Regulator, ["bayes", {"discount": 0.9}]),
    ):
        spec, found = pm.load_spec(*layers), {steps: [] for steps in STAGES}
        world = task.create(discount=spec.discount)
        for seed in SEEDS:
            agent = pm.Agent(world.schema, spec, seed)
            for _ in zip(range(max(STAGES)), learning(agent, world, seed), strict=False):
                if agent.steps in STAGES:
                    found[agent.steps].append(errors_and_spreads(agent.frozen(), world))
        for steps, runs in found.items():
            errors, spreads = np.moveaxis(runs, -1, 0)
            covered = (errors < 1.96 * spreads).mean(axis=1)
            row(
                name, steps, covered.mean(), covered.round(2), *np.median([errors, spreads], (1, 2))
            )


def measure(name: str, *layers: pm.Source, seeds: range, metric: str = "return") -> None:
    """A row: the frozen policy's median score, each seed's, random's, and the agent's times."""
    spec, scores, seconds = pm.load_spec(*layers), [], []
    with closing(pm.make_environment(spec)) as world:
        for seed in seeds:
            agent = pm.Agent(world.schema, spec, seed)
            seconds.append(np.fromiter(learning(agent, world, seed), float, spec.steps))
            scores.append(lab.score(agent.frozen(), world, spec, seed)[metric])
        rng = pm.generator(0, "random")
        random = lab.score(
            Blind(lambda mask: world.schema.random_action(rng, mask)), world, spec, 0
        )[metric]
    times = f"{np.sum(seconds) / len(seeds):.1f} s", f"slowest step {1000 * np.max(seconds):.1f} ms"
    row(name, np.median(scores), np.round(scores, 3), f"random {random:.4g}", *times)


def control() -> None:
    for task in ("cartpole", "mountaincar", "acrobot", "pendulum"):
        measure(task, task, "bayes", {"steps": 10_000}, seeds=SEEDS)


def paper() -> None:
    for task, metric in (("wet-chicken", "discounted_return"), ("mountain-car", "length")):
        layers = f"{task}-bayes", {"evaluation": {"episodes": 50}}
        measure(task, *layers, seeds=range(20), metric=metric)


def lander() -> None:
    task = {"environment": {"name": "gym", "id": "LunarLander-v3"}, "evaluation": {"episodes": 10}}
    measure("LunarLander-v3", task, "bayes", {"steps": 30_000}, seeds=SEEDS)


def hidden_speeds() -> None:
    places = [{"name": "x", "column": 0}, {"name": "angle", "column": 2}]
    task = {"environment": {"name": "gym", "id": "CartPole-v1", "context": places}}
    for learner in ("bayes history", "bayes"):
        measure(learner, task, *learner.split(), {"steps": 20_000}, seeds=SEEDS)


def crowd() -> None:
    task = {"environment": {"name": "crowd", **REPLAY}, "evaluation": {"episodes": 50}}
    for discount in ("auto", 0.99):
        layer = {"steps": 15_000, "discount": discount}
        measure(f"discount {discount}", task, "bayes", layer, seeds=SEEDS, metric="success")


def limited_view() -> None:
    """It learns in a new maze every 500 steps, or the walls of one would serve as a map."""
    for words in ("maze default", "maze-dark default", "maze-dark default history"):
        steps = {"steps": 50_000, "episode_steps": 500}
        measure(words, *words.split(), steps, seeds=range(3), metric="reward_per_step")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(spread, control, paper, lander, hidden_speeds, crowd, limited_view)
