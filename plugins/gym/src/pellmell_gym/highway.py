"""The traps of highway-env."""

import importlib
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import gymnasium

import pellmell as pm

_KEY = "environment.kwargs.config"
_CLASSES = {  # of the types whose keys are checked
    "observation": {
        "Kinematics": "KinematicObservation",
        "OccupancyGrid": "OccupancyGridObservation",
        "TimeToCollision": "TimeToCollisionObservation",
        "LidarObservation": "LidarObservation",
    },
    "action": {name: name for name in ("ContinuousAction", "DiscreteAction", "DiscreteMetaAction")},
}


def whole_config(cls: Any, given: Any) -> dict[str, Any]:
    """highway-env replaces whole tables and ignores unknown keys, so merge and check here."""
    defaults = cls.default_config()
    _check_keys(given, defaults, _KEY)
    for name, value in given.items():  # it imports the class that such a key names
        own = re.fullmatch(r"highway_env\.vehicle\.\w+\.\w+", str(value))
        if name.endswith("_type") and not own:
            raise pm.PellmellError(f"{_KEY}.{name} must be a class in highway_env.vehicle")
    typed = {name: _typed(name, defaults[name], given.get(name, {})) for name in _CLASSES}
    return pm.merge(defaults, given) | typed


def _typed(name: str, default: dict[str, Any], given: Any) -> dict[str, Any]:
    """The table of the observation or the action. Another type keeps none of the default's keys."""
    _check_keys(given, given, f"{_KEY}.{name}")
    kept = default if given.get("type", default["type"]) == default["type"] else {}
    table = pm.merge(kept, given)
    if class_name := _CLASSES[name].get(str(table["type"])):
        cls = getattr(importlib.import_module(f"highway_env.envs.common.{name}"), class_name)
        known = {"type", *inspect.signature(cls).parameters, *kept} - {"env", "kwargs"}
        _check_keys(given, known, f"{_KEY}.{name}")
    return table


def _check_keys(given: Any, known: Any, path: str) -> None:
    if not isinstance(given, Mapping):
        raise pm.PellmellError(f"{path} must be a table, not {given!r}")
    for key in given:
        if key not in known:
            raise pm.PellmellError(f"unknown key '{path}.{key}'. {pm.suggest(key, known)}")


class Drivers:
    """One environment's settings of the traffic's classes, which `intersection` overwrites."""

    def __init__(self) -> None:
        behaviours = vars(importlib.import_module("highway_env.vehicle.behavior")).values()
        self._classes = [cls for cls in behaviours if isinstance(cls, type)]
        self._own = self._read()

    def _read(self) -> list[dict[str, Any]]:
        return [{k: v for k, v in vars(cls).items() if k.isupper()} for cls in self._classes]

    def _write(self, settings: list[dict[str, Any]]) -> None:
        for cls, now, wanted in zip(self._classes, self._read(), settings, strict=True):
            for name in now.keys() - wanted.keys():
                delattr(cls, name)
            for name, value in wanted.items():
                if now.get(name) is not value:
                    setattr(cls, name, value)

    @contextmanager
    def in_force(self) -> Iterator[None]:
        others = self._read()
        self._write(self._own)
        try:
            yield
        finally:
            self._own = self._read()
            self._write(others)


class Isolated(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Keeps an environment from changing the traffic of others in the same process."""

    def __init__(self, env: gymnasium.Env[Any, Any], drivers: Drivers) -> None:
        super().__init__(env)
        self._drivers = drivers

    def reset(self, **options: Any) -> Any:
        with self._drivers.in_force():
            return self.env.reset(**options)

    def step(self, action: Any) -> Any:
        with self._drivers.in_force():
            return self.env.step(action)
