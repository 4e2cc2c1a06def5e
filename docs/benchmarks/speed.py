"""Time and memory. Run it on a machine that is doing nothing else."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.typing import ArrayLike

import numpy_maze
import pellmell as pm
import pellmell_lab as lab
from common import main, row
from pellmell import testing

COMMAND = str(Path(sys.executable).with_name("pellmell"))
REPEATS = 5  # timings on a shared host swing by a third


def spread(label: object, values: ArrayLike) -> None:
    row(label, np.median(values), "from", np.min(values), "to", np.max(values))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least wall time of some repeats."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def command(words: str) -> tuple[float, float]:
    """The seconds that a command takes in an empty folder, and its largest process in MB."""
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        line = [sys.executable, "-c", launcher, COMMAND, *words.split()]
        output = subprocess.run(line, cwd=folder, check=True, capture_output=True).stdout
        return time.perf_counter() - started, int(output.split()[-1]) / 1024


def step() -> None:
    """The default agent's microseconds a step, in mazes of equal density."""
    for objects, size, steps in ((30, 20, 20_000), (300, 64, 4000), (3000, 200, 600)):
        maze = {"size": size, "walls": objects * 5 // 6, "cheeses": objects // 6, "scalar": True}
        spec = {"steps": steps, "environment": maze, "evaluation": {"episodes": 0}}
        runs = [lab.run("maze", spec, jobs=1, baselines=()) for _ in range(REPEATS)]
        spread(objects, [1e6 * run.variants[0].cpu_seconds["agent"] / steps for run in runs])


def script() -> None:
    """Microseconds a step, world included, and what each learns without walls."""
    maze = pm.make_environment("maze-paper")
    rivals = (
        lambda: pm.train(pm.Agent(maze.schema, "maze-paper"), maze, 20_000),
        lambda: numpy_maze.train(20_000, 0),
    )
    ours, theirs = np.transpose([[seconds(work, 2) for work in rivals] for _ in range(REPEATS)])
    spread("maze-paper", 50 * ours)
    spread("NumPy", 50 * theirs)
    spread("ratio", theirs / ours)
    row("the script's G", 2 * numpy_maze.train(40_000, 0, walls=0)[30_000:].mean())


def ukf() -> None:
    """Microseconds for one update on mountain car. It needs the dependency group `rivals`."""
    from filterpy.kalman import JulierSigmaPoints, UnscentedKalmanFilter

    car = pm.make_environment("mountain-car")
    agents = (pm.Agent(car.schema, "mountain-car-paper", seed) for seed in range(100))
    agent = next(agent for agent in agents if agent.parts.parameterization.size == 42)
    pm.train(agent, car, 2)
    (step, lessons, *_), ours, shape = agent.trace, agent.parts.filter, agent.parts.parameterization
    states = step.before.code.coordinates[0], step.after.code.coordinates[0]

    def reward(theta: pm.Array) -> pm.Array:
        centres, widths, weights = np.hsplit(theta.reshape(-1, 7), [2, 4])
        q, following = (np.exp(-(((x - centres) / widths) ** 2).sum(1)) @ weights for x in states)
        return np.array([q[step.action] - agent.discount * following.max()])

    points = JulierSigmaPoints(shape.size, kappa=1)
    theirs = UnscentedKalmanFilter(shape.size, 1, 1, reward, lambda theta, _: theta, points)
    theirs.x, theirs.P, theirs.R = ours.mean.copy(), ours.covariance, ours.noise_variance
    theirs.Q = 1e-6 * theirs.P
    slow = seconds(lambda: (theirs.predict(), theirs.update(step.reward)), 100)
    fast = seconds(lambda: ours.update(step, lessons, agent.belief), 100)
    row("sr-cdkf", 1e6 * fast, "filterpy", 1e6 * slow, "ratio", slow / fast)


def kit() -> None:
    """Seconds for the conformance checks of the most intricate components."""
    for name in ("motion", "fitted", "lookahead"):
        row(name, seconds(lambda name=name: testing.check(name)))


def jobs() -> None:
    words = "run maze --steps 100000 --seeds 4 --baselines none --jobs"
    one, two = (command(f"{words} {count}")[0] for count in (1, 2))
    row("one job", one, "two", two, "ratio", one / two)
    for seeds in (100, 1000):
        row(
            f"{seeds} jobs: s, MB",
            *command(f"run maze-paper --steps 100 --seeds {seeds} --baselines none"),
        )
    row("--help", seconds(lambda: subprocess.run([COMMAND, "--help"], capture_output=True), 5))


def start() -> None:
    """Seconds for a run of one step, with its report: the first ever, and a later one."""
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        row(*(command("run maze --steps 1 --baselines none")[0] for _ in range(2)))


def memory() -> None:
    """With 300 objects the replay memory is full within a few thousand steps."""
    crowd = "--set environment.size=64 --set environment.walls=295 --baselines none"
    for steps in (10_000, 30_000):
        row(f"{steps} steps: s, MB", *command(f"run maze {crowd} --steps {steps}"))


if __name__ == "__main__":
    main(step, script, ukf, kit, jobs, start, memory)
