"""The plain loop between an agent and an environment."""

import numpy as np

from pellmell._agent import Agent
from pellmell._component import generator
from pellmell._contracts import Environment
from pellmell._schema import Array


def train(agent: Agent, environment: Environment, steps: int, seed: int = 0) -> Array:
    """Let an agent act for some steps, from a new episode. Returns each step's reward."""
    agent.schema.require_same(environment.schema, "the agent", "the environment")
    seeds, rewards, ended = generator(seed, "episodes"), [], True
    for _ in range(steps):
        if ended:
            agent.begin(environment.reset(int(seeds.integers(2**30))))
        scene, reward, terminated, truncated = environment.step(agent.act())
        agent.observe(scene, reward, terminated, truncated)
        assert agent.trace is not None
        rewards.append(agent.trace.step.reward)
        ended = terminated or truncated
    return np.array(rewards)
