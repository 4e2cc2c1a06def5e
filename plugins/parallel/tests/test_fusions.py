import numpy as np
import pytest

import pellmell as pm

REGISTRY = pm.Registry()


def choice(name, q):
    fusion = REGISTRY.component("fusion", name).create(pm.Schema(actions=len(q[0])))
    rows = np.array([*q, np.zeros(len(q[0]))])
    view = pm.View(pm.Scene(np.zeros((len(q), 0)), np.zeros(0)), None)
    return fusion.fuse(view, np.arange(len(q[0])), rows).argmax()


@pytest.mark.parametrize(("name", "action"), [("max", 0), ("sum", 2), ("min-regret", 3)])
def test_each_fusion_settles_a_quarrel_its_own_way(name, action):
    assert choice(name, [[10, 0, 9, 5], [0, 9, 2, 5]]) == action


def test_w_learning_lets_the_object_with_most_to_lose_decide():
    assert choice("w-learning", [[10, 9, 0], [0, 5, 0]]) == 1


class Corridor:
    """A walker between a pit and a prize, seen relative to itself."""

    schema = pm.Schema(
        [pm.Field("kind", 0, 1, "kind"), pm.Field("x", -6, 6, "position", True)], actions=2
    )

    def __init__(self, prize):
        self.prize = prize

    def scene(self, at):
        return pm.Scene([[0, -at], [1, 6 - at]])

    def episode(self, agent, at):
        agent.begin(self.scene(at))
        for step in range(12):
            at += 2 * agent.act() - 1
            reward = self.prize * ((at == 6) - (at == 0))
            agent.observe(self.scene(at), float(reward), at in (0, 6), step == 11)
            if at in (0, 6):
                break
        return at


@pytest.mark.parametrize("prize", [0.01, 100])
def test_lookahead_finds_the_discounted_value_of_a_prize_several_steps_away(prize):
    world, agent = Corridor(prize), pm.Agent(Corridor.schema, "planner")
    for episode in range(150):
        world.episode(agent, 1 + episode % 5)
    policy = agent.frozen()
    assert [world.episode(policy, at) for at in range(1, 6)] == [6] * 5
    policy.begin(world.scene(3))
    assert policy.values()[1] == pytest.approx(prize * agent.spec.discount**2, rel=0.05)
