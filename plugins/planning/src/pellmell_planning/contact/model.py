"""The component, which ties the memory, the refits and the predictions together."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

import pellmell as pm
from pellmell_planning.contact import storage
from pellmell_planning.contact.findings import describe
from pellmell_planning.contact.fitting import Refit
from pellmell_planning.contact.layout import Layout, Seen
from pellmell_planning.contact.memory import Memory
from pellmell_planning.contact.physics import ignorance
from pellmell_planning.contact.predictor import MOST_THINGS, Predictor
from pellmell_planning.contact.tracks import (
    Robot,
    Tracks,
    continue_tracks,
    expected_places,
    new_tracks,
    no_robot,
    update_unrest,
)

_FIRST_REFIT = 16  # steps
_GROWTH = 1.1  # of the steps, from one refit to the next
_LONGEST_WAIT = 250


class _Now(NamedTuple):
    robot: Robot
    tracks: Tracks


class _Move(NamedTuple):
    """What a step is expected to have done to the objects, once its context is known."""

    start: _Now
    context: pm.Array
    robot: Robot
    ego: pm.Array
    expected: pm.Array


class Contact(pm.Model):
    """Objects keep their course, the robot's actions move the scene, and nearness has effects.

    It finds the robot and its goal in the scene, how actions move them, and for each kind of
    object the distance at which it pays or ends the episode. It needs no bounds and no units.
    """

    offers = ("expects",)
    reads_motion = False  # it takes the robot's own move out of each object's, so it keeps its own
    remembers = ("steps", "stages", "due", "hopeful")
    per_episode = ("now",)

    def setup(self) -> None:
        self.layout = Layout(self.schema)
        self.memory, self._refit = Memory(self.layout), Refit(self.layout)
        self.physics = self.draft = ignorance(self.layout)
        self.steps, self.stages, self.due, self.hopeful = 0, 0, _FIRST_REFIT, True
        nothing = self.layout.read(np.zeros((0, len(self.schema.objects))))
        self._start = _Now(no_robot(self.layout), new_tracks(nothing))
        self._install()

    def _install(self) -> None:
        self._predictor = Predictor(self.layout, self.physics, self.discount, self.hopeful)
        # What was last worked out, each with what it was worked out from.
        self._matched: tuple[pm.Scene, _Now, _Now] | None = None
        self._move: _Move | None = None

    def begin(self) -> None:
        self.now = self._start

    @property
    def horizon(self) -> int:
        return self._predictor.horizon

    @property
    def step_discount(self) -> float:
        return self._predictor.discount

    def predict(self, view: pm.View, plans: pm.Array) -> pm.Forecast:
        return self._predictor.forecast(self._predictor.situation(*self._now_in(view.scene)), plans)

    def sketch(self, view: pm.View, plan: pm.Array) -> tuple[pm.Array, pm.Array]:
        return self._predictor.sketch(self._predictor.situation(*self._now_in(view.scene)), plan)

    def expect(
        self, before: pm.Scene, action: pm.Action, after: pm.Scene
    ) -> tuple[pm.Array, pm.Array, pm.Array]:
        """The old objects that are worth following, where each should be, and its gate."""
        now = self._now_in(before, whole=False)
        move = self._move = self._moved(now, action, after.context, self.layout.read(after.objects))
        rows = self._predictor.nearest(now.robot, now.tracks.seen, 2 * MOST_THINGS)
        rows = rows[rows < len(before.objects)]
        gates = self._predictor.gates(now.tracks, rows, move.robot.action)
        return rows, move.expected[rows], gates

    def follow(self, step: pm.Step) -> None:
        now, after, move = self._now_in(step.before.scene), step.after.scene, self._move
        tracks = new_tracks(self.layout.read(after.objects))
        if move is None or move.start is not now or move.context is not after.context:
            move = self._move = self._moved(now, step.action, after.context, tracks.seen)
        continue_tracks(now.tracks, step.successor, move.ego, tracks)
        update_unrest(now.tracks, step.successor, move.expected, self.physics.gaits.error, tracks)
        self.now = _Now(move.robot, tracks)
        self._matched = after, self.now, self.now

    def learn(self, step: pm.Step, lessons: pm.Lessons) -> None:
        if self._matched is None or self._matched[0] is not step.after.scene:
            self.follow(step)
        self._remember(step)
        self.steps += 1
        if self.steps >= self.due:
            self.draft = self._refit.run(self.stages, self.draft, self.memory, self.rng)
            self.stages += 1
            if self.stages % len(self._refit) == 0:
                self.physics = self.draft
                self.due = min(int(_GROWTH * self.steps), self.steps + _LONGEST_WAIT)
                self._install()

    def _now_in(self, scene: pm.Scene, whole: bool = True) -> _Now:
        """The episode's state if it is about this scene. Otherwise the scene has no history."""
        if self._matched and self._matched[0] is scene and self._matched[1] is self.now:
            return self._matched[2]
        now, seen = self.now, self.layout.read(scene.objects)
        # A matcher's scene lacks whatever a later stage adds, so compare as much as it has.
        context, places = now.robot.readings[1, : len(scene.context)], now.tracks.seen.places
        same = np.array_equal(places[: len(seen.places)], seen.places)
        same &= len(places) == len(seen.places) or not whole
        if now is self._start or not (same and np.array_equal(context, scene.context)):
            robot = self._start.robot
            for _ in range(2):  # so that its readings a step ago are the same as now
                robot = self._predictor.robot(robot.readings[1], robot.action, scene.context, seen)
            now = _Now(robot, new_tracks(seen))
        self._matched = scene, self.now, now
        return now

    def _moved(self, now: _Now, action: pm.Action, context: pm.Array, seen: Seen) -> _Move:
        scaled = self.layout.scaled(np.asarray(action))
        robot = self._predictor.robot(now.robot.readings[1], scaled, context, seen)
        ego = self._predictor.ego(robot)
        expected = expected_places(now.tracks, self.physics.gaits.blend, ego)
        return _Move(now, context, robot, ego, expected)

    def _remember(self, step: pm.Step) -> None:
        assert self._move is not None
        (robot, old), new = self._move.start, self.now.tracks.seen
        rows = self._predictor.nearest(robot, old.seen)
        if not step.terminated:
            rows = rows[~old.seen.doubtful[rows]]
        heirs, after = step.successor[rows], self._move.expected[rows]
        found = heirs >= 0
        found[found] = ~new.doubtful[heirs[found]]
        after[found] = new.places[heirs[found]]
        readings = (*robot.readings, self.now.robot.readings[1])
        contexts = [reading[: self.layout.fields] for reading in readings]
        self.memory.add(
            (contexts, (robot.action, self.now.robot.action), step.reward, step.terminated),
            kind=old.seen.kinds[rows],
            places=np.stack([old.earlier[rows], old.seen.places[rows], after], axis=1),
            new=old.ages[rows] == 0,
            lost=~found,
            velocities=old.velocities[rows],
        )

    def findings(self) -> list[str]:
        return describe(self.schema, self.layout, self.physics)

    def for_acting(self) -> Self:
        policy = super().for_acting()
        policy.memory, policy.draft, policy.hopeful = Memory(self.layout), self.physics, False
        policy._install()
        return policy

    def state(self) -> dict[str, Any]:
        fitted = storage.flat(self.physics, "physics") | storage.flat(self.draft, "draft")
        return super().state() | fitted | self.memory.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.physics = storage.nested(self.physics, "physics", state)
        self.draft = storage.nested(self.draft, "draft", state)
        self.memory.restore(state)
        self.check()
        self._install()

    def episode_state(self) -> dict[str, Any]:
        return storage.flat(self.now, "now") | {"begun": self.now is not self._start}

    def restore_episode(self, state: Mapping[str, Any]) -> None:
        self.require(storage.alike(self._start, "now", state), "now")
        self.now = storage.nested(self._start, "now", state) if state["begun"] else self._start
        self.require(storage.sound_tracks(self.layout, self.now.tracks), "now")

    def check(self) -> None:
        for name in ("steps", "stages", "due"):
            self.require(type(getattr(self, name)) is int and getattr(self, name) >= 0, name)
        for name in ("physics", "draft"):
            self.require(storage.sound_physics(self.layout, getattr(self, name)), name)
        self.require(storage.sound_memory(self.layout, self.memory), "memory")
