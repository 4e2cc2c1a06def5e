import numpy as np
import pytest

import pellmell as pm

pytest.importorskip("ale_py", reason="it needs the extra `atari`")


def game(name):
    return pm.make_environment("atari", {"environment": {"game": name}})


def test_actions_are_factored_as_the_joystick_is():
    pong = game("pong")
    factors = dict(zip(pong.action_names, pong.schema.factors, strict=True))
    assert (factors["noop"], factors["right"], factors["leftfire"]) == (
        (0, 0, 0),
        (2, 0, 0),
        (1, 0, 1),
    )


def test_a_lost_life_ends_the_future_but_not_the_game_and_rewards_are_clipped_only_to_learn():
    asterix = game("asterix")
    agent, steps = pm.Agent(asterix.schema, "atari"), []
    agent.begin(asterix.reset(0))
    while not (outcome := asterix.step(agent.act())).terminated:
        agent.observe(*outcome)
        steps.append((agent.trace.step.terminated, outcome.reward, agent.trace.lessons.reward[0]))
    lives, raw, learned = np.transpose(steps)
    assert (lives.sum(), raw.max(), learned.max()) == (2, 50, 1)


def test_the_agent_finds_its_own_paddle():
    pong = game("pong")
    pm.train(agent := pm.Agent(pong.schema), pong, 1200)
    scene = agent.trace.step.after.scene
    assert scene.objects[agent.parts.parameterization.own_row(scene), 1] > 130  # it is on the right
    assert agent.findings()[0].startswith("The agent is one of the objects, with colour")


def test_a_misspelt_game_is_refused():
    with pytest.raises(pm.PellmellError, match="Did you mean 'ms_pacman'"):
        game("MsPacman")
