"""What the seven kinds of component share: options, declared traits, a generator and state."""

import copy
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from pellmell._errors import PellmellError
from pellmell._options import options as options_class
from pellmell._options import structure
from pellmell._schema import Schema

if TYPE_CHECKING:
    from pellmell._contracts import Parameterization


def generator(seed: int, stream: str) -> np.random.Generator:
    """A generator keyed by a run's seed and a name, so that streams never affect each other."""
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
    - `remembers`: the attributes that a checkpoint holds, each an array or JSON data. An array
      keeps its dtype and its shape, except that one which starts empty may grow.

    `offers` and `needs` may be properties that depend on the options or the schema.
    """

    kind: ClassVar[str]
    Options: ClassVar[type[Any]] = NoOptions
    remembers: ClassVar[tuple[str, ...]] = ()

    schema: Schema
    parameterization: "Parameterization"  # given to the parts that are set up after it

    def __init__(self, options: Any, discount: float = 0.95, seed: int = 0) -> None:
        self.options = options
        self.discount = discount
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
        part.setup()
        return part

    @property
    def offers(self) -> Collection[str]:
        return ()

    @property
    def needs(self) -> Collection[str]:
        return ()

    def setup(self) -> None:
        """Allocate state. It runs once, after the parts are known to fit."""

    def count(self, event: str, times: int = 1) -> None:
        self.counts[event] = self.counts.get(event, 0) + times

    def state(self) -> dict[str, Any]:
        """Everything that changes as the part runs. Arrays are not copied."""
        remembered = {name: getattr(self, name) for name in self.remembers}
        return {"rng": self.rng.bit_generator.state, "counts": self.counts, **remembered}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up a `state`, on a part that has just been set up with the same options."""
        for name, fresh in self.state().items():
            if name not in state:
                raise PellmellError(f"it lacks {self.kind}.{name}")
            if isinstance(fresh, np.ndarray) and not _same_form(fresh, state[name]):
                raise PellmellError(f"{self.kind}.{name} has the wrong shape or type")
        self.rng.bit_generator.state = state["rng"]
        for name in ("counts", *self.remembers):
            setattr(self, name, copy.deepcopy(state[name]))


def _same_form(fresh: np.ndarray[Any, Any], saved: object) -> bool:
    if not isinstance(saved, np.ndarray) or (saved.dtype, saved.ndim) != (fresh.dtype, fresh.ndim):
        return False
    return all(size in (0, other) for size, other in zip(fresh.shape, saved.shape, strict=True))
