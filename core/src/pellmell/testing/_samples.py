"""Inputs from the strategies. Drawing one costs more than playing it, so properties share them."""

import itertools
import random
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import Any

import hypothesis
from hypothesis import strategies as st

import pellmell as pm
from pellmell.testing import strategies

_BATCH = 60


def samples(
    make: Callable[[Any], st.SearchStrategy[Any]], key: Hashable, seed: int
) -> Iterator[Any]:
    """An endless, seeded stream from the strategy `make(key)`."""
    for number in itertools.count():
        yield from _batch(make, key, f"{seed}:{number}")


@lru_cache(256)
def _batch(make: Callable[[Any], st.SearchStrategy[Any]], key: Hashable, seed: str) -> list[Any]:
    drawn: list[Any] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=_BATCH,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(make(key))
    def collect(value: Any) -> None:
        drawn.append(value)

    collect()
    random.Random(seed).shuffle(drawn)  # the simplest come first, and a short run needs a mix
    return drawn


@st.composite
def tasks(
    draw: st.DrawFn, offering: frozenset[str]
) -> tuple[pm.Schema, tuple[strategies.Episode, ...]]:
    """A schema and some episodes that fit it."""
    schema = draw(strategies.schemas(offering))
    return schema, tuple(draw(st.lists(strategies.episodes(schema), min_size=1, max_size=2)))


def walks(actions: int | tuple[pm.Field, ...]) -> st.SearchStrategy[tuple[pm.Action, ...]]:
    """Sequences of actions."""
    action = strategies.actions(pm.Schema(actions=actions))
    return st.lists(action, min_size=1, max_size=12).map(tuple)
