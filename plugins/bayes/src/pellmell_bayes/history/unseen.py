"""Following objects after they have left the view."""

import numpy as np

import pellmell as pm
from pellmell.jit import plain
from pellmell_bayes.history import drift, sight
from pellmell_bayes.history.drift import Drift, Push, Sightings
from pellmell_bayes.history.sight import Grid, Sight
from pellmell_bayes.history.tracks import AXES, TRACK, Tracks, find_again, sureness

_FORGOTTEN = 0.2  # the sureness below which an object is dropped


class Unseen:
    """Predicts each object's place, and weighs the chance that one which is missed still exists."""

    def __init__(self, schema: pm.Schema, most: int) -> None:
        self._most, self._positions = most, schema.columns("position")[:AXES]
        fields = [schema.objects[column] for column in self._positions]
        self._axes, (self._low, self._high) = len(fields), pm.bounds(fields)
        self._whole = np.array([field.integer for field in fields] + [True] * AXES)[:AXES]
        self._kinds, self._motion = schema.columns("kind").tolist(), pm.MotionColumns.of(schema)
        own = [column for column, field in enumerate(schema.context) if field.role == "position"]
        self._own = np.array(own[: self._axes], np.int64)
        self.drift = Drift.blank(schema.action_count or 1, 1 + len(schema.action_fields))
        self.sight = Sight.blank(self._axes)
        self.grid = Grid.of(self.sight, self._whole)

    def own_place(self, scene: pm.Scene) -> pm.Array:
        place = np.zeros(AXES)
        place[: len(self._own)] = scene.context.take(self._own)
        return place

    def sighted(self, scene: pm.Scene) -> Tracks:
        """Fresh tracks for a scene's objects. One that the matcher carries is not in sight."""
        objects, tracks = scene.objects, np.zeros(len(scene.objects), TRACK)
        tracks["place"][:, : self._axes], tracks["exists"] = objects.take(self._positions, 1), 1.0
        tracks["seen"] = objects[:, self._motion.missed] == 0 if self._motion else True
        for column in self._kinds:
            tracks["kind"] = objects[:, column]
        return tracks

    def follow(self, push: Push, sightings: Sightings) -> Tracks:
        """The old tracks, moved on. Those that are found again get their successors."""
        expected = drift.moved_on(plain(self.drift), plain(push), plain(sightings))
        find_again(expected, sightings.new, sightings.successor, self.grid.cell)
        drift.pass_on_velocities(plain(self.drift), plain(push), plain(sightings))
        return expected

    def keep(
        self, expected: Tracks, sightings: Sightings, before: pm.Array, own: pm.Array
    ) -> tuple[Tracks, pm.Recall]:
        """All the new tracks, and the missed objects that are still believed in."""
        successor, rows = sightings.successor.copy(), np.flatnonzero(sightings.successor < 0)
        missed = expected.take(rows)
        sight.weigh_misses(plain(self.sight), plain(self.grid), missed, own)
        places = np.where(self._whole, np.rint(missed["place"]), missed["place"])[:, : self._axes]
        sure = sureness(missed) * ((places >= self._low) & (places <= self._high)).all(axis=1)
        kept = np.flatnonzero(sure >= _FORGOTTEN)
        if len(kept) > self._most:
            kept = (-sure).argsort(kind="stable")[: self._most]
        rows, seen = rows.take(kept), len(sightings.new)
        successor[rows] = np.arange(seen, seen + len(kept))
        tracks = np.empty(seen + len(kept), TRACK)
        tracks[:seen], tracks[seen:] = sightings.new, missed.take(kept)
        objects = self._moved(before.take(rows, 0), places.take(kept, 0))
        return tracks, pm.Recall(None, objects, sureness(tracks)[:, None], successor)

    def learn(self, push: Push, sightings: Sightings, expected: Tracks, own: pm.Array) -> None:
        if sight.widen(plain(self.sight), sightings.new, own):
            old, self.grid = self.grid, Grid.of(self.sight, self._whole)
            if old.absolute != self.grid.absolute or (old.cell != self.grid.cell).any():
                self.sight.sightings[:] = self.sight.trials[:] = 0
        seen = np.append(sightings.new["seen"], False).take(sightings.successor)
        sight.count(plain(self.sight), plain(self.grid), expected, seen, own)
        if drift.learn(plain(self.drift), plain(push), plain(sightings), self.grid.cell):
            self.drift.solve(push.table)

    def restored(self) -> None:
        self.grid = Grid.of(self.sight, self._whole)

    def _moved(self, objects: pm.Array, places: pm.Array) -> pm.Array:
        if motion := self._motion:
            moves = places - objects.take(self._positions, 1)
            objects[:, motion.move : motion.move + self._axes] = moves
            objects[:, motion.missed] += 1
        objects[:, self._positions] = places
        return objects
