"""One agent's training, which can stop and carry on at any step."""

import bisect
import itertools
from collections import Counter
from collections.abc import Sequence
from time import perf_counter, thread_time

import attrs

import pellmell as pm
from pellmell_lab.runs.audit import Audit
from pellmell_lab.runs.details import FieldUse, fields_seen, pooled
from pellmell_lab.runs.journal import Journal, State
from pellmell_lab.runs.ledger import Ending, Ledger
from pellmell_lab.runs.probes import Probes
from pellmell_lab.runs.protocol import evaluation_of, stages
from pellmell_lab.runs.recorder import Recorder

_REMEMBERED = ("steps", "seconds", "lost_episodes")


def take_counts(environment: pm.Environment) -> dict[str, int]:
    """The events that a world has counted since the last call."""
    while isinstance(environment, pm.Wrapper):
        environment = environment.world
    counts, environment.counts = environment.counts, {}
    return counts


class Training:
    """Teaching stages, then the main steps. Metrics cover the last quarter of those."""

    def __init__(
        self, spec: pm.Spec, seed: int, registry: pm.Registry, state: State | None = None
    ) -> None:
        self.spec, self._registry, self._stages = spec, registry, stages(spec)
        self._ends = list(itertools.accumulate(stage.steps for stage in self._stages))
        self.total, self.evaluation = self._ends[-1], evaluation_of(spec)
        self.steps = state["training"]["steps"] if state else 0
        self.lost_episodes, self.events = 0, Counter[str]()
        self.seconds = {"agent": 0.0, "environment": 0.0}
        self.audit, self.probes, self._seeds = Audit(), Probes(), pm.generator(seed, "episodes")
        self._earlier_fields: tuple[FieldUse, ...] = ()  # seen before the agent was loaded
        self._spare: pm.Environment | None = None
        self.recorder: Recorder | None = None
        self.probing = False
        self._open_stage()
        schema = self.environment.schema
        self.ledger = Ledger(schema, self.total, self.total - max(1, spec.steps // 4))
        if state:
            self._restore(state)
        else:
            self.agent = pm.Agent(schema, spec, seed, registry=registry)
            self._start_loop(0)

    def _open_stage(self) -> None:
        self._stage = min(bisect.bisect_right(self._ends, self.steps), len(self._ends) - 1)
        self.environment = pm.make_environment(self._stages[self._stage], registry=self._registry)

    def _start_loop(self, begun: int) -> None:
        self.loop = pm.Loop(self.agent, self.environment, self._next_seed, self.spec.episode_steps)
        self.loop.policies += self.agent.streams
        self.loop.begun, self._journal = begun, Journal(self.loop)

    def _next_seed(self) -> int:
        return int(self._seeds.integers(2**30))

    def close(self) -> None:
        for environment in filter(None, (self.environment, self._spare)):
            environment.close()
        self._spare = None

    def advance(self, steps: int) -> None:
        """Take about `steps` steps; fewer at the end of a stage, or for a probe."""
        due = self.probes.due(self.total) if self.probing else self.total
        limit = due if due > self.steps else self.total
        stop = min(self.steps + steps, self._ends[self._stage], limit)
        self._take(stop, until_idle=due <= self.steps)
        self.events.update(take_counts(self.environment))
        if self.steps == self._ends[self._stage] < self.total:
            self.close()
            self._open_stage()
            self._start_loop(self.loop.begun)
        if due <= self.steps < self.total and (self.loop.idle or self._can_be_doubled()):
            self.probes.take(self.agent, self._free_world, self.evaluation, self.steps, self.total)
            take_counts(self.environment)

    def _can_be_doubled(self) -> bool:
        """A second instance of any other simulator might share its state, or its robot."""
        return not {"resumable", "copies"}.isdisjoint(self.environment.offers)

    def _free_world(self) -> pm.Environment:
        if self.loop.idle:
            return self.environment
        stage = self._stages[self._stage]
        self._spare = self._spare or pm.make_environment(stage, registry=self._registry)
        return self._spare

    def _take(self, stop: int, until_idle: bool) -> None:
        loop, recorder, note = self.loop, self.recorder, self._journal.note
        first, end = self.steps, self._ends[self._stage]
        audited = self.ledger.late if "truth" in self.environment.offers else end
        rewards, actions, endings = list[float](), list[pm.Action](), list[Ending]()
        steps, in_loop, loop.environment_seconds = first, 0.0, 0.0
        started = thread_time(), perf_counter()
        while steps < stop:
            if recorder:
                recorder.before(loop.begin())
            before, left = perf_counter(), end - steps
            moved = loop.step(left, cut=end < self.total and left <= len(loop.begin()))
            in_loop += perf_counter() - before
            note(moved)
            for episode in moved:
                rewards.append(episode.reward)
                actions.append(episode.action)
                if episode.ended:
                    endings.append(Ending(steps, episode.total, episode.outcome[2]))
                steps += 1
            if steps > audited:
                self._audit(moved)
            if recorder:
                recorder.after(moved, last=steps == end)
            if until_idle and loop.idle:
                break
        self._bill(in_loop, *started)
        self.ledger.add(first, rewards, actions, endings)
        self.steps = steps

    def _audit(self, moved: Sequence[pm.Episode]) -> None:
        if moved[0].steps == 1:
            self.audit.begin()
        assert self.agent.trace is not None
        per_object = "per-object" in self.agent.parts.attributor.offers
        self.audit.see(self.agent.trace, self.environment.truth(), per_object)

    def _bill(self, in_loop: float, cpu_before: float, before: float) -> None:
        """Reading the CPU clock at every step would cost more than some steps do."""
        share = (thread_time() - cpu_before) / (perf_counter() - before)
        self.seconds["agent"] += share * (in_loop - self.loop.environment_seconds)
        self.seconds["environment"] += share * self.loop.environment_seconds

    def metrics(self) -> dict[str, float]:
        late = self.ledger.late_reward / (self.total - self.ledger.late)
        return {"reward_per_step": late} | self.audit.metrics()

    def counts(self) -> dict[str, int]:
        counts = {"clipped": self.agent.clipped, "lost_episodes": self.lost_episodes}
        for part in self.agent.parts:
            counts |= part.counts
        return counts | self.events

    def fields(self) -> tuple[FieldUse, ...]:
        return pooled([fields_seen(self.agent), self._earlier_fields])

    def state(self) -> State:
        """The agent's own checkpoint, with more sections. Arrays are not copied."""
        own = {name: getattr(self, name) for name in _REMEMBERED}
        own |= {name: getattr(self.ledger, name) for name in Ledger.remembers}
        own |= {"audit": attrs.asdict(self.audit), "probes": attrs.asdict(self.probes)}
        own |= {"seeds": self._seeds.bit_generator.state, "episodes": self.loop.begun}
        own |= {"events": self.events, "fields": pm.unstructure(self.fields())}
        return {**self.agent.state(), **self._journal.state(), "training": own}

    def _restore(self, state: State) -> None:
        self.agent, own = pm.Agent.from_state(state, self._registry), state["training"]
        for owner, names in ((self, _REMEMBERED), (self.ledger, Ledger.remembers)):
            for name in names:
                setattr(owner, name, own[name])
        self.audit, self.probes = Audit(**own["audit"]), Probes(**own["probes"])
        self._seeds.bit_generator.state, self.events = own["seeds"], Counter(own["events"])
        self._earlier_fields = pm.structure(own["fields"], tuple[FieldUse, ...], "training.fields")
        self._start_loop(0)
        if self.steps == self.total:
            self.loop.begun = own["episodes"]
        else:
            self.lost_episodes += not self._journal.restore(state, own["episodes"])
            take_counts(self.environment)
