"""Learners that search over a learned model of each object."""

from pathlib import Path

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_fusions() -> pm.Components:
    return {
        "lookahead": "pellmell_planning.lookahead:Lookahead",
        "shooting": "pellmell_planning.shooting:Shooting",
    }


@pm.hookimpl
def pellmell_models() -> pm.Components:
    return {"contact": "pellmell_planning.contact.model:Contact"}


@pm.hookimpl
def pellmell_matchers() -> pm.Components:
    return {"expected": "pellmell_planning.expected:Expected"}


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
