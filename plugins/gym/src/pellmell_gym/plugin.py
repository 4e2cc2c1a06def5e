"""The `gym` environment and its task presets."""

from pathlib import Path

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_environments() -> pm.Components:
    return {"gym": "pellmell_gym.gym:Gym", "atari": "pellmell_gym.atari:Atari"}


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
