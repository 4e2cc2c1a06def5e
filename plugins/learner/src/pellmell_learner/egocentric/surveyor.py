"""Watches the steps, and now and then reviews the frame in which scenes are seen."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

import pellmell as pm
from pellmell.jit import plain
from pellmell_learner.egocentric import obedience, scales, verdict
from pellmell_learner.egocentric.columns import ABSENT, KIND_SLOTS, Columns, attribute_columns
from pellmell_learner.egocentric.frame import NEVER, NO_KNEE, SCALE, Frame
from pellmell_learner.egocentric.verdict import Viewpoint

# A good policy makes a ball look obedient, so after the first steps only exploring ones count.
_NAIVE_STEPS, _WATCHED_STEPS = 1_000, 30_000
_FIRST_REVIEW, _REVIEW_GROWTH = 4, 1.5
_SETTLED = 8_000
# Up to so many steps, the factor by which a scale may be off. Learning again costs more later on.
_TOLERANCES = ((1_500, 1.3), (10_000, 1.7), (np.inf, 3.0))


class Surveyor:
    def __init__(
        self, schema: pm.Schema, at: Columns, declared: str, agent_kind: int | None
    ) -> None:
        self._schema, self._at = schema, at
        self.evidence = obedience.Evidence.blank(at.axes)
        self.sample = scales.Sample(len(schema.objects), len(schema.context))
        self.steps, self.review_at = 0, _FIRST_REVIEW
        self.viewpoint: Viewpoint = "relative" if declared == "relative" else "none"
        self._declared = declared != "auto" or agent_kind is not None
        self._own_place = np.array(schema.origins()[: at.axes], np.int64)
        self.frame = Frame(
            axes=_unit_scales([ABSENT] * at.axes),
            attributes=_unit_scales(attribute_columns(schema)),
            context=_unit_scales(list(range(len(schema.context)))),
            selves=np.zeros(0),
        )
        if agent_kind is not None:
            self._declare(agent_kind, declared)

    def _declare(self, kind: int, declared: str) -> None:
        at = self._at
        if declared != "auto":
            raise pm.PellmellError("parameterization: give agent_kind or viewpoint, not both")
        field = self._schema.objects[at.kind] if at.kind != ABSENT else None
        if not (at.axes and field and field.low <= kind <= field.high):
            raise pm.MisfitError(
                f"agent_kind is {kind}, but no object with a position has that kind"
            )
        selves = np.where(np.arange(KIND_SLOTS) == kind % KIND_SLOTS, 0.0, NEVER)
        self.viewpoint, self.frame = "object", self.frame._replace(selves=selves)

    def see(self, step: pm.Step, levels: pm.Array, rng: np.random.Generator) -> bool:
        """`levels` are those of the action's factors. True if the frame has changed."""
        if (slot := self.sample.slot(self.steps)) is not None:
            self.sample.put(slot, step.after.scene, rng)
        self.steps += 1
        if (
            self.steps < (_NAIVE_STEPS if step.greedy else _WATCHED_STEPS)
            and self._at.move != ABSENT
        ):
            obedience.learn(
                plain(self.evidence),
                plain(self._at),
                plain(self.frame),
                (step.before.scene.objects, step.before.scene.context),
                step.after.scene.objects,
                step.successor,
                levels,
            )
        return self.steps >= self.review_at and self._review()

    def _review(self) -> bool:
        self.review_at, frame = int(_REVIEW_GROWTH * self.steps), self.frame
        still_scrolls = self.viewpoint == "scrolling" and not verdict.is_alone(self.evidence)
        if not (self._declared or still_scrolls):
            self.viewpoint = verdict.viewpoint(self.evidence)
            if self.viewpoint == "object" and self._context_places_it():
                self.viewpoint = "relative"
            selves = np.zeros(0)
            if self.viewpoint == "object":
                selves = verdict.selves(self.evidence, frame.selves, self.steps > _SETTLED)
                if self.steps < _NAIVE_STEPS or not np.array_equal(selves, frame.selves):
                    self.evidence.reach.fill(0)
                elif verdict.scrolls(self.evidence):
                    self.viewpoint, selves = "scrolling", np.zeros(0)
            frame = frame._replace(selves=selves)
        relative = self.viewpoint == "relative"
        frame = scales.measured(frame, self.sample, self.steps, self._schema, self._at, relative)
        # If no object moves with the agent, a position in the context is to be taken off theirs.
        absolute = self.viewpoint == "none" and self._at.move != ABSENT and not self._declared
        frame.axes["column"] = self._own_place if absolute else ABSENT
        tolerance = next(factor for steps, factor in _TOLERANCES if self.steps < steps)
        if changed := scales.differ(self.frame, frame, tolerance):
            self.frame = frame
        return changed

    def _context_places_it(self) -> bool:
        """Whether the context gives the agent's position. It is then none of the objects."""
        return bool((self._own_place != ABSENT).any())

    def findings(self) -> list[str]:
        at, frame, fields = self._at, self.frame, self._schema.objects
        if not at.axes:
            return []
        if self.viewpoint == "object":
            where = f"The agent is one of the objects{self._kinds()}."
        elif self.viewpoint == "relative":
            where = "Positions are relative to the agent."
        elif self.viewpoint == "scrolling":
            where = "The view moves with the agent, so positions are used as they are."
        elif (frame.axes["column"] != ABSENT).any():
            where = "Positions are absolute, and the context gives the agent's own."
        else:
            where = "No object is the agent."
        units = zip(frame.axes["unit"], at.positions, strict=False)
        steps = " and ".join(f"{unit:.3g} along {fields[column].name}" for unit, column in units)
        return [f"{where} A typical step is {steps}."]

    def _kinds(self) -> str:
        if self._at.kind == ABSENT:
            return ""
        field, seen = self._schema.objects[self._at.kind], self.sample.rows()[:, self._at.kind]
        slots = np.flatnonzero(self.frame.selves > NEVER)
        by_slot = {int(kind) % KIND_SLOTS: int(kind) for kind in seen}
        kinds = [by_slot.get(slot, slot) for slot in slots.tolist()]
        labels = dict(enumerate(field.labels, int(field.low))) if field.labels else {}
        return f", with {field.name} {' or '.join(str(labels.get(kind, kind)) for kind in kinds)}"

    def state(self) -> dict[str, Any]:
        tables = {
            "evidence": self.evidence._asdict(),
            "frame": self.frame._asdict(),
            "sample": vars(self.sample),
        }
        flat = {f"{name}_{key}": table[key] for name, table in tables.items() for key in table}
        return flat | {
            "steps": self.steps,
            "review_at": self.review_at,
            "viewpoint": self.viewpoint,
        }

    def restore(self, state: Mapping[str, Any]) -> bool:
        """False if the state is impossible. Its arrays' types and shapes have been checked."""
        frame = Frame(*(state[f"frame_{name}"].copy() for name in Frame._fields))
        every = np.concatenate([frame.axes, frame.attributes, frame.context])
        possible = bool(
            len(frame.selves) in (0, KIND_SLOTS)
            and len(frame.axes) == self._at.axes
            and np.isin(frame.axes["column"], [ABSENT, *self._own_place]).all()
            and np.array_equal(frame.attributes["column"], self.frame.attributes["column"])
            and np.array_equal(frame.context["column"], self.frame.context["column"])
            and np.isfinite(every["centre"] + every["unit"] + every["knee"]).all()
            and ((every["unit"] > 0) & (every["knee"] > 0)).all()
            and state["evidence_moves"].shape == self.evidence.moves.shape
            and (state["evidence_moves"] >= 0).all()
            and np.isin(state["sample_sizes"], range(self.sample.objects.shape[1] + 1)).all()
            and all(
                type(state[name]) is int and state[name] >= 0 for name in ("steps", "review_at")
            )
            and state["viewpoint"] in get_args(Viewpoint)
        )
        if possible:
            saved = (state[f"evidence_{name}"].copy() for name in obedience.Evidence._fields)
            self.frame, self.evidence = frame, obedience.Evidence(*saved)
            vars(self.sample).update(
                {key: state[f"sample_{key}"].copy() for key in vars(self.sample)}
            )
            vars(self).update({name: state[name] for name in ("steps", "review_at", "viewpoint")})
        return possible


def _unit_scales(columns: list[int]) -> pm.Array:
    return np.array([(column, 0.0, 1.0, NO_KNEE) for column in columns], SCALE)
