"""Making an environment from its id, and the traps of some well-known packages.

An id selects among installed packages. It is never taken as a module to import.
"""

import importlib
import inspect
import re
import warnings
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

import pellmell as pm

_PACKAGES = {  # ids: the module that registers them, and its name for pip
    "MinAtar/": ("minatar", "minatar"),
    "MiniGrid-|BabyAI-": ("minigrid", "minigrid"),
    "(highway|merge|roundabout|parking|intersection|racetrack|two-way|u-turn|exit)-": (
        "highway_env",
        "highway-env",
    ),
}
_HIGHWAY_OBSERVATIONS = {
    "Kinematics": "KinematicObservation",
    "OccupancyGrid": "OccupancyGridObservation",
    "TimeToCollision": "TimeToCollisionObservation",
    "LidarObservation": "LidarObservation",
}


def make(id: str, kwargs: Mapping[str, Any]) -> gymnasium.Env[Any, Any]:
    if id not in gymnasium.registry:
        _register(id)
    entry = gymnasium.registry[id].entry_point
    if isinstance(entry, str) and entry.startswith("highway_env."):
        config = _highway_config(load_env_creator(entry), kwargs.get("config", {}))
        kwargs = {**kwargs, "config": config}
    # MinAtar imports the module of its `game`.
    if id.startswith("MinAtar/") and "game" in kwargs:
        raise pm.PellmellError("environment.kwargs.game: choose the game with environment.id")
    try:
        return gymnasium.make(id, **{"disable_env_checker": True, **kwargs})
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
        raise pm.PellmellError(
            f"cannot make {id!r} with environment.kwargs: {type(error).__name__}: {error}"
        ) from None


def _register(id: str) -> None:
    for ids, (module, package) in _PACKAGES.items():
        if re.match(ids, id):
            try:
                importlib.import_module(module)
            except ImportError:
                raise pm.PellmellError(
                    f"{id} needs a package that is not installed: pip install {package}"
                ) from None
    # Packages announce here what registers their ids, as MinAtar does.
    for point in entry_points(group="gymnasium.envs"):
        if id not in gymnasium.registry and callable(register := point.load()):
            with warnings.catch_warnings(action="ignore"):  # of ids that it has registered before
                register()
    if id not in gymnasium.registry:
        raise pm.PellmellError(
            f"environment.id: Gymnasium has no {id!r}. {pm.suggest(id, gymnasium.registry)}"
        )


def _highway_config(cls: Any, given: Any) -> dict[str, Any]:
    """highway-env replaces whole tables and ignores unknown keys, so merge and check here."""
    key, defaults = "environment.kwargs.config", cls.default_config()
    _check_keys(given, defaults, key)
    config = pm.merge(defaults, given)
    for name, value in given.items():  # it imports the class that such a key names
        own = re.fullmatch(r"highway_env\.vehicle\.\w+\.\w+", str(value))
        if name.endswith("_type") and not own:
            raise pm.PellmellError(f"{key}.{name} must be a class in highway_env.vehicle")
    observation = given.get("observation", {})
    _check_keys(observation, observation, f"{key}.observation")
    if config["observation"]["type"] != defaults["observation"]["type"]:
        config["observation"] = dict(observation)
    if name := _HIGHWAY_OBSERVATIONS.get(config["observation"]["type"]):
        observer = getattr(importlib.import_module("highway_env.envs.common.observation"), name)
        known = {"type", *inspect.signature(observer).parameters, *defaults["observation"]}
        _check_keys(observation, known - {"env", "kwargs"}, f"{key}.observation")
    return config


def _check_keys(given: Any, known: Any, path: str) -> None:
    if not isinstance(given, Mapping):
        raise pm.PellmellError(f"{path} must be a table, not {given!r}")
    for key in given:
        if key not in known:
            raise pm.PellmellError(f"unknown key '{path}.{key}'. {pm.suggest(key, known)}")


def forget_last_episode(env: gymnasium.Env[Any, Any]) -> None:
    """MinAtar's sticky action survives a seeded reset."""
    if type(env.unwrapped).__module__ == "minatar.gym":
        env.get_wrapper_attr("game").last_action = 0
