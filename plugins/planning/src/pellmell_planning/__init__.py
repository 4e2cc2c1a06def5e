"""Learners that search over a learned model of each object."""

from pathlib import Path

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_fusions() -> pm.Components:
    return {"lookahead": "pellmell_planning.lookahead:Lookahead"}


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
