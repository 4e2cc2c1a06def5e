"""Users' own tasks, the run's warnings, deployment and the cost of each command.

`flappy` and `spread` need: pip install --group tasks
"""

import io
import re
import resource
import subprocess
import sys
import tempfile
import time
import timeit
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium
import numpy as np

import pellmell as pm
import pellmell_lab as lab
from common import main, row, run
from pellmell_gym import from_gymnasium, to_gymnasium
from pellmell_lab.runs.folder import Folder

SEEDS = 5
MANUAL = Path(__file__).parents[1] / "gymnasium.md"
TRIVIAL = ("random", "constant")
FAILURES = {  # the start of the right warning, and a run that should get it
    "No reward": "minigrid-obstacles environment.id=MiniGrid-DoorKey-16x16-v0 steps=2000"
    " evaluation.episodes=3",
    "The agent is no better": "minatar-freeway discount=0 steps=10000 evaluation.episodes=5",
    "The frozen policy": "parallel-q environment.name=gym environment.id=Drifting-v0 discount=0"
    " matcher.name=none attributor.name=pooled",
    "A source's rows": "highway environment.kwargs.config.observation.vehicles_count=3 steps=200"
    " evaluation.episodes=2",
    "were clipped": "mountaincar environment.context=[{low=0},{}] steps=2000 evaluation.episodes=3",
}


def from_the_manual(name: str) -> dict[str, Any]:
    [text] = re.findall(rf"file={name}\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    return tomllib.loads(text)


def flappy() -> None:
    """The return after 60,000 steps, in episodes of at most 1,000."""
    objects = from_the_manual("flappy.toml")
    flat = {"name": "gym", "id": "FlappyBird-v0", "kwargs": {"use_lidar": False}}
    for label, spec in (("objects", objects), ("the flat vector", {"environment": flat})):
        results = lab.run(spec, {"steps": 60_000}, seeds=SEEDS, imports=["flappy_bird_gymnasium"])
        scores = [one.metrics["return"] for one in results.rows]
        row(
            label,
            scores[0].mean,
            np.round(scores[0].per_seed),
            *TRIVIAL,
            *(s.mean for s in scores[1:]),
        )


class Nearest:
    """Head for the nearest landmark, along the axis on which it is farther away."""

    def stream(self) -> "Nearest":
        return Nearest()

    def begin(self, scene: pm.Scene) -> None:
        self.landmarks = scene.objects[scene.objects[:, 2] == 0, :2]

    def observe(self, scene: pm.Scene, *outcome: object) -> None:
        self.begin(scene)

    def act(self) -> int:
        x, y = min(self.landmarks, key=np.linalg.norm)
        return int(1 + (x > 0) if abs(x) > abs(y) else 3 + (y > 0))  # left, right, down, up


def spread() -> None:
    """One agent's return, on the same 100 games for every policy."""
    spec = pm.load_spec(from_the_manual("spread.toml"), {"evaluation": {"episodes": 300}})
    results, game = lab.run(spec, seeds=SEEDS), pm.make_environment(spec)
    for one in results.rows:
        row(one.label, one.metrics["return"].mean, np.round(one.metrics["return"].per_seed, 1))
    scores = [lab.score(Nearest(), game, spec, seed)["return"] for seed in range(SEEDS)]
    row("the nearest landmark", np.mean(scores), np.round(scores, 1))


class Strict(gymnasium.Wrapper):
    """Counts the actions that the last mask forbade."""

    forbidden = 0

    def reset(self, **options: Any) -> Any:
        observation, self.info = self.env.reset(**options)
        return observation, self.info

    def step(self, action: int) -> Any:
        self.forbidden += not self.info["action_mask"][action]
        *outcome, self.info = self.env.step(action)
        return *outcome, self.info


def taxi() -> None:
    """Taxi from its bare id. Gymnasium's threshold is 8, and the best policy's mean is 7.93."""
    id = max(id for id in gymnasium.registry if id.startswith("Taxi-"))
    spec = pm.load_spec({"evaluation": {"episodes": 200}})
    row("steps", "return", "delivered", "masked actions sent")
    cabs = [Strict(gymnasium.make(id)) for _ in range(SEEDS)]
    tasks = [from_gymnasium(cab) for cab in cabs]
    agents = [pm.Agent(task.schema, seed=seed) for seed, task in enumerate(tasks)]
    for steps in (20_000, 50_000, 100_000):
        scores = []
        for agent, task in zip(agents, tasks, strict=True):
            pm.train(agent, task, steps - agent.steps, seed=steps + agent.seed)
            scores.append(lab.score(agent.frozen(), task, spec, agent.seed))
        means = (np.mean([score[name] for score in scores]) for name in ("return", "terminated"))
        row(steps, *means, sum(cab.forbidden for cab in cabs))


def streams() -> None:
    """The frozen return after 20,000 steps in all."""
    row("", "one stream", "four", "ratio")
    for task in ("cartpole", "minatar-breakout"):
        one, four = (
            run(f"{task} steps=20000 {copies}", seeds=2 * SEEDS).metrics["return"].mean
            for copies in ("", "environment.num_envs=4")
        )
        row(task, one, four, four / one)


class Drifting(gymnasium.Env):
    """Nothing shows which of two levers pays in an episode, so only relearning can find it."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, seed: int | None = None, options: None = None) -> Any:
        super().reset(seed=seed)
        self.paying = self.np_random.integers(2)
        return 0, {}

    def step(self, action: int) -> Any:
        return 0, float(action == self.paying), False, False, {}


def failures() -> None:
    gymnasium.register("Drifting-v0", Drifting, max_episode_steps=400)
    for wanted, words in FAILURES.items():
        warnings = run(words, seeds=1, baselines=TRIVIAL).variants[0].warnings
        row("right" if any(wanted in warning for warning in warnings) else "WRONG", *warnings)


def presets() -> None:
    """The warnings of each shipped preset that names a task, as it is and on one seed."""
    for name in pm.Registry().names("preset"):
        try:
            if pm.load_spec(name).environment:
                row(name, *run(name, seeds=1, baselines=TRIVIAL).variants[0].warnings or ["none"])
        except pm.PellmellError as error:  # an extra is not installed
            row(name, f"not run: {error}")


def deploy() -> None:
    """A frozen policy's size, and its steps in milliseconds of CPU from the moment it is loaded."""
    row("", "MB", "the checkpoint's MB", "median step", "slowest step")
    for task in ("maze", "minatar-seaquest"):
        with tempfile.TemporaryDirectory() as folder:
            lab.run(task, {"evaluation": {"episodes": 0}}, out=folder, baselines=())
            files = Path(folder, "policy.npz"), Path(folder, "agents/variant1-seed0.npz")
            pm.load(files[1]).frozen().save(files[0])
            line = [sys.executable, "-c", f"import tasks; tasks.control_loop({str(files[0])!r})"]
            times = subprocess.check_output(line, cwd=Path(__file__).parent, text=True).split()
            row(task, *(file.stat().st_size / 1e6 for file in files), *map(float, times))


def control_loop(path: str) -> None:
    """Run in a new process, where nothing has been called yet."""
    policy, times = pm.load(path), []
    world, ended = pm.make_environment(policy.spec), True
    for step in range(20_000):
        outcome = pm.Outcome(world.reset(step), 0) if ended else world.step(policy.act())
        started = time.thread_time()
        policy.begin(outcome.scene) if ended else policy.observe(outcome.scene)
        policy.act()
        times.append(1e3 * (time.thread_time() - started))
        ended = outcome.terminated or outcome.truncated
    print(np.median(times), max(times))


class Heavy(pm.Fusion):
    """Holds 200 MB of weights, 60% of their rows zero, and 200 MB that does not compress."""

    remembers = ("weights", "replay")

    def setup(self) -> None:
        self.weights, self.replay = np.zeros((781_250, 64), "f4"), self.rng.random(25_000_000)
        self.weights[self.rng.random(len(self.weights)) < 0.4] = self.rng.random(64)

    def fuse(self, view: pm.View, actions: pm.Array, q: pm.Array) -> pm.Array:
        return q.sum(axis=0)


def checkpoints() -> None:
    """The share of a long run's wall time that saving an agent of 400 MB takes."""
    spec = {"steps": 2_000_000, "fusion": {"name": "heavy"}, "evaluation": {"episodes": 0}}
    keep, saves = Folder.keep, []

    def timed(*arguments: Any) -> None:
        started = time.perf_counter()
        keep(*arguments)
        saves.append(time.perf_counter() - started)

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Folder, "keep", timed):
        registry, started = pm.Registry().add("heavy", Heavy), time.perf_counter()
        lab.run("maze-paper", spec, out=folder, baselines=(), registry=registry)
        whole = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    row("seconds", whole, "saves", len(saves) - 1, "share", sum(saves) / whole, "peak MB", peak)


def commands() -> None:
    """CPU seconds, start-up included, for a small input and a large one."""
    crowd = "--set environment.size=64 --set environment.walls=295"
    pairs = {
        "run": ("run forage --steps 100 --out a", f"run maze {crowd} --steps 10000 --out b"),
        "compare": (
            "compare forage --vary discount=0.5,0.9 --steps 100 --seeds 2 --jobs 1",
            "compare cartpole --vary steps=100,200,300,400,500,600 --seeds 20 --jobs 1",
        ),
        "resume": ("resume a", "resume b"),
        "eval": ("eval a --set evaluation.episodes=1", "eval b --set evaluation.episodes=10"),
        "watch": ("watch a --steps 10", "watch b --steps 300"),
        "watch values": ("watch a --out a.png", "watch b --out b.png"),
        "list, show": ("show forage", "list"),
        "check": ("check sum", "check gym"),
    }
    program = str(Path(sys.executable).with_name("pellmell"))
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in pairs.items():
            row(name, *(_cpu([program, *line.split()], folder) for line in lines))


def _cpu(line: list[str], folder: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(line, cwd=folder, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def calls() -> None:
    """CPU milliseconds of each Python entry point, among 15 objects and among 300."""
    columns = []
    for walls, size in ((10, 10), (295, 64)):
        columns.append(_calls({"environment": {"walls": walls, "size": size}}))
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


def _calls(maze: dict[str, Any]) -> dict[str, float]:
    spec = pm.load_spec("maze", maze, {"steps": 1000, "evaluation": {"episodes": 1}})
    world, file = pm.make_environment(spec), io.BytesIO()
    agent = pm.Agent(world.schema, spec)
    work: dict[str, Callable[[], object]] = {
        "load_spec": lambda: pm.load_spec("maze", maze),
        "make_environment": lambda: pm.make_environment(spec),
        "Agent": lambda: pm.Agent(world.schema, spec),
        "train, 1,000 steps": lambda: pm.train(agent, world, 1000),
        "through Gymnasium": lambda: _train(from_gymnasium(to_gymnasium(spec)), 1000),
        "frozen": agent.frozen,
        "save": lambda: agent.save(file),
        "load": lambda: pm.load(file),
        "lab.run": lambda: lab.run(spec, baselines=()),
        "lab.evaluate": lambda: lab.evaluate(agent, baselines=()),
    }
    return {
        name: 1e3 * min(timeit.repeat(call, timer=time.process_time, repeat=3, number=1))
        for name, call in work.items()
    }


def _train(world: pm.Environment, steps: int) -> None:
    pm.train(pm.Agent(world.schema), world, steps)


if __name__ == "__main__":
    main(flappy, spread, taxi, streams, failures, presets, deploy, checkpoints, commands, calls)
