"""What holds for environments."""

import numpy as np

import pellmell as pm
from pellmell.testing._data import difference
from pellmell.testing._properties.common import expect_legal, expect_resumes
from pellmell.testing._property import holds_for
from pellmell.testing._trial import Call, Trial


def _scene(call: Call) -> pm.Scene:
    scene: pm.Scene = call.result if call.method == "reset" else call.result[0]
    return scene


@holds_for("environment")
def fits_schema(trial: Trial) -> None:
    """`step` gives an `Outcome`, and every scene has the schema's shape and stays in its bounds."""
    border = pm.Border(trial.schema)
    for call in trial.calls("reset", "step"):
        if call.method == "step":
            trial.expect(isinstance(call.result, pm.Outcome), "it gave no pellmell.Outcome")
        clipped = border.scene(_scene(call))[2]
        trial.expect(not clipped, f"{clipped} of the scene's values are out of bounds")


@holds_for("environment")
def reward_in_bounds(trial: Trial) -> None:
    """A reward is a number or a vector, and its total lies in `schema.reward` if that is given."""
    border, (low, high) = pm.Border(trial.schema), trial.schema.reward or (-np.inf, np.inf)
    for call in trial.calls("step"):
        total = border.reward(call.result[1])[0]
        trial.expect(low - 1e-9 <= total <= high + 1e-9, f"{total} is outside [{low}, {high}]")


@holds_for("environment")
def replays(trial: Trial) -> None:
    """The seed of `reset` and the actions decide everything, whatever was played before."""
    where = difference(trial.transcript(), trial.transcript())
    trial.expect(not where, f"played a second time, it differs in {where}")


@holds_for("environment")
def declares_endings(trial: Trial) -> None:
    """It terminates only if it offers `episodic`. Any environment may truncate."""
    for call in trial.calls("step"):
        terminated = pm.Outcome(*call.result).terminated
        trial.expect(not terminated or "episodic" in trial.part.offers, "it terminated")


@holds_for("environment", trait="resumable")
def resumes_mid_episode(trial: Trial) -> None:
    """Its `state`, restored in a new instance, carries on exactly, even mid-episode."""
    expect_resumes(trial)


@holds_for("environment", trait="truth")
def tells_the_truth(trial: Trial) -> None:
    """Each real object has an identity of its own, and earners were in the scene before."""
    count, known, earlier = 0, set[int](), set[int]()
    for call in trial.calls("reset", "step", "truth"):
        if call.method != "truth":
            count, earlier = len(_scene(call).objects), known if call.method == "step" else set()
            continue
        identities, earners = (np.asarray(array).tolist() for array in call.result)
        real = [identity for identity in identities if identity >= 0]
        known = set(real)
        trial.expect(len(identities) == count, f"the scene has {count} objects")
        trial.expect(len(known) == len(real), "two objects share an identity")
        trial.expect(set(earners) <= earlier, f"the scene before held only {sorted(earlier)}")


@holds_for("environment", trait="reference")
def reference_is_legal(trial: Trial) -> None:
    """The reference policy gives a legal action."""
    for call in trial.calls("reference"):
        expect_legal(trial, call.result)
