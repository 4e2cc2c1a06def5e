"""Writing a loop's steps as a log."""

from collections.abc import Sequence
from typing import Any

import pellmell as pm
from pellmell_lab.data import log_format

_EPISODES_PER_SEED = 10**9  # keeps the seeds' episodes apart in one log


class Recorder:
    """`place` is the job's among those that share the log."""

    def __init__(self, schema: pm.Schema, place: int, with_header: bool) -> None:
        self._schema, self._border = schema, pm.Border(schema)
        self._first_episode = place * _EPISODES_PER_SEED
        self._lines = [log_format.header(schema)] if with_header else []
        self._scenes: dict[pm.Episode, pm.Scene] = {}
        self.size = 0  # in characters

    def before(self, episodes: Sequence[pm.Episode]) -> None:
        """An environment may write its next scenes over these, so they are copied."""
        self._scenes = {episode: self._border.plain(episode.scene) for episode in episodes}

    def after(self, moved: Sequence[pm.Episode], last: bool) -> None:
        """After the `last` step, every episode gets its final scene."""
        for episode in moved:
            outcome = episode.action, *episode.outcome[1:]
            self._write(episode, episode.steps - 1, self._scenes[episode], *outcome)
        for episode in self._scenes:
            if episode.ended or (last and episode.steps):
                self._write(episode, episode.steps, self._border.plain(episode.scene))

    def _write(self, episode: pm.Episode, *step: Any) -> None:
        lines = log_format.rows(self._schema, self._first_episode + episode.number, *step)
        self._lines.append(lines)
        self.size += len(lines)

    def take(self) -> bytes:
        """What has been written since the last call."""
        lines, self._lines, self.size = self._lines, [], 0
        return "".join(lines).encode()
