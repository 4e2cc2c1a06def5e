"""The default learner."""

from pathlib import Path

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_parameterizations() -> pm.Components:
    return {
        "tiles": "pellmell_learner.tiles:Tiles",
        "egocentric": "pellmell_learner.egocentric.parameterization:Egocentric",
    }


@pm.hookimpl
def pellmell_filters() -> pm.Components:
    return {"td": "pellmell_learner.td.filter:TemporalDifference"}


@pm.hookimpl
def pellmell_supports() -> pm.Components:
    return {"imitation": "pellmell_learner.imitation.support:Imitation"}


@pm.hookimpl
def pellmell_explorers() -> pm.Components:
    return {"epsilon": "pellmell_learner.epsilon:Epsilon"}


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
