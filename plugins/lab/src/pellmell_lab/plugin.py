"""The experiment presets. Each joins a task and a learner from two other plugins."""

from pathlib import Path

import pellmell as pm

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
