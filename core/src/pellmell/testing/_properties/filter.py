"""What holds for filters."""

from collections.abc import Iterator

import numpy as np

import pellmell as pm
from pellmell.testing import _chain as chain
from pellmell.testing._players import LearnerTrial
from pellmell.testing._properties.common import doubling
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._standins import Fulfilled, Immediate, Plane, Silent
from pellmell.testing._trial import Trial

_TOLERANCE = 0.15  # leaves room for a policy that explores; a wrong equation is off by 0.25 or more
_MOST_LEAK = 0.2  # of what is learned; leaves room for an ensemble's chance correlations
_SAMPLES = 200


def _expect_mean(trial: Trial) -> None:
    wanted = (trial.part.parameterization.size,)
    for _ in trial.calls("update"):
        shape = np.shape(trial.part.mean)
        trial.expect(shape == wanted, f"the mean is {shape}, not {wanted}")


@holds_for("filter", cost=3)
def stable_shape(trial: Trial) -> None:
    """`mean` always has one number per parameter."""
    _expect_mean(trial)


@holds_for("filter", beside={"attributor": Silent}, cost=3)
def accepts_no_lessons(trial: Trial) -> None:
    """A step with no lessons works."""
    _expect_mean(trial)


@holds_for("filter", trait="steady", beside={"attributor": Fulfilled, "parameterization": Plane})
def steady(trial: Trial) -> None:
    """Linear lessons with zero error leave the mean where it is."""
    start = trial.part.mean.copy()
    for _ in trial.calls("update"):
        trial.expect_close(trial.part.mean, start, "the mean")


@holds_for("filter", trait="spread", cost=3, stretch=2)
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


@holds_for("filter", trait="covariance", cost=2)
def covariance_stays_positive(trial: Trial) -> None:
    """`covariance` stays (p, p), symmetric and positive."""
    for _ in trial.calls("update"):
        matrix, size = trial.part.covariance, len(trial.part.mean)
        trial.expect(matrix.shape == (size, size), f"it is {matrix.shape}")
        trial.expect_close(matrix, matrix.T, "its symmetry")
        lowest, *_, highest = np.linalg.eigvalsh(matrix)
        trial.expect(lowest > -1e-6 * highest, f"it has the eigenvalue {lowest:g}")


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
        trial.expect_close(part.mean, mean, "the mean", 1e-3)
        trial.expect_close(part.covariance / scale, covariance / scale, "the covariance", 1e-3)


def _errors(trial: LearnerTrial) -> Iterator[tuple[float, str]]:
    """Train on the chain for longer and longer, and tell how far off the worst value is.

    A worse action may be valued too low, as it is in advantage learning.
    """
    for rounds in doubling(8, 7):
        trial.learn_from(chain.log(trial.case) * rounds)
        errors, steps = [], trial.agent.steps
        for state, (best, worse) in enumerate(chain.OPTIMAL):
            got = chain.values(trial, state)[list(chain.actions(trial.case, state))]
            words = f"after {steps:,} steps, state {state} of 0 to 2 has the values {got.round(3)}"
            error = max(abs(got[0] - best), got[1] - worse)
            errors.append((error, f"{words}, not {np.round([best, worse], 3)}: off by {error:.3g}"))
        trial.log.clear()
        yield max(errors)


@purpose_of("filter", adapt=chain.chained, cost=30)
def finds_optimal_values(trial: LearnerTrial) -> None:
    """It finds the discounted optimal values of a chain of three states, or steadily nears them.
    So it bootstraps across a truncation, and neither across a termination nor from a masked
    action."""
    trial.expect_learns(_errors(trial), _TOLERANCE)


@purpose_of("filter", adapt=chain.apart, cost=20)
def nothing_crosses_episodes(trial: LearnerTrial) -> None:
    """A reward changes no value in the episode before it, or in one on another stream."""
    twin = trial.again()
    for turn in range(36):
        for one, sign in ((trial, 1), (twin, -1)):
            one.learn_from(chain.strangers(trial.case, turn, sign))
        # Only the rewards' signs differ between the two, and whatever all states share cancels.
        gaps = [(chain.values(trial, at) - chain.values(twin, at))[1] for at in range(chain.STATES)]
        leak, learned = abs(gaps[0] - gaps[2]), abs(gaps[1] - gaps[3])
        trial.expect(
            leak <= _MOST_LEAK * learned + 1e-6,
            f"states that never lead to a reward moved by {leak:.3g}, and those that pay by "
            f"{learned:.3g}; keep traces and pending steps in `per_episode`",
        )


@purpose_of("filter", trait="spread", adapt=chain.chained, cost=60)
def spread_is_the_samples(trial: LearnerTrial) -> None:
    """Once it has learned, samples scatter about its values by about its spread, and that spread
    is narrower than at first."""
    part, taken = trial.part, np.array(chain.actions(trial.case, 0)[:1])
    view = chain.view(trial, 0)
    first = part.spread(view, taken).item()
    next((error for error, _ in _errors(trial) if error < _TOLERANCE / 3), None)
    spread, value = part.spread(view, taken).item(), chain.values(trial, 0)[taken].item()
    trial.expect(spread < first or not first, f"it went from {first:.3g} to {spread:.3g}")
    thetas = np.array([part.sample(trial.rng) for _ in range(_SAMPLES)])
    drawn = part.parameterization.values(thetas, view.code, taken).sum(axis=1)
    words = f"samples give {drawn.mean():.3g} ± {drawn.std():.3g}, not {value:.3g} ± {spread:.3g}"
    trial.expect(0.6 * spread - 1e-6 <= drawn.std() <= 1.6 * spread + 1e-6, words)
    trial.expect(abs(drawn.mean() - value) <= spread + 2 * _TOLERANCE, words)
