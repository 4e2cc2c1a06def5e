"""What every kind of component shares: options, declared traits, a generator and state."""

import copy
import math
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from pellmell import jit
from pellmell._errors import PellmellError
from pellmell._options import options as options_class
from pellmell._options import structure
from pellmell._records import Step
from pellmell._schema import Array, Schema

if TYPE_CHECKING:
    from pellmell._contracts import Model, Parameterization


def generator(seed: int, stream: str) -> np.random.Generator:
    """A generator keyed by a run's seed and a name, so that no two uses affect each other."""
    if not isinstance(seed, Integral) or seed < 0:
        raise PellmellError(f"seed must be a whole number from 0, not {seed!r}")
    return np.random.default_rng([int(seed), *stream.encode()])


@options_class
class NoOptions:
    pass


class Component:
    """A part that a spec can name.

    A subclass may set:

    - `Options`: a nested class made with `@pellmell.options`; its instance is `self.options`.
    - `offers`: traits that other parts can ask for, and that the conformance kit checks.
    - `needs`: traits of others, each as "kind:trait" or "schema:trait".
    - `remembers`: the attributes that hold what it has learned, each an array or JSON data. All
      streams share them, and they stop changing when the agent is frozen. An array keeps its
      dtype and its shape, except that one which starts empty may grow.
    - `per_episode`: the attributes that `begin` sets. Each stream has its own, and they go on
      changing when the agent is frozen.

    `offers` and `needs` may be properties that depend on the options or the schema.
    """

    kind: ClassVar[str]
    Options: ClassVar[type[Any]] = NoOptions
    remembers: ClassVar[tuple[str, ...]] = ()
    per_episode: ClassVar[tuple[str, ...]] = ()
    reads_motion: ClassVar[bool] = False  # it wants the fields that tell how each object moves
    vouches: ClassVar[bool] = False  # its answers skip the core's checks; subclasses' never do

    options: object  # to have it type-checked, a subclass writes `options: Options`
    schema: Schema
    parameterization: "Parameterization"  # given to the parts that are set up after it
    model: "Model"  # likewise, where the learner has one

    def __init__(self, options: object, discount: float = 0.95, seed: int = 0) -> None:
        self.options = options
        self.discount = discount
        self.may_adapt_discount = False  # true if the spec says "auto"
        self.rng = generator(seed, self.kind)
        self.counts: dict[str, int] = {}  # events that a run reports

    @classmethod
    def create(
        cls,
        schema: Schema | None = None,
        *,
        discount: float = 0.95,
        seed: int = 0,
        parameterization: "Parameterization | None" = None,
        **options: Any,
    ) -> Self:
        """Build the part outside an agent. An environment takes no schema."""
        part = cls(structure(options, cls.Options, cls.kind), discount, seed)
        if schema is not None:
            part.schema = schema
        if parameterization is not None:
            part.parameterization = parameterization
        jit.prepare()
        part.setup()
        part.begin()
        return part

    @property
    def offers(self) -> Collection[str]:
        return ()

    @property
    def needs(self) -> Collection[str]:
        return ()

    @property
    def traits(self) -> set[str]:
        """What it offers, and what follows from its base class."""
        return set(self.offers)

    def setup(self) -> None:
        """Allocate state. It runs once, after the parts are known to fit."""

    def begin(self) -> None:
        """Set the `per_episode` attributes afresh. It runs after `setup`, and at each episode."""

    def follow(self, step: Step) -> None:
        """Update the `per_episode` attributes after a step. A frozen agent calls it too."""

    def count(self, event: str, times: int = 1) -> None:
        """Count an event, which a run then reports."""
        self.counts[event] = self.counts.get(event, 0) + times

    def findings(self) -> list[str]:
        """What it has found out about the task, as sentences for a run's report."""
        return []

    def for_acting(self) -> Self:
        """A shallow copy without what only learning needs, such as a replay memory."""
        return copy.copy(self)

    def state(self) -> dict[str, Any]:
        """What a checkpoint holds of it, apart from episodes. Arrays are not copied."""
        remembered = {name: getattr(self, name) for name in self.remembers}
        return {"rng": self.rng.bit_generator.state, "counts": self.counts, **remembered}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up a `state`, on a part that has just been set up with the same options."""
        for name, fresh in self.state().items():
            self._check_saved(name, state, fresh)
            if isinstance(fresh, np.ndarray):
                sizes = zip(fresh.shape, state[name].shape, strict=True)
                self.require(all(size in (0, saved) for size, saved in sizes), name)
        self.require(all(type(n) is int and n >= 0 for n in state["counts"].values()), "counts")
        self.rng.bit_generator.state = state["rng"]
        for name in ("counts", *self.remembers):
            setattr(self, name, _owned(state[name]))

    def episode_state(self) -> dict[str, Any]:
        """What a checkpoint holds of one stream's episode.

        If any of it is neither an array nor JSON data, as an outside tracker is not, none of it is
        saved, and a loaded agent has the part `begin` again from the current scene.
        """
        return {name: getattr(self, name) for name in self.per_episode}

    def restore_episode(self, state: Mapping[str, Any]) -> None:
        """Take up an `episode_state`, just after `begin`."""
        for name in self.per_episode:
            self._check_saved(name, state, getattr(self, name))
            setattr(self, name, _owned(state[name]))

    def check(self) -> None:
        """After a checkpoint is read, `require` whatever the part takes on trust in its state.

        Types, shapes and the absence of NaN have been checked already.
        """

    def require(self, holds: object, name: str) -> None:
        """Refuse a checkpoint unless something holds of the attribute `name`."""
        if not holds:
            raise PellmellError(f"{self.kind}.{name} has an impossible shape, type or value")

    def _check_saved(self, name: str, state: Mapping[str, Any], fresh: object) -> None:
        if name not in state:
            raise PellmellError(f"it lacks {self.kind}.{name}")
        self.require(_alike(fresh, state[name]), name)


def _owned(value: Any) -> Any:
    return value.copy(order="C") if isinstance(value, np.ndarray) else copy.deepcopy(value)


def _alike(fresh: object, saved: object) -> bool:
    """Whether a saved value is of a fresh one's type, and finite if that one is."""
    if isinstance(fresh, np.ndarray):
        if not isinstance(saved, np.ndarray):
            return False
        same_type = (saved.dtype, saved.ndim) == (fresh.dtype, fresh.ndim)
        return same_type and (_finite(saved) or not _finite(fresh))
    if isinstance(fresh, int | float | np.number):
        return isinstance(saved, int | float | np.number) and (
            math.isfinite(saved) or not math.isfinite(fresh)
        )
    kinds = [kind for kind in (str, dict, list | tuple) if isinstance(fresh, kind)]
    return all(isinstance(saved, kind) for kind in kinds)


def _finite(array: Array) -> bool:
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())
