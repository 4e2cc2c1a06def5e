"""What holds for sensors."""

from typing import Any

from pellmell.testing._data import difference, fingerprint
from pellmell.testing._property import holds_for
from pellmell.testing._trial import Trial


@holds_for("sensor")
def learns_only_when_told(trial: Trial) -> None:
    """With `learn` false, seeing a frame changes nothing that it remembers."""
    for call in trial.calls("see"):
        earlier: dict[str, Any] = fingerprint(trial.learned())
        trial.part.see(255 - call.arguments[0], False)
        where = difference(earlier, fingerprint(trial.learned()))
        trial.expect(not where, f"it changed {where}")
