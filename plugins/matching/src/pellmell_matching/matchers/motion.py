"""The tracker as a matcher, which also knows the agent's actions and its own moves."""

import math

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

import pellmell as pm
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking import records, routes
from pellmell_matching.tracking.carrying import LONGEST, carry
from pellmell_matching.tracking.learning import learn
from pellmell_matching.tracking.step import advance

_LARGEST = 1e15  # the core's limit on a value
_DECLARED = 50.0  # the votes that a context position's declared role is worth


class Motion(pm.Matcher):
    """Follow each object with a Kalman filter, and pair the predictions with what is seen.

    It is the code of `pellmell_matching.Tracker`. For each kind it learns how objects move and
    how often they are missed or false, and also how each action shifts and turns them. So it
    needs no bounds, and one setting serves a scene that moves with the agent and targets that
    move freely. It follows the first three position fields. Up to four other fields help to tell
    objects apart. Context fields with the role "position" give the agent's own move.

    Once missed objects are seen to come back, it carries them forward. Where positions are whole
    numbers, it learns the routes that they take meanwhile. Once new objects are seen seldom to
    last, it doubts each until its second sighting.
    """

    @pm.options
    class Options:
        gate: float | None = pm.option(
            None,
            "The farthest from its prediction that an object is found, in the position fields' "
            "units. A new one is also sought this far from where it was. Unset: each track's own "
            "uncertainty decides.",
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
        size: tuple[str, ...] = pm.option(
            (), "If positions are the centres of boxes, the fields of their width and height."
        )
        confidence: str | None = pm.option(None, "The field of the detector's confidence, 0 to 1.")

    options: Options
    offers = ("keeps-kinds", "gated", "recovers-shift", "own-gates")
    remembers = ("habits", "drifts", "relative", "misses_evident", "routes")
    per_episode = ("tracks", "frame")
    vouches = True

    def setup(self) -> None:
        schema = self.schema
        self._settings = _settings(schema, self.options)
        self._origins = np.array([*schema.origins(), *[-1] * AXES][:AXES])
        self._anchored = bool(self._origins.max() >= 0)
        axes = [field for field in schema.objects if field.role == "position"]
        self._blind, self._on_grid = not axes, all(field.integer for field in axes)
        low, high = pm.bounds(schema.action_fields[: records.CUES - 1])
        self._action_middle, self._action_reach = (low + high) / 2, (high - low) / 2 + (high == low)
        spans = [field.span + 1 for field in schema.objects if field.role == "kind"]
        kinds = int(min(max(spans, default=1), records.KINDS))
        self.habits = records.first_habits(kinds)
        self.drifts = np.zeros((schema.action_count or 1, 1 + len(low), kinds), records.DRIFT)
        self.relative = np.full(AXES, _DECLARED)
        self.misses_evident, self.routes = False, np.zeros(0, routes.ROUTE)

    def begin(self) -> None:
        self.tracks, self.frame = np.zeros(0, records.TRACK), records.first_frame()

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        if self._blind:
            return pm.Match(np.full(len(before.objects), -1))
        if action is None:
            self.begin()
        old, new, frame = before.objects, after.objects, self.frame
        if new.shape[1] != len(self.schema.objects):  # the compiled code checks no index
            raise pm.PellmellError(f"motion: an object has {len(self.schema.objects)} columns")
        self._describe(action, after)
        self.tracks = tracks = records.with_room(self.tracks, frame, len(new))
        settings, habits, drifts = self._settings, self.habits, self._drifts_of(action)
        successor, identities, doubted = advance(
            tracks, frame, new, settings, habits, drifts, self.relative
        )
        if old.shape != (len(successor), new.shape[1]):
            raise pm.PellmellError("motion: `before` must be the `tracked` of the previous match")
        tracked = doubt = None
        if self.misses_evident or self.options.carry:
            if len(self.routes) and isinstance(action, int):
                frame["action"] = action
            tracked = carry(tracks, frame, settings, habits, self.routes, (old, new), successor)
        if doubted and self.options.confirm:
            doubt = np.zeros(len(new if tracked is None else tracked), bool)
            doubt[: len(new)] = identities < 0
        return pm.Match(successor, tracked, doubt)

    def learn(self, step: pm.Step) -> None:
        tracks, frame, drifts = self.tracks, self.frame, self._drifts_of(step.action)
        if len(self.routes):
            routes.learn(tracks, frame, self.routes)
        evident = learn(tracks, frame, self._settings, self.habits, drifts, self.relative)
        if evident and self.options.carry != 0:
            self.misses_evident = True
            if self._on_grid and not len(self.routes):
                self.routes = np.zeros(routes.SLOTS, routes.ROUTE)

    def _drifts_of(self, action: pm.Action | None) -> records.Drifts:
        drifts: pm.Array = self.drifts[action if isinstance(action, int) else 0]
        return drifts

    def _describe(self, action: pm.Action | None, scene: pm.Scene) -> None:
        """Tell the frame what is known of this step, besides the objects."""
        if scene.time is not None:
            self.frame["time"] = scene.time
        if self._anchored:
            self.frame["origin"] = scene.context.take(self._origins)
        if isinstance(action, np.ndarray) and (fields := len(self._action_middle)):
            cues = (action[:fields] - self._action_middle) / self._action_reach
            self.frame["cues"][0, 1 : 1 + fields] = cues

    def check(self) -> None:
        for name in ("habits", "drifts", "routes", "tracks", "frame"):
            numbers = structured_to_unstructured(getattr(self, name), float)
            self.require(np.isfinite(numbers).all(), name)
        self.require(self.habits["entered"].min() >= 0, "habits")
        self.require(len(self.routes) in (0, routes.SLOTS), "routes")
        self.require(self.frame.shape == (1,), "frame")
        [frame] = self.frame
        self.require(0 <= frame["tracks"] <= len(self.tracks), "frame")
        self.require(0 <= frame["rows"] <= frame["tracks"], "frame")
        tracks = self.tracks[: frame["tracks"]]
        self.require(np.isin(tracks["habits"], range(len(self.habits))).all(), "tracks")
        shown = np.sort(tracks["row"][tracks["row"] >= 0])
        self.require(np.array_equal(shown, np.arange(frame["rows"])), "tracks")
        self.require((tracks["missed"] >= 0).all() and (tracks["sightings"] > 0).all(), "tracks")


def _settings(schema: pm.Schema, options: Motion.Options) -> records.OneSettings:
    positions = schema.columns("position").tolist()
    axes = [schema.objects[column] for column in positions[:AXES]]
    sizes = [_column(schema, "size", name) for name in options.size]
    if sizes and not len(sizes) == len(positions) == 2:
        raise pm.PellmellError("matcher.size needs two fields, and the objects two positions")
    confidence = _column(schema, "confidence", options.confidence) if options.confidence else -1
    attributes = [column for column in schema.columns("attribute") if column != confidence]
    return records.settings_for(
        positions=positions[:AXES],
        looks=[*positions[AXES:], *attributes][: records.LOOKS],
        sizes=sizes,
        kind=schema.columns("kind").max(initial=-1),
        confidence=confidence,
        whole=[field.integer for field in axes],
        low=[max(field.low, -_LARGEST) for field in axes],
        high=[min(field.high, _LARGEST) for field in axes],
        anchored=[column >= 0 for column in schema.origins()[:AXES]],
        gate=options.gate or math.inf,
        carry=-1 if options.carry is None else options.carry,
        patience=max(options.carry or 0, LONGEST),
    )


def _column(schema: pm.Schema, option: str, name: str) -> int:
    names = [field.name for field in schema.objects]
    if name not in names:
        raise pm.PellmellError(
            f"matcher.{option}: there is no field {name!r}. {pm.suggest(name, names)}"
        )
    return names.index(name)
