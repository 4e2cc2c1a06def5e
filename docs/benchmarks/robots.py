"""`mpc` and `fit`. The parts on a real crowd read ../shared/data/ucy-zara01.txt."""

import cmath
import gc
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import pellmell as pm
import pellmell_lab as lab
from common import DATA, main, row
from pellmell_lab.data import log_format
from pellmell_lab.runs.scoring import score
from pellmell_worlds.environments.crowd import Crowd

SEEDS = 5
ZARA01 = DATA / "ucy-zara01.txt"
REPLAY = {
    "tracks": str(ZARA01),
    "columns": ["frame", "id", "x", "z", "y", "vx", "vz", "vy"],
    "step": 0.4,
    "progress": True,
}
FIRST_PART, LAST_PART = {**REPLAY, "part": [0.0, 0.7]}, {**REPLAY, "part": [0.7, 1.0]}
UNICYCLE = {"robot": "unicycle"}
OUTCOMES = ("success", "collision", "seconds")


def crowd(**options: Any) -> pm.Environment:
    return pm.make_environment("crowd", {"environment": options})


def trained(world: pm.Environment, steps: int, seed: int) -> pm.Agent:
    agent = pm.Agent(world.schema, "mpc", seed)
    pm.train(agent, world, steps, seed=seed)
    return agent


def scored(policy: pm.Policy, world: pm.Environment, episodes: int, seed: int) -> dict[str, float]:
    spec = pm.load_spec("mpc", {"evaluation": {"episodes": episodes, "max_steps": 1_000}})
    return score(policy, world, spec, seed)


class Controller:
    """One of a world's own baselines, as a policy."""

    def __init__(self, world: pm.Environment, name: str) -> None:
        self.act = lambda: world.baseline(name)

    def begin(self, scene: pm.Scene) -> None: ...
    def observe(self, *outcome: Any, **named: Any) -> None: ...


def report(label: str, scores: Sequence[dict[str, float]]) -> None:
    """Means over the seeds, and then the worst seed's success."""
    means = (float(np.mean([one[name] for one in scores if name in one])) for name in OUTCOMES)
    row(label, *means, min(one["success"] for one in scores))


def compare(label: str, agents: Sequence[pm.Agent], world: pm.Environment, episodes: int) -> None:
    """The world's own controllers play the first seed's episodes."""
    report(label, [scored(one.frozen(), world, episodes, one.seed) for one in agents])
    for name in world.baselines:
        report(name, [scored(Controller(world, name), world, episodes, agents[0].seed)])


def has_zara01() -> bool:
    if not ZARA01.exists():
        print(f"Skipped, since {ZARA01} is absent.")
    return ZARA01.exists()


def zara01() -> None:
    """2,000 steps on the first 70% of the recording, and then 100 episodes on the rest."""
    for robot in ("holonomic", "unicycle") if has_zara01() else ():
        agents = [trained(crowd(**FIRST_PART, robot=robot), 2_000, seed) for seed in range(SEEDS)]
        compare(f"zara01, {robot}", agents, crowd(**LAST_PART, robot=robot), 100)


def circle() -> None:
    """10,000 steps among 5 people, and then 500 episodes among 5 and 200 among 10."""
    agents = [trained(crowd(), 10_000, seed) for seed in range(SEEDS)]
    row("collisions in training", *(collisions(agent) for agent in agents))
    compare("5 people", agents, crowd(), 500)
    compare("10 people", agents, crowd(people=10), 200)


def collisions(agent: pm.Agent) -> int:
    return int(np.count_nonzero(agent.parts.model.memory.steps["reward"] < 0))


def forage() -> None:
    """The reward per step after 3,000 steps, beside a search that knows the rules."""
    results = lab.run("forage", "mpc", {"steps": 3_000}, seeds=SEEDS)
    for one in results.rows:
        row(one.label, (score := one.metrics["reward_per_step"]).mean, np.round(score.per_seed, 3))


def highway() -> None:
    """The return after 5,000 steps. The simulator takes most of the time."""
    metrics = lab.run("highway", "mpc", {"steps": 5_000}, baselines=()).metrics
    row(*(metrics[name].mean for name in ("return", "speed_per_step", "terminated")))


class Posed(Crowd):
    """Circle crossing as other simulators give it, with no bounds."""

    def posed(self, pose: Callable[["Posed"], tuple[Any, Sequence[float]]], **faults: float) -> Any:
        self.pose, self.faults, self.command = pose, faults, np.zeros(2)
        scene = self.reset(0)
        objects = [pm.Field(axis, role="position") for axis in "xy"]
        objects += [pm.Field("kind", 0, 2, "kind")] * (scene.objects.shape[1] > 2)
        context = [pm.Field(f"c{at}") for at in range(len(scene.context))]
        self.schema = pm.Schema(objects, context, actions=self.schema.actions)
        return self

    def _drive(self, first: float, second: float) -> None:
        lag = self.faults.get("lag", 0) * (self.time > 0)
        self.command = lag * self.command + (1 - lag) * np.array([first, second])
        super()._drive(*self.command)

    def _scene(self) -> pm.Scene:
        super()._scene()
        seen = self._seen[self.rng.random(len(self._seen)) >= self.faults.get("missed", 0)]
        noise = self.faults.get("noise", 0) * self.rng.normal(size=(len(seen), 2)) @ [1, 1j]
        self.people = self.paths[self.time, seen] + noise
        objects, context = self.pose(self)
        return pm.Scene(objects, np.array(context))

    def seen(self, places: Any) -> Any:
        return (places - self.place) / self.heading


def xy(*points: Any) -> pm.Array:
    return np.hstack(points).astype(complex).view(float).reshape(-1, 2)


def kinds(*groups: Any) -> pm.Array:
    return np.vstack([np.insert(xy(group), 2, kind, axis=1) for kind, group in enumerate(groups)])


def offsets(world: Posed) -> tuple[Any, Any]:
    return xy(world.seen(world.people)), xy(world.seen(world.goal))[0]


def bearing_in_centimetres(world: Posed) -> tuple[Any, Any]:
    distance, bearing = cmath.polar(world.seen(world.goal))
    return 100 * xy(world.seen(world.people)), [math.degrees(bearing), distance / 10]


def on_a_map(world: Posed) -> tuple[Any, Any]:
    pose = xy(world.place, world.velocity, world.goal).ravel()
    return xy(world.people), [*pose, cmath.phase(world.heading)]


POSINGS: dict[str, tuple[Callable[[Posed], Any], dict[str, Any], dict[str, float]]] = {
    "the goal as an object": (lambda w: (kinds(w.seen(w.people), w.seen(w.goal)), []), {}, {}),
    "a unicycle; centimetres; the goal by distance and degrees": (
        bearing_in_centimetres,
        UNICYCLE,
        {},
    ),
    "a unicycle on a map, with its pose in the context": (on_a_map, UNICYCLE, {}),
    "on a map, with the robot as an object": (
        lambda w: (kinds(w.people, w.goal, w.place), []),
        {},
        {},
    ),
    "steps of 0.1 s": (offsets, {"step": 0.1}, {}),
    "commands that lag by 0.4 s": (offsets, {}, {"lag": 0.6}),
    "15% of detections missed": (offsets, {}, {"missed": 0.15}),
    "5 cm of noise": (offsets, {}, {"noise": 0.05}),
    "5 cm of noise, and steps of 0.1 s": (offsets, {"step": 0.1}, {"noise": 0.05}),
}


def posings() -> None:
    """Circle crossing with its sparse reward: 3,000 steps, 3 seeds and 50 episodes."""
    for label, (pose, options, faults) in POSINGS.items():
        world = Posed.create(**options).posed(pose, **faults)
        agents = [trained(world, 3_000, seed) for seed in range(3)]
        report(label, [scored(one.frozen(), world, 50, one.seed) for one in agents])


def fitted(
    learner: pm.Source, world: pm.Environment, teacher: Callable[[int], Any], steps: int, seed: int
) -> tuple[pm.Agent, float]:
    """An agent fitted to a teacher's log, and the log's reward per step."""
    lines, rewards, episode = [log_format.header(world.schema)], [], 0
    while len(rewards) < steps:
        scene, step, ended = world.reset(1_000 * seed + episode), 0, False
        while not ended:
            after, reward, terminated, truncated = world.step(action := teacher(episode))
            ended = terminated or truncated or step == 299
            outcome = action, reward, terminated, ended and not terminated
            lines.append(log_format.rows(world.schema, episode, step, scene, *outcome))
            rewards.append(np.sum(reward))
            scene, step = after, step + 1
        lines.append(log_format.rows(world.schema, episode, step, scene))
        episode += 1
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "log.csv")).write_text("".join(lines))
        log = lab.read_log(path, world.schema)
    return lab.fit(learner, log=log, holdout=0, seed=seed).agent, float(np.mean(rewards))


def crowd_logs() -> None:
    """`mpc` from 5,000 logged steps of the potential field."""
    tasks = [("circle", {}, {})] + [("zara01", FIRST_PART, LAST_PART)] * has_zara01()
    for label, logged, tested in tasks:
        world = crowd(**logged)

        def teacher(episode: int, world: pm.Environment = world) -> pm.Action:
            return world.baseline("potential-field")

        agents = [fitted("mpc", world, teacher, 5_000, seed)[0] for seed in range(SEEDS)]
        compare(f"{label}, from the log", agents, crowd(**tested), 100)


def forage_logs() -> None:
    """`default` from 15,000 steps. Reward per step: the log, the fit, and one with no support."""
    world, rng = pm.make_environment("forage"), np.random.default_rng(0)
    teachers = {
        "an expert": lambda episode: world.reference(),
        "half the episodes random": lambda e: world.reference() if e % 2 else int(rng.integers(4)),
    }
    for label, teacher in teachers.items():
        scores = []
        for seed in range(SEEDS):
            agent, logged = fitted("default", world, teacher, 15_000, seed)
            scores.append((logged, scored(agent.frozen(), world, 5, seed)["reward_per_step"]))
        free = fitted({"support": {"name": "none"}}, world, teacher, 15_000, 0)[0]
        row(label, *np.mean(scores, axis=0), scored(free.frozen(), world, 5, 0)["reward_per_step"])
    agent = fitted("default", world, teachers["an expert"], 15_000, 0)[0]
    online = np.reshape(pm.train(agent, world, 80_000), (8, -1)).mean(axis=1)
    row("then online, by 10,000 steps", *online.tolist())


def speed() -> None:
    """CPU milliseconds among 10 people: the median `act` and `observe`, and the slowest step."""
    world = crowd(people=10)
    agent = pm.Agent(world.schema, "mpc")
    gc.freeze()
    for label, steps in (("learning", 18_000), ("frozen", 3_000)):
        policy, times, ended = agent if label == "learning" else agent.frozen(), [], True
        for step in range(steps):
            if ended:
                policy.begin(world.reset(step))
            start, action, acted = time.thread_time(), policy.act(), time.thread_time()
            outcome = world.step(action)
            seen, _, learned = time.thread_time(), policy.observe(*outcome), time.thread_time()
            times.append((acted - start, learned - seen))
            ended = outcome.terminated or outcome.truncated
        spent = 1e3 * np.array(times)
        row(label, *np.median(spent, axis=0).tolist(), float(spent.sum(axis=1).max()))


if __name__ == "__main__":
    main(zara01, circle, forage, highway, posings, crowd_logs, forage_logs, speed)
