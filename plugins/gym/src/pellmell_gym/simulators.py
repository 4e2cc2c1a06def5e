"""Making an environment from its id, and what some well-known packages leave unsaid.

An id selects among installed packages. It is never taken as a module to import.
"""

import functools
import importlib
import importlib.util
import re
import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import SyncVectorEnv

import pellmell as pm
from pellmell_gym import highway
from pellmell_gym.columns import leaves
from pellmell_gym.options import GymOptions

_PACKAGES = {  # ids: the module that registers them, and its name for pip
    "MinAtar/": ("minatar", "minatar"),
    "mpe/": ("mpe2", "mpe2"),
    "MiniGrid-|BabyAI-": ("minigrid", "minigrid"),
    "(highway|merge|roundabout|parking|intersection|racetrack|two-way|u-turn|exit|lane-keeping)-": (
        "highway_env",
        "highway-env",
    ),
}
_MINATAR_ACTIONS = ("stay", "left", "up", "right", "down", "fire")
_UNSEEN_AND_EMPTY = (0, 1)  # MiniGrid's codes


def make(id: str, kwargs: Mapping[str, Any], copies: int | None) -> Any:
    """An environment of Gymnasium's registry, or else of PettingZoo's parallel one."""
    if id not in gymnasium.registry:
        _register(id)
    # MinAtar imports the module of its `game`.
    if id.startswith("MinAtar/") and "game" in kwargs:
        raise pm.PellmellError("environment.kwargs.game: choose the game with environment.id")
    try:
        if id in gymnasium.registry:
            return _make_gymnasium(id, dict(kwargs), copies)
        return _make_pettingzoo(id, kwargs, copies)
    except pm.PellmellError:
        raise
    except Exception as error:  # a simulator may refuse its arguments in any way
        raise pm.PellmellError(
            f"cannot make {id!r} with environment.kwargs: {type(error).__name__}: {error}"
        ) from error


def _make_gymnasium(id: str, kwargs: dict[str, Any], copies: int | None) -> Any:
    spec = gymnasium.registry[id]
    if spec.vector_entry_point and (copies or not spec.entry_point):
        return gymnasium.make_vec(id, copies or 1, **kwargs)
    make_one = functools.partial(_make_one, id, {"disable_env_checker": True, **kwargs})
    return SyncVectorEnv([make_one] * copies, autoreset_mode="SameStep") if copies else make_one()


def _make_pettingzoo(id: str, kwargs: Mapping[str, Any], copies: int | None) -> Any:
    zoo = importlib.import_module("pettingzoo") if importlib.util.find_spec("pettingzoo") else None
    games = getattr(zoo, "parallel_registry", {})
    if zoo is None or id not in games:
        suggestion = pm.suggest(id, [*gymnasium.registry, *games])
        raise pm.PellmellError(
            f"environment.id: Gymnasium has no {id!r}, and nor has PettingZoo."
            + (f" {suggestion}" if suggestion.endswith("?") else "")
            + "\nIf it is your own, call gymnasium.register or pettingzoo.register in a file. "
            "Name that file, or the package that registers the id, with --import FILE_OR_MODULE "
            "(from Python: imports=[...])."
        )
    if copies:
        raise pm.PellmellError("environment.num_envs is for Gymnasium, and not for PettingZoo")
    return zoo.make("parallel", id, **kwargs)


def _make_one(id: str, kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    entry = gymnasium.registry[id].entry_point
    if not (isinstance(entry, str) and entry.startswith("highway_env.")):
        return gymnasium.make(id, **kwargs)
    config = highway.whole_config(load_env_creator(entry), kwargs.get("config", {}))
    with (drivers := highway.Drivers()).in_force():
        return highway.Isolated(gymnasium.make(id, **{**kwargs, "config": config}), drivers)


def _register(id: str) -> None:
    for ids, (module, package) in _PACKAGES.items():
        if re.match(ids, id):
            try:
                importlib.import_module(module)
            except ImportError:
                raise pm.PellmellError(
                    f"{id} needs a package that is not installed: pip install {package}"
                ) from None
    # Packages announce in these groups what registers their ids, as MinAtar does.
    for group in ("gymnasium.envs", "gymnasium.envs.__root__"):
        for point in entry_points(group=group):
            if id not in gymnasium.registry and callable(register := point.load()):
                with warnings.catch_warnings(action="ignore"):  # of ids that it registered before
                    register()


def members(env: Any) -> Sequence[Any]:
    """The copies of a vector environment, where they are in this process; or else the one."""
    world = _world(env)
    return world.envs if isinstance(world, SyncVectorEnv) else [env]


def _world(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


def _package_of(env: Any) -> set[str]:
    return {cls.__module__.partition(".")[0] for cls in type(_world(env)).__mro__}


def completed(options: GymOptions, env: Any, space: gymnasium.Space[Any]) -> GymOptions:
    """MiniGrid's cells are declared as an image, but hold codes and have x before y."""
    if "minigrid" not in _package_of(env) or options.image:
        return options
    world = env.unwrapped
    shapes = [(world.agent_view_size,) * 2 + (3,), (world.width, world.height, 3)]
    parts = [part for path, part in leaves(space) if not options.keys or path[0] in options.keys]
    if not any(part.shape in shapes for part in parts):
        return options
    background = options.background or _UNSEEN_AND_EMPTY
    changes = {"background": background, "x_first": options.x_first is not False}
    return pm.structure(pm.unstructure(options) | changes, GymOptions)


def action_names(env: Any) -> list[str]:
    world, packages = _world(env), _package_of(env)
    if "minatar" in packages:
        names = [_MINATAR_ACTIONS[action] for action in world.action_set]
    elif "minigrid" in packages:
        names = [action.name for action in world.actions][: world.action_space.n]
    elif "highway_env" in packages:
        names = list(getattr(world.action_type, "actions", {}).values())
    else:
        names = getattr(world, "get_action_meanings", list)()
    return [str(name).lower() for name in names]


def forget_last_episode(env: Any) -> None:
    """MinAtar's sticky action survives a seeded reset."""
    for world in map(_world, members(env)):
        if type(world).__module__ == "minatar.gym":
            world.game.last_action = 0
