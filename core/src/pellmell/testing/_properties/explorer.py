"""What holds for explorers."""

import numpy as np

import pellmell as pm
from pellmell.testing._properties.common import expect_legal
from pellmell.testing._property import holds_for
from pellmell.testing._trial import Trial

_DRAWS = 10_000


@holds_for("explorer")
def legal_action(trial: Trial) -> None:
    """It chooses a legal action."""
    for call in trial.calls("choose"):
        expect_legal(trial, call.result)


@holds_for("explorer", trait="epsilon", options={"epsilon": 0, "decay": 0})
def greedy_at_zero(trial: Trial) -> None:
    """With `options.epsilon` at 0, and `options.decay` if it has one, it chooses a best action."""
    for call in trial.calls("choose"):
        trial.expect(call.arguments[0].is_best(call.result), "it chose a worse one")


@holds_for("explorer", trait="tries-everything")
def tries_everything(trial: Trial) -> None:
    """Before any learning, every action can be chosen; if they are continuous, each half of
    each field."""
    fields = trial.schema.action_fields
    middle = np.mean(pm.bounds(fields), axis=0)
    halves = {f"{field.name} {side}" for field in fields for side in ("low", "high")}
    untried = halves or {str(action) for action in range(trial.schema.action_count)}
    choices, belief, _ = next(trial.again().calls("choose")).arguments
    for _ in range(_DRAWS):
        action = trial.part.choose(choices, belief, True)
        sides = zip(fields, np.where(action < middle, "low", "high"), strict=True)
        untried -= {f"{field.name} {side}" for field, side in sides} or {str(action)}
        if not untried:
            break
    trial.expect(not untried, f"{_DRAWS:,} choices never gave {', '.join(sorted(untried))}")
