"""What all of an agent's streams share: the parts, and what they have learned."""

import threading
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from pellmell import _recall
from pellmell._assembly import Parts
from pellmell._belief import Belief
from pellmell._border import Border
from pellmell._component import Component
from pellmell._errors import PellmellError
from pellmell._guard import Guard
from pellmell._records import Lessons, Step, View
from pellmell._schema import Action, Array, Scene, Schema
from pellmell._spec import Spec

if TYPE_CHECKING:
    from pellmell._stream import Stream


class Learner:
    """Runs the stages. The parts hold one stream's episode at a time: that of `current`."""

    def __init__(self, schema: Schema, spec: Spec, parts: Parts) -> None:
        self.parts, self.border = parts, Border(schema)
        self.learning = True
        self.steps = 0
        self.clipped = 0  # values seen outside their field's bounds
        self.lock = threading.RLock()
        self.current: Stream | None = None
        names = {kind: getattr(spec, kind)["name"] for kind in spec.stages()}
        seen = parts.matcher.schema
        tracked = attrs.evolve(seen, objects=(*seen.objects, *parts.matcher.fields))
        self._sensed = Border(seen)
        self._largest_reward = spec.clip_reward
        self._annotated = bool(
            parts.parameterization.fields or parts.parameterization.context_fields
        )
        self._revising = "revises" in parts.parameterization.traits
        self.revisions = 0  # of the parameterization's encoding, since the agent was built
        self.guard = Guard(names, tracked, parts)
        self.belief = Belief(
            parts.parameterization, parts.filter, parts.fusion, self.guard, parts.support
        )
        self.episodic = [part for part in parts if part.per_episode]
        self._matcher_width, self._context_width = len(tracked.objects), len(tracked.context)
        self._unremembered: dict[str, Any] = {}  # the latest step as the matcher saw it
        # The last first, so that a planner can still ask its model about the scene before.
        self._following = _overriding(parts, "follow")[::-1]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "lock": None}  # a lock cannot be copied

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, lock=threading.RLock())

    def sense(self, frame: Array, scene: Scene) -> tuple[Scene, Array]:
        """The sorted scene of a frame's objects, and the sensor's row for each."""
        assert self.parts.sensor is not None
        objects = self.parts.sensor.see(frame, self.learning)
        try:
            return self._sensed.scene(Scene(objects, scene.context, scene.mask, scene.time))[:2]
        except PellmellError as error:
            raise self.guard.fault("sensor", str(error)) from None

    def first_view(self, scene: Scene) -> View:
        whole = self.parts.filter.schema
        context = np.append(scene.context, np.zeros(len(whole.context) - len(scene.context)))
        return self.see(Scene(np.zeros((0, len(whole.objects))), context), None, scene)[1]

    def see(self, before: Scene, action: Action | None, scene: Scene) -> tuple[Array, View]:
        """Each old object's successor, and the new scene tracked and encoded."""
        track = self._remember if self.parts.memory else self._track
        successor, scene = track(before, action, scene)
        if self._annotated:
            scene = self.parts.parameterization.annotate(before, action, successor, scene)
        return successor, self.view(scene)

    def _track(self, before: Scene, action: Action | None, scene: Scene) -> tuple[Array, Scene]:
        matcher, motion = self.parts.matcher, self.parts.motion
        match = matcher.match(
            self.as_matched(before) if motion or self._annotated else before, action, scene
        )
        match = self.guard.match(match, len(before.objects), scene)
        objects = motion.extend(before, scene, match, self.learning) if motion else match.tracked
        if objects is not None and objects is not scene.objects:
            scene = Scene(objects, scene.context, scene.mask, scene.time)
        return match.successor, scene

    def _remember(self, before: Scene, action: Action | None, scene: Scene) -> tuple[Array, Scene]:
        """Track as if there were no memory, and then let it add to the scene."""
        memory = self.parts.memory
        assert memory
        before = self._without_notes(before)
        tracked = _recall.stripped(before, memory.schema)
        paired, scene = self._track(tracked, action, scene)
        views = {"before": View(tracked, None), "after": View(scene, None)}
        self._unremembered = {**views, "successor": paired}
        successor = np.full(len(before.objects), -1)
        successor[: len(paired)] = paired
        recall = memory.recall(before, action, scene, successor)
        return self.guard.recalled(recall, successor, scene)

    def _without_notes(self, scene: Scene) -> Scene:
        """A scene as it was before the parameterization annotated it."""
        if not self._annotated:
            return scene
        plain = self.parts.parameterization.schema
        return _narrowed(scene, len(plain.objects), len(plain.context))

    def as_matched(self, scene: Scene) -> Scene:
        """A tracked scene as the matcher returned it, without the motion fields."""
        return _narrowed(scene, self._matcher_width, self._context_width)

    def view(self, scene: Scene) -> View:
        code = self.parts.parameterization.encode(scene)
        return View(scene, self.guard.code(code, len(scene.objects) + 1))

    def take(self, step: Step) -> Lessons | None:
        """Pass a step to the parts. Returns its lessons, unless the agent is frozen."""
        if (most := self._largest_reward) and abs(step.reward) > most:
            scale = most / abs(step.reward)
            step = step._replace(reward=scale * step.reward, rewards=scale * step.rewards)
        for part in self._following:
            part.follow(step)
        if not self.learning:
            return None
        parts, belief = self.parts, self.belief
        if parts.support:  # nothing is to be bootstrapped from an action that it bars
            parts.support.learn(step)
            step = step._replace(after=belief.supported(step.after))
        lessons = self.guard.lessons(parts.attributor.attribute(step, belief), step)
        parts.filter.update(step, lessons, belief)
        if parts.memory:
            parts.matcher.learn(step._replace(**self._unremembered))
            parts.memory.learn(step)
        else:
            parts.matcher.learn(step)
        if parts.model:
            parts.model.learn(step, lessons)
        parts.fusion.learn(step, lessons)
        parts.explorer.learn(step)
        if self._revising and parts.parameterization.revise(step):
            parts.filter.relearn()
            self.revisions += 1
        self.steps += 1
        return lessons


def _narrowed(scene: Scene, columns: int, context: int) -> Scene:
    """A scene without the fields that later stages have appended."""
    return Scene(scene.objects[:, :columns].copy(), scene.context[:context], scene.mask, scene.time)


def _overriding(parts: Parts, method: str) -> list[Component]:
    return [part for part in parts if getattr(type(part), method) is not getattr(Component, method)]
