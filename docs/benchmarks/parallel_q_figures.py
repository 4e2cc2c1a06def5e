"""Laurent and Piat's figures 11, 13, 14, 15, 17, 19 and 20, redone."""

import functools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import pellmell as pm
from common import IMAGES, main, row, run
from parallel_q import IMPROVED
from pellmell_lab.report.curves import draw
from pellmell_lab.runs.results import Row

SEEDS = 6
MAZE = {
    "paper": "maze-paper",
    "motion + noisy-or": f"maze-paper {IMPROVED}",
    "planner": "maze-planner",
}
MOVED = ("paper", "planner")


@functools.cache
def trained(words: str, seeds: int = SEEDS, taught: bool = False) -> Row:
    teaching = {"teaching": [{"steps": 20_000, "environment": {"walls": 0}}] * taught}
    return run(words, teaching, seeds=seeds).variants[0]


def plot(axes: Axes, title: str, rows: dict[str, Row]) -> None:
    draw(axes, list(rows.values()), list(rows))
    axes.set_title(title)
    axes.legend(frameon=False, fontsize=8)
    for label, found in rows.items():
        row(title, label, found.metrics["reward_per_step"].mean)


def curves() -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    walls, teaching, cheeses, road = figure.subplots(2, 2).flat
    rows = {label: trained(words) for label, words in MAZE.items()}
    empty = trained("maze-paper environment.walls=0")
    plot(walls, "11: ten walls", {**rows, "paper, no walls": empty})
    taught = trained("maze-paper steps=20000", taught=True)
    plot(teaching, "13: taught without walls for 20k steps", {**rows, "paper, taught": taught})
    for axes in (walls, teaching):
        axes.set_ylim(-0.13, 0.27)
        axes.legend(frameon=False, fontsize=8, ncols=3, loc="lower right")
    count_cheeses(cheeses)
    drivers = {
        "paper": "nyd-paper",
        "motion + noisy-or": "nyd-paper matcher.name=motion attributor.name=noisy-or",
        "planner": "nyd-planner",
    }
    plot(road, "17: New York Driving", {key: trained(words, 2) for key, words in drivers.items()})
    road.set_ylim(-0.4, 0.12)
    figure.savefig(IMAGES / "parallel-q-curves.png", dpi=85)


def count_cheeses(axes: Axes) -> None:
    """A run has converged at the first point within 10% of its final gain."""
    counts = (1, 2, 5, 10, 20)
    for colour, label in (("C0", "paper"), ("C1", "motion + noisy-or")):
        words = f"{MAZE[label]} environment.walls=0 steps=30000 environment.cheeses="
        rows = [trained(f"{words}{count}", 2) for count in counts]
        gains = [found.metrics["reward_per_step"].mean for found in rows]
        axes.plot(counts, gains, "o-", color=colour, label=label)
        for count, found, gain in zip(counts, rows, gains, strict=True):
            rewards, steps = found.curves[..., :2].sum(axis=0).T
            smooth = np.convolve(rewards / steps, np.ones(5) / 5)
            converged = int((np.argmax(smooth >= 0.9 * gain) + 1) * found.curves[0, 0, 1])
            row("14", label, count, gain, converged)
            if label == "paper":
                text = f"{converged / 1000:.0f}k"
                axes.annotate(text, (count, gain), (4, -10), textcoords="offset points", c=colour)
    title = "14: cheeses, and the paper's steps to converge"
    axes.set(xlabel="cheeses", ylabel="final reward per step", title=title, xticks=counts)
    axes.set_xlim(0, 22)
    axes.legend(frameon=False, fontsize=8)


def agent_after(label: str, steps: int, **maze: int) -> pm.Agent:
    spec = pm.load_spec(MAZE[label].split()[0], {"environment": maze})
    environment = pm.make_environment(spec)
    pm.train(agent := pm.Agent(environment.schema, spec), environment, steps)
    return agent


def draw_paths(axes: Axes, agents: dict[str, pm.Agent], title: str, **options: object) -> None:
    """Each frozen agent's way to a single cheese, for at most 40 steps."""
    maze = pm.make_environment("maze", {"environment": {"scalar": True, **options}})
    for shift, (label, agent) in enumerate(agents.items(), -1):
        policy, scene = agent.frozen(), maze.reset(1)
        policy.begin(scene)
        things, path = scene.objects + np.array([*maze.mouse, 0]), [maze.mouse]
        for _ in range(40):
            policy.observe(*(outcome := maze.step(policy.act())))
            path.append(maze.mouse)
            if outcome.reward > 0:
                break
        steps = len(path) - 1 if outcome.reward > 0 else "lost"
        colour = f"C{list(MAZE).index(label)}"
        axes.plot(*(np.array(path) + 0.15 * shift).T, c=colour, label=f"{label}: {steps}")
    for kind, marker, colour in ((0, "s", "0.3"), (1, "o", "gold")):
        axes.scatter(*things[things[:, 2] == kind, :2].T, s=90, marker=marker, c=colour)
    axes.plot(*path[0], "k*", ms=10)
    axes.set(title=title, xlim=(3, 16), ylim=(2, 16), xticks=[], yticks=[], aspect="equal")
    axes.legend(fontsize=8, loc="lower left")


def moves() -> None:
    figure = Figure(figsize=(10, 6.6), layout="constrained")
    panels = figure.subplot_mosaic("abc;dee")
    novices = {label: agent_after(label, 60_000, walls=1, cheeses=1, redraw=500) for label in MOVED}
    for key, walls in zip("abc", (5, 10, 20), strict=True):
        draw_paths(panels[key], novices, f"15: a new maze, {walls} walls", walls=walls, cheeses=1)
    agents = {label: agent_after(label, 80_000, redraw=200) for label in MOVED}
    draw_paths(panels["d"], agents, "19: a dead end", layout="..C.\n....\n.##.\n#M.#")
    for label, agent in agents.items():
        maze = pm.make_environment(agent.spec, {"environment": {"dead_end": "small", "redraw": 0}})
        rewards = pm.train(agent, maze, 4000)
        means, colour = rewards.reshape(-1, 100).mean(axis=1), f"C{list(MAZE).index(label)}"
        panels["e"].plot(np.arange(50, 4000, 100), means, c=colour, label=label)
        row("20", label, float(rewards.mean()))
    panels["e"].set(title="20: learning on in a dead end", xlabel="steps", ylabel="reward per step")
    panels["e"].legend(frameon=False, fontsize=8)
    figure.savefig(IMAGES / "parallel-q-moves.png", dpi=85)


if __name__ == "__main__":
    main(curves, moves)
