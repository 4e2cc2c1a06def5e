"""`mpc` as a user meets it, with one setting, on a task posed in many ways."""

import io

import numba.core.event
import numpy as np
import pytest

import pellmell as pm

STRIDE, REACH = 0.25, 0.4


class Arena(pm.Environment):
    """Go 3 m to a goal, past three posts that drift. `pose` turns the true state into a scene."""

    def __init__(self, pose, axes=2, turning=False, ends=True):
        self.pose, self.axes, self.turning, self.ends = pose, axes, turning, ends
        scene = self.reset(0)
        objects = [pm.Field(name, role="position") for name in "xyz"[:axes]]
        if scene.objects.shape[1] > axes:
            objects.insert(0, pm.Field("kind", 0, 2, "kind"))
        context = [pm.Field(f"c{at}") for at in range(len(scene.context))]
        actions = [pm.Field(f"u{at}", -1, 1) for at in range(axes)]
        self.schema = pm.Schema(objects, context, actions=actions)

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)
        self.robot, self.heading, self.age = self.rng.normal(size=self.axes), 0.0, 0
        self.place_goal()
        count = 3 if self.axes > 1 else 0  # on a line there is no way past
        middle = (self.robot + self.goal) / 2
        self.posts = middle + self.rng.uniform(-0.8, 0.8, (count, self.axes))
        self.drifts = 0.02 * self.rng.normal(size=self.posts.shape)
        return self.scene()

    def place_goal(self):
        way = self.rng.normal(size=self.axes)
        self.goal = self.robot + 3 * way / np.linalg.norm(way)

    def step(self, action):
        if self.turning:
            self.heading += 0.7 * action[1]
            action = (action[0] + 1) / 2 * np.array([np.cos(self.heading), np.sin(self.heading)])
        self.robot, self.posts = self.robot + STRIDE * action, self.posts + self.drifts
        hit = (np.linalg.norm(self.posts - self.robot, axis=1) < REACH).any()
        won, self.age = not hit and np.linalg.norm(self.goal - self.robot) < REACH, self.age + 1
        if won and not self.ends:
            self.place_goal()
        return pm.Outcome(self.scene(), 1.0 * won - hit, self.ends and (won or hit), self.age == 50)

    def scene(self):
        objects, context = self.pose(self)
        return pm.Scene(self.rng.permutation(objects), np.array(context))

    def seen(self, places):
        if not self.turning:
            return places - self.robot
        cos, sin = np.cos(self.heading), np.sin(self.heading)
        return (places - self.robot) @ np.array([[cos, -sin], [sin, cos]])


def kinds(*groups):
    return np.vstack([np.insert(np.atleast_2d(g), 0, k, axis=1) for k, g in enumerate(groups)])


def offsets(arena):
    return arena.seen(arena.posts), arena.seen(arena.goal)


def bearing_in_degrees_and_pixels(arena):
    x, y = 80 * arena.seen(arena.goal)
    return 80 * arena.seen(arena.posts), [np.degrees(np.arctan2(y, x)), np.hypot(x, y)]


def map_coordinates(arena):
    return 5e5 + arena.posts, 5e5 + np.append(arena.goal, arena.robot)


def all_objects(arena):
    return kinds(arena.posts, arena.goal, arena.robot), []


def mean_return(policy, arena, episodes=12):
    total = 0.0
    for seed in range(episodes):
        policy.begin(arena.reset(2**30 + seed))
        ended = False
        while not ended:
            outcome = arena.step(policy.act())
            policy.observe(*outcome)
            total, ended = total + outcome.reward, outcome.terminated or outcome.truncated
    return total / episodes


def trained(arena, steps=700, spec="mpc"):
    agent = pm.Agent(arena.schema, spec)
    pm.train(agent, arena, steps)
    return agent


@pytest.fixture(scope="module")
def agent():
    return trained(Arena(offsets))


@pytest.mark.parametrize(
    ("arena", "finding"),
    [
        (Arena(offsets, axes=1), "goal is at the offset (c0)"),
        (Arena(offsets, axes=3), "goal is at the offset (c0, c1, c2)"),
        (Arena(bearing_in_degrees_and_pixels, turning=True), "distance (c1) and the bearing (c0)"),
        (Arena(map_coordinates), "goal is at (c0, c1), seen from (c2, c3)"),
        (Arena(all_objects), "robot is an object of kind 2"),
        (Arena(offsets, ends=False), "of the goal pays 1"),
    ],
)
def test_it_finds_a_sparse_goal_however_the_task_is_posed(arena, finding):
    agent = trained(arena, 900)
    assert finding in " ".join(agent.findings())
    assert mean_return(agent.frozen(), arena) > 0.8


def test_it_learns_the_radii_and_predicts_each_path(agent):
    assert agent.parts.model.physics.sources.end_radius == pytest.approx([REACH] * 2, abs=0.06)
    arena, policy = Arena(offsets), agent.frozen()
    policy.begin(arena.reset(1))
    for _ in range(2):
        policy.observe(*arena.step(np.zeros(2)), action=[0, 0])
    view, away = policy.trace.step.after, -np.sign(arena.goal - arena.robot)
    forecast = policy.parts.model.predict(view, np.tile(away, (1, 4, 1)))
    for _ in range(4):
        scene = arena.step(away).scene
    assert np.sort(forecast.positions[0, -1], 0) == pytest.approx(
        np.sort(scene.objects, 0), abs=0.03
    )


def test_explain_blames_the_post_that_is_in_the_way(agent):
    policy = agent.frozen()
    policy.begin(pm.Scene([[-2.0, 0.0], [0.55, 0.0]], [2.0, 0.0]))
    shares, actions = policy.explain(), policy.actions()
    ahead = (actions @ [1, 0] - np.abs(actions[:, 1])).argmax()
    assert shares.sum(axis=0) == pytest.approx(policy.values())
    assert shares[1, ahead] < -0.5 < shares[0, ahead]
    assert shares[1, policy.values().argmax()] > -0.1


def test_it_learns_from_a_teacher_and_then_keeps_to_the_teachers_actions():
    arena, rng = Arena(offsets), np.random.default_rng(0)
    agent, steps = pm.Agent(arena.schema, "mpc"), 0
    while steps < 600:
        agent.begin(arena.reset(steps))
        ended = False
        while not ended:  # it heads for the goal at half speed, and ignores the posts
            action = np.clip(arena.goal - arena.robot + rng.normal(size=2), -0.5, 0.5)
            outcome = arena.step(action)
            agent.observe(*outcome, action=action)
            steps, ended = steps + 1, outcome.terminated or outcome.truncated
    policy = agent.frozen()
    assert mean_return(policy, arena) > 0.8
    assert np.abs(policy.actions()).max() <= 0.5


def test_it_forages_with_discrete_actions_and_obeys_a_mask():
    forage = pm.make_environment("forage")
    agent = pm.Agent(forage.schema, "mpc")
    assert np.mean(pm.train(agent, forage, 800)[-400:]) > 0.13
    policy = agent.frozen()
    policy.begin(pm.Scene([[0, 0.2, 0.0]]))
    assert policy.act() == 0
    policy.begin(pm.Scene([[0, 0.2, 0.0]], mask=[False, True, True, True]))
    assert policy.act() != 0


def test_it_avoids_a_limit_of_the_context():
    schema = pm.Schema(context=[pm.Field("x")], actions=[pm.Field("push", -1, 1)])
    agent, x = pm.Agent(schema, "mpc"), 0.0
    agent.begin(pm.Scene(context=[x]))
    for _ in range(400):
        x += 0.2 * agent.act()[0]
        agent.observe(pm.Scene(context=[x]), x if x < 1 else -5.0, x >= 1)
        if x >= 1:
            agent.begin(pm.Scene(context=[x := 0.0]))
    assert agent.parts.model.physics.limits.threshold[0, 1] == pytest.approx(1, abs=0.1)
    assert 0.6 < x < 1


@pytest.mark.parametrize("layer", [{"matcher": {"name": "optimal", "gate": 2}}, {"motion": True}])
def test_another_matcher_or_added_motion_fields_serve_as_well(layer):
    arena = Arena(offsets)
    assert mean_return(trained(arena, spec=pm.load_spec("mpc", layer)).frozen(), arena) > 0.7


def test_a_checkpoint_carries_on_exactly_through_a_refit():
    arena = Arena(offsets)
    agent = pm.Agent(arena.schema, "mpc")
    agent.begin(arena.reset(0))
    copy = agent
    for step in range(120):
        if step % 23 == 22:
            agent.save(file := io.BytesIO())
            copy = pm.load(io.BytesIO(file.getvalue()))
        assert (copy.act() == agent.act()).all()
        outcome = arena.step(agent.act())
        start = arena.reset(step) if outcome.terminated or outcome.truncated else None
        for one in {agent, copy}:
            one.observe(*outcome)
            if start:
                one.begin(start)
    assert copy.parts.model.stages > 50


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("physics.drive.state", lambda terms: terms + 10**6),
        ("draft.ego.output", lambda terms: terms - 99),
        ("physics.frame.origin", lambda _: 99),
        ("physics.frame.goal.second", lambda _: -5),
        ("physics.scale.span", lambda spans: 0 * spans),
        ("memory.steps", lambda steps: steps[1:]),
        ("memory.sightings", lambda rows: rows + 7),
    ],
)
def test_an_impossible_checkpoint_is_refused(agent, name, spoil):
    state = agent.state()
    state["model"][name] = spoil(state["model"][name])
    with pytest.raises(pm.PellmellError, match="impossible"):
        pm.Agent.from_state(state)


def test_a_missed_object_is_carried_on_its_course(agent):
    policy = agent.frozen()
    policy.begin(pm.Scene([[2.0, 1.0]], [3.0, 0.0]))
    for objects in ([[1.95, 1.0]], [], [], [[1.8, 1.0]]):
        policy.observe(pm.Scene(objects, [3.0, 0.0]), action=[0, 0])
        assert policy.trace.step.successor.tolist() == [0]


def test_thousands_of_objects_cost_little_and_the_nearest_count(agent):
    objects = np.append(np.random.default_rng(0).uniform(5, 90, (5000, 2)), [[0.5, 0.0]], axis=0)
    policy = agent.frozen()
    policy.begin(pm.Scene(objects, [2.0, 0.0]))
    policy.observe(pm.Scene(objects, [2.0, 0.0]), action=[0, 0])
    assert policy.explain()[:-1].min(axis=1).argmin() == 5000


def test_a_schema_past_its_limits_is_refused():
    schema = pm.Schema([pm.Field(name) for name in "abcd"], actions=2)
    with pytest.raises(pm.PellmellError, match='1 to 3 object fields with role="position"'):
        pm.Agent(schema, "mpc")


def test_no_step_waits_for_the_compiler():
    """It would if a function were called with other types than those it is annotated with."""
    arena = Arena(all_objects, turning=True)
    agent = pm.Agent(arena.schema, "mpc")
    with numba.core.event.install_recorder("numba:compiler_lock") as recorder:
        pm.train(agent, arena, 200)
        mean_return(agent.frozen(), arena, 1)
    assert not recorder.buffer
