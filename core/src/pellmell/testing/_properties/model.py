"""What holds for models."""

import numpy as np

from pellmell.testing._property import holds_for
from pellmell.testing._trial import Trial


@holds_for("model")
def forecast_shapes(trial: Trial) -> None:
    """A forecast covers each plan, step and row, and its hazards are chances."""
    axes = len(trial.schema.columns("position"))
    for call in trial.calls("predict"):
        (view, plans), forecast = call.arguments, call.result
        everything = np.arange(view.rows - 1)
        covered = everything if forecast.objects is None else forecast.objects
        distinct = len(np.intersect1d(covered, everything)) == len(covered)
        trial.expect(distinct, "`objects` are not different objects of the scene")
        per_row = (*plans.shape[:2], len(covered) + 1)
        places = (*per_row[:2], len(covered), axes or np.shape(forecast.positions)[-1])
        wanted = places, per_row, per_row, (len(plans), len(covered) + 1)
        for name, shape in zip(("positions", "rewards", "hazards", "outlook"), wanted, strict=True):
            trial.expect(np.shape(getattr(forecast, name)) == shape, f"{name} is not {shape}")
        chances = ((forecast.hazards >= 0) & (forecast.hazards <= 1)).all()
        trial.expect(chances, "a hazard is not between 0 and 1")
