"""The default learner beside a Deep Sets DQN. It needs the dependency group `rivals`."""

from statistics import fmean, geometric_mean

from joblib import Parallel, delayed

from common import GAME_SEEDS, GAMES, main, row, run
from deep_sets import train_and_score

RIVAL_SEEDS = 2


def rival(preset: str) -> dict[str, float]:
    runs = Parallel(-1)(delayed(train_and_score)(preset, seed) for seed in range(RIVAL_SEEDS))
    return {name: fmean(one[name] for one in runs) for name in runs[0]}


def minatar() -> None:
    """100,000 frames. CPU seconds are the learner's own, for one seed."""
    row("game", "default", "95%", "DQN", "random", "default CPU", "DQN CPU")
    table = []
    for game in GAMES:
        ours = run(f"minatar-{game}", seeds=GAME_SEEDS, baselines=["random"])
        theirs, score = rival(f"minatar-{game}"), ours.metrics["return"]
        random = ours.baselines[0].metrics["return"].mean
        seconds = ours.variants[0].cpu_seconds["agent"]
        table.append((score.mean, theirs["return"], random, seconds, theirs["cpu"]))
        row(game, score.mean, f"{score.low:.1f} to {score.high:.1f}", *table[-1][1:])
    ours, theirs, _, our_cpu, their_cpu = zip(*table, strict=True)
    row("all", geometric_mean(ours), "", geometric_mean(theirs), "", sum(our_cpu), sum(their_cpu))


def highway() -> None:
    """10,000 steps. The best constant action is to brake. The simulator takes half an hour."""
    names = ("return", "speed_per_step", "terminated")
    row("", *names, "CPU")
    ours = run("highway", seeds=5, baselines=["random", "constant"])
    for entrant in ours.rows:
        means = [entrant.metrics[name].mean for name in names]
        row(entrant.label, *means, entrant.cpu_seconds.get("agent", ""))
    theirs = rival("highway")
    row("DQN", *(theirs[name] for name in names), theirs["cpu"])


if __name__ == "__main__":
    main(minatar, highway)
