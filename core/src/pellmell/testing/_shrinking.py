"""Simpler versions of a case.

Nearly every draw depends on the schema, so Hypothesis's own shrinker spends seconds and still
leaves needless fields and objects. Cutting the case itself takes milliseconds.
"""

from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._trial import Case
from pellmell.testing.strategies import Episode, Move


def simpler(case: Case) -> Iterator[Case]:
    """Cases with one thing left out or made plain, the largest cuts first."""
    for name, plain in {"repeats": 1, "seed": 0, "discount": 0.95}.items():
        if getattr(case, name) != plain:
            yield _with(case, **{name: plain})
    if case.repeats > 2:
        yield _with(case, repeats=case.repeats // 2)
    yield from (_with(case, actions=rest) for rest in _shorter(case.actions) if rest)
    yield from (_with(case, episodes=rest) for rest in _shorter(case.episodes) if rest)
    if case.schema is not None:
        yield from _fewer_fields(case, case.schema)
        for cut in (_fewer_moves, _fewer_objects, _plainer_moves, _plainer_values):
            for index, episode in enumerate(case.episodes):
                for changed in cut(episode, case.schema):
                    yield _with(case, episodes=_swapped(case.episodes, index, changed))


def _with(record: Any, **changes: Any) -> Any:
    return attrs.evolve(record, **changes)


def _swapped(items: Any, index: int, item: Any) -> tuple[Any, ...]:
    return (*items[:index], item, *items[index + 1 :])


def _shorter(items: Any) -> Iterator[tuple[Any, ...]]:
    """The items without all of them, then without each half, and so on down to each one."""
    size = len(items)
    while size:
        yield from ((*items[:at], *items[at + size :]) for at in range(0, len(items), size))
        size //= 2


def _scenes(episode: Episode) -> list[pm.Scene]:
    return [episode.start, *(move.scene for move in episode.moves)]


def _staged(episode: Episode, scenes: Any) -> Episode:
    start, *later = scenes
    moves = zip(episode.moves, later, strict=True)
    return Episode(start, [move._replace(scene=scene) for move, scene in moves])


def _fewer_fields(case: Case, schema: pm.Schema) -> Iterator[Case]:
    def without(scene: pm.Scene, group: str, column: int) -> pm.Scene:
        return scene._replace(**{group: np.delete(getattr(scene, group), column, axis=-1)})

    for group in ("context", "objects"):
        fields = getattr(schema, group)
        for column in reversed(range(len(fields) if group == "context" or fields[1:] else 0)):
            episodes = tuple(
                _staged(episode, [without(scene, group, column) for scene in _scenes(episode)])
                for episode in case.episodes
            )
            kept = _with(schema, **{group: fields[:column] + fields[column + 1 :]})
            yield _with(case, schema=kept, episodes=episodes)
    if schema.reward:
        yield _with(case, schema=_with(schema, reward=None))


def _fewer_moves(episode: Episode, schema: pm.Schema) -> Iterator[Episode]:
    start, moves = episode
    yield from (Episode(start, list(rest)) for rest in _shorter(moves) if rest)
    if moves[1:]:
        yield Episode(moves[0].scene, moves[1:])


def _fewer_objects(episode: Episode, schema: pm.Schema) -> Iterator[Episode]:
    """The same rows gone from every scene, then from one."""

    def only(scene: pm.Scene, rows: tuple[int, ...]) -> pm.Scene:
        return scene._replace(objects=scene.objects[[r for r in rows if r < len(scene.objects)]])

    scenes = _scenes(episode)
    for rows in _shorter(range(max(len(scene.objects) for scene in scenes))):
        yield _staged(episode, [only(scene, rows) for scene in scenes])
    for index, scene in enumerate(scenes):
        for rows in _shorter(range(len(scene.objects))):
            yield _staged(episode, _swapped(scenes, index, only(scene, rows)))


def _plainer_moves(episode: Episode, schema: pm.Schema) -> Iterator[Episode]:
    reward = float(np.clip(0, *(schema.reward or (0, 0))))
    plain = Move(0 if schema.action_count else None, episode.start, reward)
    for index, move in enumerate(episode.moves):
        for name in ("action", "reward", "terminated", "truncated"):
            if not np.array_equal(getattr(move, name), value := getattr(plain, name)):
                changed = move._replace(**{name: value})
                yield Episode(episode.start, list(_swapped(episode.moves, index, changed)))


def _plainer_values(episode: Episode, schema: pm.Schema) -> Iterator[Episode]:
    """A scene's column at zero, or else rounded, as far as its bounds allow."""
    scenes = _scenes(episode)
    plainer: tuple[Callable[[pm.Array], pm.Array], ...] = (np.zeros_like, np.round)
    for index, scene in enumerate(scenes):
        for group in ("context", "objects"):
            for column, field in enumerate(getattr(schema, group)):
                for plain in plainer:
                    values = getattr(scene, group).copy()
                    values[..., column] = np.clip(plain(values[..., column]), field.low, field.high)
                    if not np.array_equal(values, getattr(scene, group)):
                        changed = scene._replace(**{group: values})
                        yield _staged(episode, _swapped(scenes, index, changed))
