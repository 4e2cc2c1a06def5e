"""Small worlds for pellmell, each with a reference policy."""

from pathlib import Path

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_environments() -> pm.Components:
    return {
        "maze": "pellmell_worlds.environments.maze:Maze",
        "nyd": "pellmell_worlds.environments.nyd:NewYorkDriving",
        "wet-chicken": "pellmell_worlds.environments.wet_chicken:WetChicken",
        "mountain-car": "pellmell_worlds.environments.mountain_car:MountainCar",
        "forage": "pellmell_worlds.environments.forage:Forage",
        "crowd": "pellmell_worlds.environments.crowd:Crowd",
    }


@pm.hookimpl
def pellmell_wrappers() -> pm.Components:
    return {"detector": "pellmell_worlds.detector:Detector"}


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
