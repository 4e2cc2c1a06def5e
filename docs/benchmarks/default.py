"""The default learner, with one setting, on each task. `lunar_lander` needs Box2D."""

from statistics import geometric_mean

import pellmell as pm
from common import GAMES, main, row, run

SEEDS = 3
TRIVIAL = ("random", "constant")


def _minatar(fault: str, seeds: int, baselines: tuple[str, ...] = ()) -> None:
    """Each preset without its `anchor`, so that the agent must find itself."""
    row("100,000 frames", "return", "per seed", "the learner's CPU seconds", *baselines)
    scores = []
    for game in GAMES:
        spec = pm.load_spec(f"minatar-{game}", learner=False)
        unanchored = {key: value for key, value in spec.environment.items() if key != "anchor"}
        layer = {"environment": unanchored}
        results = run(f"minatar-{game} {fault}", layer, seeds=seeds, baselines=baselines)
        score, *random = (one.metrics["return"] for one in results.rows)
        seconds = results.variants[0].cpu_seconds["agent"]
        per_seed = [round(one, 1) for one in score.per_seed]
        row(game, score.mean, per_seed, seconds, *(one.mean for one in random))
        scores.append(score.mean)
    row("geometric mean", geometric_mean(scores))


def minatar() -> None:
    _minatar("", SEEDS, ("random",))


def missed() -> None:
    _minatar("detector.missed=0.2", 2)


def false_objects() -> None:
    _minatar("detector.false_objects=5", 2)


def maze() -> None:
    print(run("maze", seeds=SEEDS, baselines=(*TRIVIAL, "ceiling")))


def nyd() -> None:
    print(run("nyd", seeds=SEEDS, baselines=TRIVIAL))


def lunar_lander() -> None:
    words = "environment.name=gym environment.id=LunarLander-v3 steps=150000"
    print(run(words, seeds=SEEDS, baselines=TRIVIAL))


def minigrid() -> None:
    print(run("minigrid-obstacles", seeds=20, baselines=TRIVIAL))


def highway() -> None:
    """The simulator takes five minutes."""
    print(run("highway", seeds=1, baselines=TRIVIAL))


if __name__ == "__main__":
    main(minatar, missed, false_objects, maze, nyd, lunar_lander, minigrid, highway)
