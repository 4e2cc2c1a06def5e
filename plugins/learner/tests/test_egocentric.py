"""`default` on tasks as their users have them."""

import io

import numpy as np
import pytest

import pellmell as pm
from pellmell_learner.egocentric.actions import Actions

SMALL = {"parameterization": {"bits": 14}}
KIND = pm.Field("kind", role="kind")
PLANE = [KIND, pm.Field("x", role="position"), pm.Field("y", role="position")]
MOVES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


class Chase(pm.Environment):
    """A walker collects a coin on a small grid, beside three rocks and a wandering bird."""

    def __init__(self, pose, own_kind=0, offset=0.0, context=()):
        self.pose, self.own_kind, self.offset = pose, own_kind, offset
        self.schema = pm.Schema(PLANE, context, actions=4)

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)
        self.places = self.rng.integers(7, size=(6, 2))
        return self.scene()

    def step(self, action):
        moves = MOVES[[action, self.rng.integers(4)]]
        self.places[[0, 2]] = (self.places[[0, 2]] + moves).clip(0, 6)
        if found := (self.places[0] == self.places[1]).all():
            self.places[1] = self.rng.integers(7, size=2)
        return pm.Outcome(self.scene(), found + self.offset)

    def scene(self):
        return self.pose(np.column_stack([[self.own_kind, 1, 2, 3, 3, 3], self.places]))


def in_pixels(objects):
    return pm.Scene(objects * [1, 16, 16] + [0, 308, 5000])


def relative(objects):
    return pm.Scene(objects[1:] - [0, *objects[0, 1:]])


def with_strays(objects):
    objects = objects * 1.0
    objects[3, 1] *= 1e9 if objects[:3, 1:].sum() == 9 else 1
    return pm.Scene(objects)


def own_place_as_context(objects):
    return pm.Scene(objects[1:], objects[0, 1:])


def trained(world, steps, *layers):
    agent = pm.Agent(world.schema, pm.load_spec(SMALL, *layers))
    return agent, pm.train(agent, world, steps) - world.offset


@pytest.mark.parametrize(
    ("world", "finding"),
    [
        (Chase(in_pixels), "one of the objects, with kind 0. A typical step is 16 along x and 16"),
        (Chase(in_pixels, own_kind=3), "one of the objects, with kind 3"),
        (Chase(with_strays), "one of the objects, with kind 0. A typical step is 1 along x"),
        (Chase(relative), "Positions are relative"),
        (Chase(own_place_as_context, context=PLANE[1:]), "the context gives the agent's own"),
    ],
    ids=["pixels", "like the rocks", "strays", "relative", "context"],
)
def test_it_finds_itself_and_then_the_coins(world, finding):
    agent, _ = trained(world, 5000)
    assert finding in agent.findings()[0]
    assert pm.train(agent.frozen(), world, 500).mean() > 0.12  # at random 0.015, at best 0.21


def test_where_no_object_obeys_it_says_so():
    world = Chase(lambda objects: pm.Scene(objects[2:]))
    assert trained(world, 1200)[0].findings()[0].startswith("No object is the agent.")


def test_where_the_scenery_scrolls_no_part_of_it_is_taken_for_the_agent():
    def scrolling(objects):
        posts = [[0, 30 * post - objects[0, 1], -objects[0, 2]] for post in range(6)]
        return pm.Scene([*posts, *([3, 30 * rock, 99] for rock in range(12))])

    assert trained(Chase(scrolling), 4000)[0].findings()[0].startswith("The view moves")


def test_scenery_that_obeys_only_now_and_then_does_not_win_by_numbers():
    def near_an_edge(objects):  # the posts scroll while the walker is in the left half
        posts = [[4, 30 * post - min(objects[0, 1], 3), 50] for post in range(12)]
        return pm.Scene([*objects, *posts])

    assert "with kind 0." in trained(Chase(near_an_edge), 3000)[0].findings()[0]


def test_each_factor_of_an_action_has_levels_of_its_own():
    joystick = pm.Schema(PLANE, actions=4, factors=[[0, 7, 0], [1, 7, 0], [2, 7, 0], [1, 7, 5]])
    assert np.array(Actions(joystick).class_levels).tolist() == [[0, 3], [1, 3], [2, 3], [1, 4]]


def test_the_agent_can_be_declared():
    agent, _ = trained(Chase(in_pixels), 3, {"parameterization": {"agent_kind": 2}})
    scene = agent.trace.step.after.scene
    assert scene.objects[agent.parts.parameterization.own_row(scene), 0] == 2


@pytest.mark.parametrize("offset", [-1.0, 1024.0])
def test_a_constant_in_the_reward_changes_no_action(offset):
    (_, plain), (agent, shifted) = (trained(Chase(relative, offset=x), 1500) for x in (0.0, offset))
    assert plain.sum() > 0 and (plain == shifted).all()
    horizon = 1 / (1 - agent.parts.filter.trainer.settings.discount)
    assert 0 < agent.values().max() - offset * horizon < 0.3 * horizon


def test_a_revision_is_resumed_exactly():
    def actions(reload_at):
        world = Chase(in_pixels)
        agent, taken = pm.Agent(world.schema, SMALL), []
        agent.begin(world.reset(0))
        for step in range(400):
            if step in reload_at:
                agent.save(file := io.BytesIO())
                agent = pm.load(file)
            taken.append((agent.act(), *agent.values()))
            agent.observe(*world.step(agent.act()))
        assert "one of the objects" in agent.findings()[0]
        return taken

    assert actions((3, 30, 63, 64, 200)) == actions(())


def play_once(agent, scenes, reward, episodes=2500):
    """The share of the best reward that the frozen policy gets, after one-step episodes."""
    for policy, count in ((agent, episodes), (None, 200)):
        policy, earned = policy or agent.frozen(), []
        for _ in range(count):
            policy.begin(scene := scenes())
            earned.append(reward(scene, policy.act()))
            policy.observe(scene, earned[-1], terminated=True)
    return np.mean(earned), policy


@pytest.mark.parametrize("hidden", [40, 0])
def test_only_the_hidden_layer_learns_a_rule_about_two_objects(hidden):
    rng, schema = (
        np.random.default_rng(0),
        pm.Schema([KIND, pm.Field("lit", 0, 1, integer=True)], actions=2),
    )
    score, policy = play_once(
        pm.Agent(schema, {"parameterization": {"bits": 10, "hidden": hidden}}),
        lambda: pm.Scene([[0, rng.integers(2)], [1, rng.integers(2)]]),
        lambda scene, action: float(action == scene.objects[0][1] ^ scene.objects[1][1]),
        episodes=6000,
    )
    assert (score == 1) == (hidden > 0)
    assert policy.explain().sum(axis=0) == pytest.approx(policy.values())
    assert policy.explain()[:2].any()


def test_things_that_stand_still_share_one_feature_for_their_count():
    def code(bricks):
        agent = pm.Agent(pm.Schema(PLANE, actions=2), SMALL)
        agent.begin(scene := pm.Scene([[0, 100 + 50 * brick, 0] for brick in range(bricks)]))
        agent.observe(scene, 0.0, action=0)
        indices, amounts = agent.view().code
        return {*indices[amounts == 1 / bricks]}, amounts[(amounts > 0) & (amounts < 1)].sum()

    (of_two, two), (of_three, three) = code(2), code(3)
    assert (len(of_two), len(of_three), two, three) == (1, 1, 1, pytest.approx(1))
    assert of_two != of_three


def test_factored_actions_share_what_they_learn():
    """There are fewer than three tries for each of 1,000 actions."""
    factors = np.array(list(np.ndindex(10, 10, 10)))
    score, _ = play_once(
        pm.Agent(pm.Schema(actions=1000, factors=factors), SMALL),
        pm.Scene,
        lambda scene, action: np.mean(factors[action] == [3, 7, 1]),
    )
    assert score == 1


def test_continuous_actions_follow_the_state():
    rng, fields = np.random.default_rng(0), [pm.Field(name, -2, 2) for name in "uv"]
    score, _ = play_once(
        pm.Agent(pm.Schema(context=[pm.Field("c")], actions=fields), SMALL),
        lambda: pm.Scene((), [rng.uniform(-1500, 1500)]),
        lambda scene, action: -np.abs(action - [scene.context[0] / 1000, 1]).mean(),
    )
    assert score > -0.3  # the best constant action gets -0.375, and a random one -1.2


@pytest.mark.parametrize(
    "schema",
    [
        pm.Schema(PLANE, actions=pm.MAX_ACTIONS),
        pm.Schema([*PLANE, *(pm.Field(f"a{k}", 0, 1) for k in range(253))], actions=4),
        pm.Schema(PLANE, [pm.Field(f"c{k}") for k in range(256)], actions=4),
        pm.Schema([pm.Field("x", -1e15, 1e15, "position")], actions=4),
        pm.Schema([pm.Field(f"x{k}", role="position") for k in range(256)], actions=4),
        pm.Schema(PLANE, actions=[pm.Field(f"u{k}", 0, 1) for k in range(18)]),
    ],
    ids=["actions", "object fields", "context", "bounds", "positions", "action fields"],
)
def test_each_stated_limit_holds(schema):
    rng, agent = np.random.default_rng(0), pm.Agent(schema)

    def scene():
        return pm.Scene(
            rng.integers(2, size=(3, len(schema.objects))), rng.random(len(schema.context))
        )

    agent.begin(scene())
    for _ in range(30):
        agent.act()
        agent.observe(scene(), rng.random())
    assert np.ptp(agent.values()) > 0
