"""A tracker that learns how things move, and how far to trust the detector."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

import pellmell as pm
from pellmell_matching import pixels
from pellmell_matching.geometry import gate_radii, kind_column, units
from pellmell_matching.tracker import model, routes
from pellmell_matching.tracker.learning import learn
from pellmell_matching.tracker.tracking import track

_MAX_CLASSES = 1024


class Motion(pm.Matcher):
    """Predict each object's move, then pair the predictions with what is seen.

    move = drift[class, action] + momentum[kind] * its own last move - the agent's own move

    All three terms are learned, so one setting serves a scene that shifts with the action and
    targets that move freely. A class is a kind with its integer attributes. The agent's move is
    read from context fields with role "position". It adds each object's `heading` (its last
    move, net of the agent's) and how long it has been `still` (-1 if it is new).

    It also watches the detector, kind by kind. Where lost objects come straight back it carries
    them forward, on a grid along routes learned from those it sees; where new objects rarely last
    it marks them with `doubt`; and where continuous positions jitter it smooths them. Each waits
    for evidence of its fault, though objects that flit in and out of view look missed. An integer
    position with more than 24 values counts as cells until objects are seen to outrun that gate,
    and from then on as pixels, which are continuous.
    """

    @pm.options
    class Options:
        gate: float | None = pm.option(
            None,
            "The farthest from its prediction that an object is found, in the position fields' "
            "units. A new one is also sought this far from where it was. Unset: 2.9 cells, or a "
            "quarter of the range for pixels and continuous fields; less in a crowd.",
            at_least=1e-12,
            examples=(0.5, 2.0),
        )
        carry: int | None = pm.option(
            None,
            "Frames to carry a missed object forward. Unset: 3 once misses are evident, else 0.",
            at_least=0,
            at_most=100,
            examples=(0, 2),
        )
        confirm: bool = pm.option(True, "Doubt new objects once false ones are evident.")
        smooth: bool = pm.option(True, "Smooth continuous positions once jitter is evident.")

    options: Options
    offers = ("keeps-kinds", "gated", "recovers-shift")
    remembers = ("drift", "habits", "ego", "lost", "routes", "box", "outrun")
    needs = ("schema:bounds",)
    per_episode = ("tracks", "earlier")

    def begin(self) -> None:
        self.tracks = self.earlier = np.zeros((0, self._width))

    def setup(self) -> None:
        schema, options = self.schema, self.options
        self._columns = schema.columns("position")
        self._positions = axes = [schema.objects[column] for column in self._columns]
        self._fastest = [
            max(1, math.floor(radius)) if field.integer else min(radius, field.span)
            for field, radius in zip(axes, gate_radii(schema, options.gate), strict=True)
        ]
        self._wide = np.array([f.integer and f.levels > pixels.WIDE for f in axes], dtype=bool)
        self._discrete, self._width = (
            schema.action_count > 0,
            len(schema.objects) + len(self._notes),
        )
        classes, kinds = self._classes()
        self._class_fields = np.array(classes, dtype=np.int64).reshape(len(classes), 3)
        anchors = [index for index, field in enumerate(schema.context) if field.role == "position"]
        shape = (
            math.prod(levels for *_, levels in classes),
            schema.action_count + 1,
            len(axes) + 1,
        )
        pm.check_memory("the motion model", math.prod(shape), "declare fewer position fields")
        self.drift = np.zeros(shape)  # the last column counts pairs; the last action is "any"
        self.habits = np.tile(model.FIRST_HABITS, (kinds, 1))
        self.ego = np.zeros((len(schema.context), len(axes) + 1))
        # A first guess, worth a few steps: a range twice the agent's own is relative to it.
        # Evidence alone can mislead, since a row of bricks looks the same one cell along.
        self.ego[anchors, -1] = 5.0
        for axis, (anchor, field) in enumerate(zip(anchors, self._positions, strict=False)):
            if field.low < 0 and field.span > 1.5 * schema.context[anchor].span:
                self.ego[anchor, axis] = -5.0
        self.lost, self._lost = np.zeros((0, len(axes) + 1)), np.zeros((16, len(axes) + 1))
        self.routes = np.zeros((0, len(axes) + 1, routes.OUTCOMES), np.float32)
        low, high = pm.bounds(axes)
        self.box = np.array([high[self._wide], low[self._wide]])  # grows round the objects seen
        self.outrun = 0.0
        self._lay_out()

    def _classes(self) -> tuple[list[tuple[int, int, int]], int]:
        """The (column, low, levels) of the fields that make a class, and the number of kinds."""
        classes: list[tuple[int, int, int]] = []
        for column in (*self.schema.columns("kind"), *self.schema.columns("attribute")):
            field, room = self.schema.objects[column], _MAX_CLASSES
            room //= math.prod(levels for *_, levels in classes)
            if field.role == "kind" or (field.integer and field.levels <= room):
                classes.append((column, int(field.low), min(field.levels, room)))
        return classes, classes[0][2] if kind_column(self.schema) >= 0 else 1

    @property
    def _notes(self) -> Sequence[pm.Field]:
        if not self._positions:
            return ()
        headings, notes = [], []
        for field, most in zip(self._positions, self._fastest, strict=True):
            headings.append(pm.Field(f"{field.name}.heading", -most, most, "motion", field.integer))
        for note in ("velocity", "surprise"):
            notes += [
                pm.Field(f"{field.name}.{note}", -field.span - 1, field.span + 1, "memory")
                for field in self._positions
            ]
        return (
            *headings,
            *notes,
            pm.Field("track.still", -1, model.LONGEST_STILL, "motion", integer=True),
            pm.Field("track.age", 0, model.OLDEST, "memory", integer=True),
            pm.Field("track.missed", 0, 100, "memory", integer=True),
            pm.Field("track.doubt", 0, 1, "doubt", integer=True),
        )

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        old, old_context, new, new_context = (
            self.tracks,
            before.context,
            after.objects,
            after.context,
        )
        if not self._positions:
            return pm.Match(np.full(len(before.objects), -1))
        if old.shape != (len(before.objects), self._width):  # the loops check no index
            raise pm.PellmellError("motion: `before` must be the `tracked` of the previous match")
        most = len(old) + len(new)
        if most > self._room:
            self._make_room(2 * most)
        successor, tracked = np.empty(len(old), np.int64), np.empty((most, old.shape[1]))
        first = action is None
        number = cast(int, action) if self._discrete and not first else -1
        rows = track(
            old, old_context, new, new_context, number,
            first, *self._arrays, successor, tracked,
        )  # fmt: skip
        self.earlier, self.tracks = old, tracked[:rows]
        return pm.Match(successor, tracked[:rows, : new.shape[1]].copy(), tracked[:rows, -1] > 0)

    def learn(self, step: pm.Step) -> None:
        if not self._positions:
            return
        old, new = self.earlier, self.tracks
        old_context, new_context = step.before.scene.context, step.after.scene.context
        if len(old) + len(new) > self._room:
            self._make_room(len(old) + len(new))
        losses, fleeting = learn(
            old, old_context, new, new_context, int(step.action) if self._discrete else -1,
            *self._arrays, step.successor, self.lost[:0] if step.first else self.lost, self._lost,
        )  # fmt: skip
        if losses or len(self.lost):
            self.lost = self._lost[:losses].copy()
            if self._grid and not len(self.routes):
                self._watch_for_misses()
        if fleeting and self._undecided and len(new):
            self._watch_for_pixels(old, new, step.successor)

    def _watch_for_misses(self) -> None:
        if max(self.habits[:, model.RETURNS].tolist()) > model.OFTEN_BACK:
            self.routes = np.zeros((routes.SLOTS, *self.routes.shape[1:]), np.float32)
            self._make_room(self._room)

    def _watch_for_pixels(self, old: pm.Array, new: pm.Array, successor: pm.Array) -> None:
        lost = (successor < 0) & (old[:, model.AGE] == 0)
        columns, kind = self._columns[self._wide], kind_column(self.schema)
        lost, born = (
            np.column_stack([rows[:, kind] * (kind >= 0), rows[:, columns]])
            for rows in (old[lost], new[new[:, model.AGE] == 0])
        )
        self.box[0] = np.minimum(self.box[0], new[:, columns].min(axis=0))
        self.box[1] = np.maximum(self.box[1], new[:, columns].max(axis=0))
        self.outrun = pixels.near_misses(self.outrun, lost, born, self.box[1] - self.box[0])
        if self.outrun > pixels.EVIDENT:
            self.habits[:], self.routes = model.FIRST_HABITS, self.routes[:0].copy()
            self._lay_out()

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        if len(self.routes) not in (0, routes.SLOTS):
            raise pm.PellmellError("matcher.routes has the wrong shape")
        self._lay_out()

    def _lay_out(self) -> None:
        """Describe the options and the axes to the compiled loops."""
        options, fields = self.options, self._positions
        in_pixels = self._wide & (self.outrun > pixels.EVIDENT)
        cells = np.array([field.integer for field in fields], dtype=bool) & ~in_pixels
        self._grid = bool(cells.all())
        self._undecided = options.gate is None and self._wide.any() and not in_pixels.any()
        carry = -1 if options.carry is None else options.carry
        settings = (
            kind_column(self.schema), carry, options.confirm, options.smooth, not options.gate,
            self._grid,
        )  # fmt: skip
        axes = np.column_stack([
            self._columns, *pm.bounds(fields), [field.integer for field in fields], cells,
            gate_radii(self.schema, options.gate, in_pixels), units(self.schema, in_pixels),
            self._fastest,
        ])  # fmt: skip
        self._layout = np.array(settings, dtype=np.int64), axes.astype(float), self._class_fields
        self._make_room(0)

    def _make_room(self, objects: int) -> None:
        """Gather what the compiled loops take, with scratch arrays for so many objects."""
        self._room, axes = objects, len(self._positions)
        points, integers = (
            np.empty((3, objects + 8, axes)),
            np.empty(10 * objects + axes + 16, np.int64),
        )
        weights = self.routes if len(self.routes) else None
        self._arrays = (
            *self._layout, self.drift, self.habits, self.ego, weights, points, integers,
        )  # fmt: skip
