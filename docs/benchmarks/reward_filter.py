"""Geist et al.'s two histograms over 100 runs, and the targets for the `bayes` preset."""

from contextlib import closing

import numpy as np
from matplotlib.figure import Figure

import pellmell as pm
import pellmell_lab as lab
from common import IMAGES, main, row, run
from pellmell_lab.runs.scoring import Blind
from pellmell_worlds.environments.wet_chicken import aim_values

TASKS = {  # the metric, the paper's optimum and its mode
    "wet-chicken": ("discounted_return", 6.0, 5.85),
    "mountain-car": ("length", 55, 60),
}


def baselines(task: str) -> dict[str, float]:
    results = run(f"{task} steps=1 bayes", seeds=4, baselines=["random", "ceiling"])
    return {found.label: found.metrics[TASKS[task][0]].mean for found in results.baselines}


def histograms() -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, (task, (metric, optimum, mode)) in zip(
        figure.subplots(1, 2), TASKS.items(), strict=True
    ):
        bins = np.linspace(0, 8.5, 35) if task == "wet-chicken" else np.linspace(40, 300, 27)
        for learner, seeds in (("paper", 100), ("bayes", 40)):
            results = run(f"{task}-{learner} evaluation.episodes=100", seeds=seeds)
            scores = np.array(results.metrics[metric].per_seed)
            row(f"{task}-{learner}", f"{seeds} runs", *np.quantile(scores, [0.5, 0.25, 0.75]))
            shares = np.full(seeds, 1 / seeds)
            label = f"{task}-{learner}, {seeds} runs"
            axes.hist(scores.clip(bins[0], bins[-1]), bins, weights=shares, alpha=0.7, label=label)
        row(task, trivial := baselines(task))
        axes.axvline(trivial["ceiling"], c="k", label="value iteration")
        axes.axvline(optimum, c="k", ls="--", label="the paper's optimum")
        axes.axvline(mode, c="k", ls=":", label="the paper's mode")
        axes.set(xlabel=metric.replace("_", " "), ylabel="share of runs", title=task)
        axes.legend(frameon=False, fontsize=8)
    figure.savefig(IMAGES / "reward-filter.png", dpi=85)


def departures() -> None:
    """Mountain car as the paper's text has it, and a rule with nothing to learn."""
    literal = "mountain-car-paper parameterization.correlation=0 filter.second_order=true"
    row("literal", run(f"{literal} evaluation.episodes=30", seeds=40).metrics["length"].median)
    spec = pm.load_spec("mountain-car", {"evaluation": {"episodes": 800}})
    with closing(pm.make_environment(spec)) as car:
        rule = Blind(lambda: 2 * int(car.velocity >= 0))
        row("push along the velocity", lab.score(rule, car, spec, 0)["length"])
    river = pm.make_environment("wet-chicken").schema
    agents = [pm.Agent(river, "wet-chicken-paper", seed) for seed in range(100)]
    row("kernels", np.mean([len(agent.parts.parameterization.dictionary) for agent in agents]))


def coverage() -> None:
    """How often the optimal Q of wet chicken lies within 1.96 spreads of the estimate."""
    aims, truth = aim_values(0.3)
    for preset in ("wet-chicken-paper", "wet-chicken-bayes"):
        spec, covered = pm.load_spec(preset), []
        for seed in range(10):
            river = pm.make_environment(spec)
            agent = pm.Agent(river.schema, spec, seed)
            for step in range(spec.steps):
                agent.begin(river.reset(seed * spec.steps + step))
                agent.observe(*river.step(agent.act())[:3], truncated=True)
            for position in np.linspace(0, 10, 21):
                agent.begin(pm.Scene([[position]]))
                errors = agent.values() - np.interp(position + agent.actions()[:, 0], aims, truth)
                covered.append(np.abs(errors) < 1.96 * agent.spread())
        row(preset, np.mean(covered))


def control() -> None:
    row("20,000 steps", "median", "quartiles", "random", "agent and environment CPU")
    for task in ("cartpole", "mountaincar", "acrobot", "pendulum"):
        results = run(f"{task} bayes", seeds=20)
        random = run(f"{task} bayes steps=1", seeds=1, baselines=["random"]).baselines[0]
        low, median, high = np.quantile(results.metrics["return"].per_seed, [0.25, 0.5, 0.75])
        seconds = sum(results.variants[0].cpu_seconds.values())
        row(task, median, f"{low:.0f} to {high:.0f}", random.metrics["return"].mean, seconds)


def forage() -> None:
    print(lab.compare("forage", vary={"extends": ["default", "parallel-kalman"]}, seeds=6))


if __name__ == "__main__":
    main(histograms, departures, coverage, control, forage)
