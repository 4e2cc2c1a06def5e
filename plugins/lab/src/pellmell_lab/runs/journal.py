"""Putting an environment back as it was, even one that cannot save its own state."""

import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import pellmell as pm

State = Mapping[str, Mapping[str, Any]]


@attrs.frozen
class _Script:
    """A policy that repeats a journal's actions, for every stream."""

    actions: Iterator[pm.Action]

    def stream(self) -> "_Script":
        return self

    def begin(self, scene: pm.Scene) -> None: ...
    def observe(self, *outcome: object) -> None: ...

    def act(self) -> pm.Action:
        return next(self.actions, 0)


class Journal:
    """A loop's actions since its latest reset. With that reset's seed, they decide everything."""

    def __init__(self, loop: pm.Loop) -> None:
        self.loop, self._border = loop, pm.Border(loop.environment.schema)
        self._resumable = "resumable" in loop.environment.offers
        self._width = len(loop.environment.schema.action_fields)  # 0 if actions are discrete
        self._actions = array("d")  # their numbers, one after another

    def note(self, moved: Sequence[pm.Episode]) -> None:
        """Call it after each step of the loop."""
        if not self._resumable:
            if self.loop.rounds == 1:
                del self._actions[:]
            for episode in moved:
                action: Any = episode.action
                self._actions.extend(action.tolist() if self._width else (action,))

    def state(self) -> State:
        loop = self.loop
        own: dict[str, Any] = {"live": not loop.idle, "seed": loop.seed, "steps": loop.rounds}
        if self._resumable and not loop.idle:
            [episode] = loop.live
            scene = self._border.plain(episode.scene)
            own |= {"reward": episode.total, "objects": scene.objects, "context": scene.context}
        elif not loop.idle:
            numbers = np.array(self._actions)
            actions = numbers.reshape(-1, self._width) if self._width else numbers.astype(int)
            own |= {"actions": actions, "mark": self._mark()}
        return {"episode": own, "environment": loop.environment.state() if self._resumable else {}}

    def restore(self, state: State, begun: int) -> bool:
        """False if the episodes were lost, so that new ones must begin."""
        own, loop = state["episode"], self.loop
        found = not own["live"] or (self._take_up(state) if self._resumable else self._replay(own))
        if not found:
            loop.live, loop.opening = [], {}
        for episode in loop.live:
            episode.number += begun - loop.begun
        loop.begun = begun
        return found

    def _take_up(self, state: State) -> bool:
        own, loop = state["episode"], self.loop
        loop.environment.restore(state["environment"])
        scene = pm.Scene(own["objects"], own["context"], state["stream0"]["mask"])
        loop.live = [pm.Episode(0, 0, 0, scene, own["steps"], own["reward"])]
        loop.seed, loop.rounds, loop.begun = own["seed"], own["steps"], 1
        return True

    def _replay(self, own: Mapping[str, Any]) -> bool:
        loop, actions = self.loop, own["actions"]
        script = _Script(iter(actions.tolist() if actions.ndim == 1 else actions))
        policies, next_seed = loop.policies, loop.next_seed
        loop.policies, loop.next_seed = [script], lambda: own["seed"]
        while len(self._actions) < actions.size and not (loop.rounds and loop.idle):
            self.note(loop.step())
        loop.policies, loop.next_seed = policies, next_seed
        return bool((loop.rounds, self._mark()) == (own["steps"], own["mark"]))

    def _mark(self) -> int:
        """A checksum of the scenes that the loop stands at."""
        mark = 0
        for scene in (*(episode.scene for episode in self.loop.live), *self.loop.opening.values()):
            plain = self._border.plain(scene)
            frame = b"" if scene.frame is None else np.asarray(scene.frame).tobytes()
            mark = zlib.crc32(plain.objects.tobytes() + plain.context.tobytes() + frame, mark)
        return mark
