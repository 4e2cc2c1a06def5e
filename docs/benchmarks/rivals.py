"""A Deep Sets DQN, on the presets' objects. It needs the dependency group `rivals`."""

from statistics import fmean, geometric_mean

from joblib import Parallel, delayed

from common import GAMES, main, row
from deep_sets import train_and_score

RIVAL_SEEDS = 2


def rival(preset: str) -> dict[str, float]:
    runs = Parallel(-1)(delayed(train_and_score)(preset, seed) for seed in range(RIVAL_SEEDS))
    return {name: fmean(one[name] for one in runs) for name in runs[0]}


def minatar() -> None:
    """100,000 frames. CPU seconds are the learner's own, for one seed."""
    row("game", "return", "CPU")
    scores = {game: rival(f"minatar-{game}") for game in GAMES}
    for game, score in scores.items():
        row(game, score["return"], score["cpu"])
    row("geometric mean", geometric_mean(score["return"] for score in scores.values()))


def highway() -> None:
    """10,000 steps. The simulator takes five minutes a seed."""
    row(*(f"{name}: {value:.4g}" for name, value in rival("highway").items()))


if __name__ == "__main__":
    main(minatar, highway)
