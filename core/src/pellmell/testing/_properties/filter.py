"""What holds for filters."""

import numpy as np

import pellmell as pm
from pellmell.testing._data import close
from pellmell.testing._property import holds_for
from pellmell.testing._standins import Fulfilled, Immediate, Plane, Silent
from pellmell.testing._trial import Trial


def _expect_mean(trial: Trial) -> None:
    wanted = (trial.part.parameterization.size,)
    for _ in trial.calls("update"):
        shape = np.shape(trial.part.mean)
        trial.expect(shape == wanted, f"the mean is {shape}, not {wanted}")
        trial.expect(np.isfinite(trial.part.mean).all(), "the mean is not finite")


@holds_for("filter")
def stable_shape(trial: Trial) -> None:
    """`mean` always has one number per parameter."""
    _expect_mean(trial)


@holds_for("filter", beside={"attributor": Silent})
def accepts_no_lessons(trial: Trial) -> None:
    """A step with no lessons works."""
    _expect_mean(trial)


@holds_for("filter", trait="steady", beside={"attributor": Fulfilled, "parameterization": Plane})
def steady(trial: Trial) -> None:
    """Linear lessons with zero error leave the mean where it is."""
    start = trial.part.mean.copy()
    for _ in trial.calls("update"):
        moved = np.abs(trial.part.mean - start).max()
        trial.expect(close(trial.part.mean, start, 1e-6), f"it moved by {moved:g}")


@holds_for("filter", trait="spread")
def spread(trial: Trial) -> None:
    """`sample` draws (p,) parameters from the generator it is given, and `spread` gives each
    action a number that is not negative."""
    for call in trial.calls("sample", "spread"):
        if call.method == "spread":
            wanted = (len(call.arguments[1]),)
            trial.expect(np.shape(call.result) == wanted, f"the spread is not {wanted}")
            trial.expect((call.result >= 0).all(), "a spread is negative")
        else:
            one, same = (trial.part.sample(np.random.default_rng(1)) for _ in range(2))
            trial.expect(np.shape(one) == trial.part.mean.shape, "a sample is not (p,)")
            trial.expect(np.array_equal(one, same), "equal generators gave different samples")


@holds_for("filter", trait="covariance")
def covariance_stays_positive(trial: Trial) -> None:
    """`covariance` stays (p, p), symmetric and positive."""
    for _ in trial.calls("update"):
        matrix, size = trial.part.covariance, len(trial.part.mean)
        trial.expect(matrix.shape == (size, size), f"it is {matrix.shape}")
        trial.expect(close(matrix, matrix.T), "it is not symmetric")
        lowest, *_, highest = np.linalg.eigvalsh(matrix)
        trial.expect(lowest > -1e-12 * highest, f"it has the eigenvalue {lowest:g}")


@holds_for("filter", trait="kalman", beside={"attributor": Immediate, "parameterization": Plane})
def equals_kalman(trial: Trial) -> None:
    """On linear lessons with no bootstrap, `mean` and `covariance` are the exact Kalman
    filter's, with `options.noise` as the standard deviation of a reward."""
    part = trial.part
    plane, mean, covariance = part.parameterization, part.mean.copy(), part.covariance.copy()
    scale = np.abs(covariance).max()
    if part.options.noise**2 < 1e-8 * scale:
        return  # the textbook form below would be the one to lose its digits
    for call in trial.calls("update"):
        step, lessons, _ = call.arguments
        features = pm.Features.dense(step.before.code, plane.feature_count)
        basis = plane.basis(np.array([step.action]))[0]
        for lesson, reward in enumerate(lessons.reward):
            h = np.outer(features[lessons.before == lesson].sum(axis=0), basis).ravel()
            # K = P h / (h' P h + R)
            gain = covariance @ h / (h @ covariance @ h + part.options.noise**2)
            mean = mean + gain * (reward - h @ mean)
            covariance = covariance - np.outer(gain, h @ covariance)
        error = np.abs(part.mean - mean).max()
        trial.expect(close(part.mean, mean, 1e-5), f"the mean is off by {error:g}")
        same = close(part.covariance / scale, covariance / scale, 1e-6)
        trial.expect(same, "the covariance differs")
