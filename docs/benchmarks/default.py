"""The default learner on its own: longer runs, other tasks and a faulty detector."""

import functools
from statistics import geometric_mean

from common import GAME_SEEDS, GAMES, main, row, run

SEEDS = 5
EVERYONE = ("random", "constant", "ceiling")


def maze() -> None:
    print(run("maze", seeds=SEEDS, baselines=EVERYONE))


def minigrid() -> None:
    print(run("minigrid-obstacles", seeds=20, baselines=EVERYONE))


def longer() -> None:
    row("500,000 frames", "return", "per seed", "agent CPU", "environment CPU")
    for game in GAMES:
        results = run(f"minatar-{game} steps=500000", seeds=SEEDS)
        score, seconds = results.metrics["return"], results.variants[0].cpu_seconds
        row(game, score.mean, [round(one, 1) for one in score.per_seed], *seconds.values())


def detector() -> None:
    """The clean scores are those of rivals.py, on the same seeds."""
    row("100,000 frames", *GAMES, "geometric mean")
    for fault in ("detector.missed=0.2", "detector.false_objects=5"):
        runs = [run(f"minatar-{game} {fault}", seeds=GAME_SEEDS) for game in GAMES]
        scores = [results.metrics["return"].mean for results in runs]
        row(fault, *scores, geometric_mean(scores))


def coping() -> None:
    """Reward per step, with each of the matcher's remedies on and off."""
    row("", "clean", "with the remedy", "without")
    for task, fault, off in (
        ("maze", "detector.missed=0.2", "matcher.carry=0"),
        ("maze", "detector.false_objects=5", "matcher.confirm=false"),
        ("maze", "detector.noise=0.35", None),
        ("forage", "detector.noise=0.06", None),
    ):
        changes = ("", fault, f"{fault} {off}") if off else ("", fault)
        row(f"{task} {fault}", *(_reward(f"{task} steps=40000 {change}") for change in changes))


@functools.cache
def _reward(words: str) -> float:
    return run(words, seeds=15).metrics["reward_per_step"].mean


if __name__ == "__main__":
    main(maze, minigrid, longer, detector, coping)
