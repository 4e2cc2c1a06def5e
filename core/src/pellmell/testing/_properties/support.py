"""What holds for supports."""

import numpy as np

from pellmell.testing._property import holds_for
from pellmell.testing._trial import LearnerTrial, Trial

_MOST_SCENES = 12


@holds_for("support", unless="does-nothing")
def keeps_to_the_log(trial: Trial) -> None:
    """After a log that takes one discrete action, it allows that action and no other."""
    assert isinstance(trial, LearnerTrial)
    scenes = [call.arguments[0] for call in trial.calls("allows")][:_MOST_SCENES]
    if scenes and (count := trial.schema.action_count):
        trial.part.study(scenes, np.full(len(scenes), count - 1), np.ones(len(scenes)))
        allowed = np.flatnonzero(trial.part.allows(scenes[0], np.arange(count))).tolist()
        trial.expect(allowed == [count - 1], f"it allows {allowed} after a log of {count - 1}")
