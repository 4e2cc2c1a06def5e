"""One agent's training, which can stop and carry on at any step."""

import bisect
import copy
import itertools
from collections.abc import Mapping
from time import perf_counter, thread_time
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.data import log_format
from pellmell_lab.runs.audit import Audit
from pellmell_lab.runs.episode import Episode
from pellmell_lab.runs.protocol import stages

State = Mapping[str, Mapping[str, Any]]
POINTS = 100  # on a learning curve
_REMEMBERED = ("steps", "episodes", "late_reward", "curve", "seconds", "lost_episodes")


class Training:
    """Teaching stages, then the main steps. Metrics cover the last quarter of those."""

    def __init__(
        self, spec: pm.Spec, seed: int, registry: pm.Registry, state: State | None = None
    ) -> None:
        self.spec, self._registry, self._stages = spec, registry, stages(spec)
        self._ends = list(itertools.accumulate(stage.steps for stage in self._stages))
        self.total = self._ends[-1]
        self._late = self.total - max(1, spec.steps // 4)
        self.steps = self.episodes = self.lost_episodes = 0
        self.late_reward = 0.0
        self.curve = np.zeros((min(POINTS, self.total), 4))  # reward, steps, returns, episodes
        self.seconds = {"agent": 0.0, "environment": 0.0}
        self.audit, self._seeds = Audit(), pm.generator(seed, "episodes")
        self.log: list[str] | None = None  # set it to a list to record
        self.first_episode = 0  # its number in the log
        if state:
            self._restore(state)
        else:
            self._open_stage()
            self.agent = pm.Agent(self.episode.environment.schema, spec, seed, registry=registry)

    def _open_stage(self) -> None:
        self._stage = min(bisect.bisect_right(self._ends, self.steps), len(self._ends) - 1)
        stage = self._stages[self._stage]
        self.episode = Episode(pm.make_environment(stage, registry=self._registry))

    def advance(self, steps: int, *, timed: bool = True) -> None:
        """Take up to `steps` steps; fewer at the end of a stage or of a point on the curve."""
        point = self.steps * len(self.curve) // self.total
        limits = [self._ends[self._stage], -(-(point + 1) * self.total // len(self.curve))]
        if self.steps < self._late:
            limits.append(self._late)
        started = thread_time()
        in_agent, in_environment, in_all = self._take(min(self.steps + steps, *limits), point)
        # Reading the CPU clock at every step would cost more than some steps do.
        share = timed * (thread_time() - started) / in_all
        self.seconds["agent"] += share * in_agent
        self.seconds["environment"] += share * in_environment
        if self.steps == self._ends[self._stage] < self.total:
            self.episode.environment.close()
            self._open_stage()

    def _take(self, stop: int, point: int) -> tuple[float, float, float]:
        """Returns the seconds spent in the agent, in the environment and in all."""
        agent, episode, environment = self.agent, self.episode, self.episode.environment
        late, longest = self.steps >= self._late, self.spec.episode_steps
        auditing = late and "truth" in environment.offers
        per_object = "per-object" in agent.parts.attributor.offers
        cut_at = self._ends[self._stage] if self._ends[self._stage] < self.total else None
        earned, late_reward = self.curve[point, 0].item(), self.late_reward
        in_agent = in_environment = 0.0
        self.curve[point, 1] += stop - self.steps
        started = perf_counter()
        while self.steps < stop:
            before = perf_counter()
            if not episode.live:
                scene = episode.begin(int(self._seeds.integers(2**30)))
                before, reset = perf_counter(), before
                in_environment += before - reset
                agent.begin(scene)
                self.audit.begin()
                self.episodes += 1
            action = agent.act()
            seen = self._copy(episode.scene) if self.log is not None else None
            acted = perf_counter()
            scene, rewards, terminated, truncated = episode.step(action)
            stepped = perf_counter()
            self.steps += 1
            truncated = truncated or episode.steps == longest or self.steps == cut_at
            agent.observe(scene, rewards, terminated, truncated)
            in_agent += acted - before + perf_counter() - stepped
            in_environment += stepped - acted
            assert agent.trace is not None
            reward = agent.trace.step.reward
            earned, late_reward = earned + reward, late_reward + reward
            episode.reward += reward
            if auditing:
                self.audit.see(agent.trace, environment.truth(), per_object)
            if seen is not None:
                self._record(seen, action, pm.Outcome(scene, rewards, terminated, truncated))
            if terminated or truncated:
                episode.live = False
                self.curve[point, 2:] += episode.reward, 1
        self.curve[point, 0], self.late_reward = earned, late_reward if late else 0.0
        return in_agent, in_environment, perf_counter() - started

    @staticmethod
    def _copy(scene: pm.Scene) -> pm.Scene:
        """An environment may write its next scene over this one."""
        return copy.deepcopy(scene)

    def _record(self, scene: pm.Scene, action: pm.Action, outcome: pm.Outcome) -> None:
        assert self.log is not None
        schema, number = self.agent.schema, self.first_episode + self.episodes - 1
        step = self.episode.steps
        self.log.append(log_format.rows(schema, number, step - 1, scene, action, *outcome[1:]))
        if any(outcome[2:]) or self.steps == self.total:
            self.log.append(log_format.rows(schema, number, step, outcome.scene))

    def metrics(self) -> dict[str, float]:
        late = {"reward_per_step": self.late_reward / (self.total - self._late)}
        return late | self.audit.metrics()

    def counts(self) -> dict[str, int]:
        counts = {"clipped": self.agent.clipped, "lost_episodes": self.lost_episodes}
        for part in self.agent.parts:
            counts |= part.counts
        return counts

    def state(self) -> State:
        """The agent's own checkpoint, with more sections."""
        own = {name: getattr(self, name) for name in _REMEMBERED}
        own |= {"audit": attrs.asdict(self.audit), "seeds": self._seeds.bit_generator.state}
        return {**self.agent.state(), **self.episode.state(), "training": own}

    def _restore(self, state: State) -> None:
        self.agent = pm.Agent.from_state(state, self._registry)
        try:
            own = state["training"]
            for name in _REMEMBERED:
                setattr(self, name, own[name])
            self.audit, self._seeds.bit_generator.state = Audit(**own["audit"]), own["seeds"]
            self._open_stage()
            self.lost_episodes += not self.episode.restore(state)
        except KeyError as error:
            raise pm.PellmellError(f"the checkpoint lacks {error}") from None
