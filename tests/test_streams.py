"""Several episodes on one learner, from any thread."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pellmell as pm

SMALL = {"environment": {"size": 8, "walls": 2, "cheeses": 2, "redraw": 30}}
FEW_FEATURES = {"parameterization": {"features": 8}}
LEARNERS = [("default",), ("parallel-q",), ("planner",), ("bayes", FEW_FEATURES)]


class Robots:
    """Each stream of an agent in a maze of its own."""

    def __init__(self, count, *spec):
        self.mazes = [pm.make_environment("maze", SMALL) for _ in range(count)]
        self.agent = pm.Agent(self.mazes[0].schema, pm.load_spec(*spec))
        for seed, maze in enumerate(self.mazes):
            self.agent.stream().begin(maze.reset(seed))

    def act(self):
        return [stream.act() for stream in self.agent.streams]

    def round(self):
        actions = self.act()
        for stream, maze, action in zip(self.agent.streams, self.mazes, actions, strict=True):
            stream.observe(*(outcome := maze.step(action)))
            if outcome.truncated:
                stream.begin(maze.reset(self.agent.steps))
        return actions, [stream.values().tolist() for stream in self.agent.streams]


@pytest.mark.parametrize("spec", LEARNERS, ids=lambda spec: spec[0])
def test_streams_are_saved_and_resumed_exactly(spec):
    plain, reloaded = Robots(3, *spec), Robots(3, *spec)
    for turn in range(70):
        if turn in (0, 17, 45):
            reloaded.act()
            reloaded.agent.save(file := io.BytesIO())
            reloaded.agent = pm.load(file)
        assert reloaded.round() == plain.round()
    assert plain.agent.steps == 210


def test_a_stream_learns_from_its_own_episode_and_teaches_the_others():
    schema = pm.Schema(context=[pm.Field("state", 0, 9, integer=True)], actions=1)
    spec = {"extends": "parallel-q", "matcher": {"name": "none"}, "attributor": {"name": "pooled"}}
    agent = pm.Agent(schema, spec | {"filter": {"trace": 1.0}})
    one, other = agent.stream(), agent.stream()
    one.begin(pm.Scene((), [0]))
    other.begin(pm.Scene((), [5]))
    one.observe(pm.Scene((), [1]), 0.0, action=0)
    other.observe(pm.Scene((), [6]), 0.0, action=0)
    one.observe(pm.Scene((), [2]), 8.0, terminated=True, action=0)
    values = [(other.begin(pm.Scene((), [state])), other.values()[0])[1] for state in (0, 1, 5)]
    assert values == [4, 8, 0]


class Counter:
    """An outside library's object, which no checkpoint can hold."""

    scenes = 0


class Hidden(pm.Matcher):
    per_episode = ("counter",)

    def begin(self):
        self.counter = Counter()

    def match(self, before, action, after):
        self.counter.scenes += 1
        return pm.Match(np.full(len(before.objects), -1))


def test_hidden_episode_state_belongs_to_a_stream_goes_on_when_frozen_and_restarts_on_loading():
    registry, scene = pm.Registry().add("hidden", Hidden), pm.Scene([[1.0]])
    schema = pm.Schema([pm.Field("x", 0, 9, "position")], actions=2)
    policy = pm.Agent(schema, {"matcher": {"name": "hidden"}}, registry=registry).frozen()

    def seen_after_a_step(stream, agent=policy):
        stream.observe(scene, action=0)
        return agent.parts.matcher.counter.scenes

    one, other = policy.stream(), policy.stream()
    one.begin(scene)
    other.begin(scene)
    assert [seen_after_a_step(stream) for stream in (one, one, other, one)] == [2, 3, 2, 4]
    policy.save(file := io.BytesIO())
    loaded = pm.load(file, registry=registry)
    assert seen_after_a_step(loaded.streams[0], loaded) == 2


@pytest.mark.parametrize("shared", [True, False], ids=["one stream", "a stream each"])
def test_threads_lose_no_step(shared):
    agent = pm.Agent(pm.make_environment("forage").schema)

    def work(seed):
        rng, stream = np.random.default_rng(seed), agent if shared else agent.stream()
        stream.begin(pm.Scene())
        for count in rng.integers(0, 100, 150):
            objects = np.column_stack([rng.integers(2, size=count), rng.uniform(-1, 1, (count, 2))])
            stream.observe(pm.Scene(objects), 1.0, action=0)
            assert np.isfinite(stream.explain()).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert agent.steps == 600


def test_a_matcher_never_sees_what_a_memory_adds():
    shapes = []

    class Watching(Hidden):
        def learn(self, step):
            shapes.append((step.before.scene.objects.shape, step.successor.tolist()))

    class Haunting(pm.Memory):
        def recall(self, before, action, after, successor):
            return pm.Recall(objects=[[7.0]], successor=np.arange(len(successor)))

    registry = pm.Registry().add("watching", Watching).add("haunting", Haunting)
    spec = {"matcher": {"name": "watching"}, "memory": {"name": "haunting"}, "motion": False}
    agent = pm.Agent(pm.Schema([pm.Field("x", 0, 9)], actions=2), spec, registry=registry)
    agent.begin(pm.Scene([[1.0]]))
    agent.observe(pm.Scene([[2.0]]), 0.0, action=0)
    assert agent.trace.step.after.scene.objects[:, :2].tolist() == [[2, 0], [7, 1]]
    assert shapes == [((1, 1), [-1])]
