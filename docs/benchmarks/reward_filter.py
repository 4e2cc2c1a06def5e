"""Geist et al.'s two histograms over 100 runs, and where we differ from the paper."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

import pellmell as pm
import pellmell_lab as lab
from common import IMAGES, main, row, run
from pellmell_lab.runs.baselines import Blind
from pellmell_worlds.environments.mountain_car import drive
from pellmell_worlds.environments.wet_chicken import aim_values

RUNS, STARTS, EVERY = 100, 200, 500
METRICS = {"wet-chicken": "discounted_return", "mountain-car": "length"}


def learning(preset: str, seed: int) -> Iterator[pm.Agent]:
    """The agent after every 500 of the paper's independent transitions."""
    world = pm.make_environment(preset)
    agent = pm.Agent(world.schema, preset, seed)
    for step in range(agent.spec.steps):
        agent.begin(world.reset(seed * agent.spec.steps + step))
        agent.observe(*world.step(agent.act())[:3], truncated=True)
        if agent.steps % EVERY == 0:
            yield agent


def greedy(agent: pm.Agent, *state: pm.Array) -> pm.Array:
    """Actions for many states at once, as the objects of one scene. Continuous ones: best of 11."""
    shape, actions = agent.parts.parameterization, agent.schema.action_grid(11)
    code = shape.encode(pm.Scene(np.column_stack(state)))
    return actions[shape.values(agent.parts.filter.mean, code, actions)[:-1].argmax(axis=1)].ravel()


def paddle(agent: pm.Agent, rng: np.random.Generator) -> float:
    places, total = rng.uniform(0, 10, STARTS), 0.0
    for step in range(60):  # the discount leaves 0.2% for later steps
        places = np.maximum(places + greedy(agent, places) + rng.normal(0, 0.3, len(places)), 0)
        total += 0.9**step * np.where(places < 10, places / 10, -1).sum()
        places = places[places < 10]
    return total / STARTS


def rock(agent: pm.Agent, rng: np.random.Generator) -> float:
    places, speeds, total = rng.uniform(-1.2, 0.5, STARTS), rng.uniform(-0.07, 0.07, STARTS), 0
    for _ in range(1000):
        total += len(places)
        places, speeds = drive(places, speeds, greedy(agent, places, speeds))
        places, speeds = places[places < 0.5], speeds[places < 0.5]
        if not len(places):
            break
    return total / STARTS


def scores_along(preset: str, seed: int) -> list[float]:
    play, rng = paddle if "chicken" in preset else rock, pm.generator(seed, "starts")
    return [play(agent, rng) for agent in learning(preset, seed)]


def histograms() -> None:
    """The paper's figures 1 and 2, with its optimum, its final mode, and value iteration."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    river, hill = figure.subplots(1, 2)
    for axes, task, bins, optimum, mode in (
        (river, "wet-chicken", np.linspace(0, 8.5, 35), 6, 5.85),
        (hill, "mountain-car", np.geomspace(40, 1000, 35), 55, 60),
    ):
        runs = (delayed(scores_along)(f"{task}-paper", seed) for seed in range(RUNS))
        scores = np.array(Parallel(-1)(runs))
        steps = EVERY * np.arange(1, scores.shape[1] + 1)
        counts = [np.histogram(column.clip(*bins[[0, -1]]), bins)[0] for column in scores.T]
        edges = np.append(0, steps) + EVERY / 2
        figure.colorbar(
            axes.pcolormesh(edges, bins, np.transpose(counts), cmap="Blues"), label="runs"
        )
        axes.plot(steps, np.median(scores, axis=0), c="C1", label="our median")
        row(
            task,
            dict(zip(steps.tolist(), np.median(scores, axis=0).round(2).tolist(), strict=True)),
        )
        trivial = run(f"{task} steps=1 bayes", seeds=4, baselines=["random", "ceiling"]).baselines
        random, ceiling = (found.metrics[METRICS[task]].mean for found in trivial)
        row(task, "random", random, "value iteration", ceiling)
        axes.axhline(ceiling, c="k", label="value iteration")
        axes.axhline(optimum, c="k", ls="--", label="the paper's optimum")
        axes.axhline(mode, c="k", ls=":", label="the paper's final mode")
        axes.set(xlabel="transitions", ylabel=METRICS[task].replace("_", " "), title=task)
    hill.set_yscale("log")
    hill.set_yticks([50, 100, 200, 500, 1000], ["50", "100", "200", "500", "1000"])
    hill.minorticks_off()
    figure.legend(handles=river.lines, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(IMAGES / "reward-filter.png", dpi=85)


def presets() -> None:
    row("40 seeds", "median", "quartiles")
    for task, metric in METRICS.items():
        scores = run(f"{task}-paper", seeds=40).metrics[metric].per_seed
        row(f"{task}-paper", *np.quantile(scores, [0.5, 0.25, 0.75]))


def departures() -> None:
    """Mountain car as the paper's text has it, and a rule with nothing to learn."""
    literal = "mountain-car-paper parameterization.correlation=0 filter.second_order=true"
    row("literal", run(f"{literal} evaluation.episodes=30", seeds=20).metrics["length"].median)
    spec = pm.load_spec("mountain-car", {"evaluation": {"episodes": 800}})
    with closing(pm.make_environment(spec)) as car:
        rule = Blind(lambda _: 2 * int(car.velocity >= 0))
        row("push along the velocity", lab.score(rule, car, spec, 0)["length"])
    river = pm.make_environment("wet-chicken").schema
    agents = [pm.Agent(river, "wet-chicken-paper", seed) for seed in range(100)]
    row("kernels", np.mean([len(agent.parts.parameterization.dictionary) for agent in agents]))


def coverage() -> None:
    """How often the optimal Q of wet chicken lies within 1.96 of the paper's deviations."""
    aims, truth = aim_values(0.3)
    covered = []
    for seed in range(10):
        *_, agent = learning("wet-chicken-paper", seed)
        for position in np.linspace(0, 10, 21):
            agent.begin(pm.Scene([[position]]))
            errors = agent.values() - np.interp(position + agent.actions()[:, 0], aims, truth)
            covered.append(np.abs(errors) < 1.96 * agent.spread(calibrated=False))
    row("wet-chicken-paper", np.mean(covered))


def forage() -> None:
    print(lab.compare("forage", vary={"extends": ["default", "parallel-kalman"]}, seeds=20))


if __name__ == "__main__":
    main(histograms, presets, departures, coverage, forage)
