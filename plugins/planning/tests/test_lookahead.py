import pytest

import pellmell as pm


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


def test_explain_gives_the_prize_its_part_in_the_plan():
    world, agent = Corridor(1.0), pm.Agent(Corridor.schema, "planner")
    for episode in range(150):
        world.episode(agent, 1 + episode % 5)
    agent.begin(world.scene(3))
    forward = agent.explain()[:, 1]
    assert forward.sum() == pytest.approx(0.8**2, rel=0.05)
    assert forward[:2].sum() > forward[2]  # the pit and the prize predict it equally well
    assert agent.parts.filter.mean.size == 0
