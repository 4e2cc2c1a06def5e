"""Vector and parallel environments, as streams on one learner."""

import itertools

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import pellmell as pm
import pellmell_lab as lab
from pellmell_gym import from_gymnasium

CLOCK = spaces.Box(0, 9, (2,))


class Countdown(gymnasium.Env):
    """Observes its length and the time. Only the action `time % 2` is legal."""

    observation_space, action_space = CLOCK, spaces.Discrete(2)

    def __init__(self, length):
        self.length = length

    def reset(self, seed=None, options=None):
        self.time = 0
        return self.seen(), {"action_mask": np.int8([1, 0])}

    def seen(self):
        return np.float32([self.length, self.time])

    def step(self, action):
        assert action == self.time % 2
        self.time += 1
        info = {"action_mask": np.int8([1 - self.time % 2, self.time % 2])}
        ended = self.time == self.length
        return (
            self.seen(),
            self.time,
            ended,
            False,
            info | ({"long": self.length > 2} if ended else {}),
        )


class Relay(pettingzoo.ParallelEnv):
    """The short runner leaves after two steps. The long one joins after one, for three."""

    def __init__(self):
        self.metadata, self.possible_agents, self.render_mode = {}, ["short", "long"], None

    def observation_space(self, agent):
        return CLOCK

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.runners, self.agents = {"short": Countdown(2), "long": Countdown(3)}, ["short"]
        observation, info = self.runners["short"].reset()
        return {"short": observation}, {"short": info}

    def step(self, actions):
        steps = {name: self.runners[name].step(actions[name]) for name in self.agents}
        if not hasattr(self.runners["long"], "time"):
            observation, info = self.runners["long"].reset()
            steps["long"] = observation, 0, False, False, info
        self.agents = [name for name in steps if not steps[name][2]]
        return tuple({name: step[k] for name, step in steps.items()} for k in range(5))


def vector(mode):
    return SyncVectorEnv([lambda: Countdown(2), lambda: Countdown(3)], autoreset_mode=mode)


class Listening(pm.Explorer):
    def setup(self):
        self.heard = []

    def choose(self, choices, belief, first):
        return choices.action(0)

    def learn(self, step):
        before, after = step.before.scene.context[:2], step.after.scene.context[:2]
        self.heard.append((*before, *after, step.reward, step.first, step.terminated))


def listener(schema):
    registry = pm.Registry().add("listening", Listening)
    return pm.Agent(schema, {"explorer": {"name": "listening"}}, registry=registry)


@pytest.mark.parametrize("mode", [*AutoresetMode, "parallel"])
def test_the_agent_learns_every_true_step_and_no_other(mode):
    environment = from_gymnasium(Relay() if mode == "parallel" else vector(mode), readings=["long"])
    agent = listener(environment.schema)
    rewards = pm.train(agent, environment, 41)
    heard = agent.parts.explorer.heard
    assert (agent.steps, agent.streams, rewards.tolist()) == (41, [], [step[4] for step in heard])
    for length in (2, 3):
        true = [(length, t, length, t + 1, t + 1, t == 0, t + 1 == length) for t in range(length)]
        own = [step for step in heard if step[0] == length]
        assert own == list(itertools.islice(itertools.cycle(true), max(len(own), 16)))
    scores = lab.score(
        agent.frozen(), environment, pm.load_spec({"evaluation": {"episodes": 6}}), 0
    )
    assert (scores["length"], scores["return"], scores["long"]) == (2.5, 4.5, 0.5)  # not 2.4


def test_a_vector_of_discretes_is_not_taken_for_one_environment():
    environment = from_gymnasium(gymnasium.make_vec("FrozenLake-v1", 2))
    assert (environment.schema.actions, len(environment.schema.context)) == (4, 1)
    with pytest.raises(pm.PellmellError, match="several streams"):
        environment.reset(0)


def test_agents_that_differ_or_take_turns_are_refused():
    (game := Relay()).action_space = lambda agent: spaces.Discrete(len(agent))
    with pytest.raises(pm.PellmellError, match=r"'short' acts in Discrete\(5\)"):
        from_gymnasium(game)
    with pytest.raises(pm.PellmellError, match="give its parallel_env"):
        from_gymnasium(pettingzoo.utils.parallel_to_aec(Relay()))


def test_a_spec_names_a_parallel_game():
    pettingzoo.register("parallel", "test/relay-v0", Relay)
    results = lab.run({"environment": {"name": "gym", "id": "test/relay-v0"}, "steps": 20})
    assert [row.metrics["return"].mean for row in results.rows] == [4.5] * 3
