"""Parallel Q-learning (Laurent and Piat), and what improves on it."""

from pathlib import Path

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_attributors() -> pm.Components:
    return {
        "rank": "pellmell_parallel.attributors.rank:Rank",
        "noisy-or": "pellmell_parallel.attributors.noisy_or:NoisyOr",
        "regression": "pellmell_parallel.attributors.regression:Regression",
    }


@pm.hookimpl
def pellmell_parameterizations() -> pm.Components:
    return {"table": "pellmell_parallel.parameterizations.table:Table"}


@pm.hookimpl
def pellmell_models() -> pm.Components:
    return {"cells": "pellmell_parallel.models.cells:CellModel"}


@pm.hookimpl
def pellmell_fusions() -> pm.Components:
    return {
        "max": "pellmell_parallel.fusions.max:Max",
        "min-regret": "pellmell_parallel.fusions.min_regret:MinRegret",
        "w-learning": "pellmell_parallel.fusions.w_learning:WLearning",
    }


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
