"""Bayesian reward filtering for pellmell."""

from pathlib import Path

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_memories() -> pm.Components:
    return {"history": "pellmell_bayes.history.memory:History"}


@pm.hookimpl
def pellmell_parameterizations() -> pm.Components:
    return {
        "kernels": "pellmell_bayes.parameterizations.kernels:Kernels",
        "rbf": "pellmell_bayes.parameterizations.rbf:RadialBasis",
        "fourier": "pellmell_bayes.parameterizations.fourier:Fourier",
    }


@pm.hookimpl
def pellmell_filters() -> pm.Components:
    return {
        "sr-cdkf": "pellmell_bayes.filters.sr_cdkf:SigmaPoint",
        "kalman": "pellmell_bayes.filters.kalman:Kalman",
        "fitted": "pellmell_bayes.filters.fitted.filter:Fitted",
    }


@pm.hookimpl
def pellmell_explorers() -> pm.Components:
    return {
        "thompson": "pellmell_bayes.explorers.thompson:Thompson",
        "optimistic": "pellmell_bayes.explorers.optimistic:Optimistic",
    }


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
