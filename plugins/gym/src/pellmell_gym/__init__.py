"""Gymnasium environments in pellmell, and pellmell's worlds in Gymnasium."""

from typing import TYPE_CHECKING, Any

import pellmell as pm

if TYPE_CHECKING:
    import gymnasium

__all__ = ["from_gymnasium", "to_gymnasium"]

# Every run imports this package to find its presets, so Gymnasium is imported only on use.


def from_gymnasium(env: Any, **options: Any) -> "pm.Environment":
    """Wrap an environment of Gymnasium, single or vector, or a parallel one of PettingZoo.

    The options are those of `pellmell show gym`.
    """
    from pellmell_gym.gym import Gym

    wrapped = Gym(pm.structure(options, Gym.Options, "environment"))
    wrapped.adopt(env)
    return wrapped


def to_gymnasium(*sources: "pm.Source | pm.Spec") -> "gymnasium.Env[Any, Any]":
    """The environment that some presets, files or dicts name, as a Gymnasium environment."""
    from pellmell_gym.export import Exported

    spec = pm.load_spec(*sources, learner=False)
    return Exported(pm.make_environment(spec), spec.episode_steps)
