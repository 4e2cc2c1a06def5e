import numpy as np
import pytest

import pellmell as pm


class Given(pm.Linear):
    """The context is the feature vector."""

    @pm.options
    class Options:
        root: tuple[float, ...] = pm.option((), "The prior's factor, flattened.")

    def setup(self):
        self.feature_count = len(self.schema.context)

    def prior_root(self):
        size = self.feature_count
        return np.reshape(self.options.root, (size, size)) if self.options.root else np.eye(size)

    def encode(self, scene):
        return pm.Features(np.arange(self.feature_count, dtype=np.int32)[None], scene.context[None])


REGISTRY = pm.Registry().add("given", Given)
both = pytest.mark.parametrize("name", ["kalman", "sr-cdkf"])


def learner(size, name, root=(), **options):
    schema = pm.Schema(context=[pm.Field(f"z{k}", -9, 9) for k in range(size)], actions=1)
    spec = {
        "extends": "reward-filter",
        "discount": 1.0,
        "parameterization": {"name": "given", "root": list(np.ravel(root))},
        "filter": {"name": name, **options},
    }
    return pm.Agent(schema, spec, registry=REGISTRY)


def observe(agent, features, reward, following=None):
    agent.begin(pm.Scene((), features))
    ends = following is None
    agent.observe(pm.Scene((), features if ends else following), reward, ends, action=0)
    return agent.parts.filter


@both
def test_one_update_by_hand(name):
    belief = observe(learner(1, name, prior=1.0, noise=1.0, forgetting=0.5), [1], 3.0)
    assert (belief.mean.item(), belief.covariance.item()) == pytest.approx((1.8, 0.6))


@both
def test_it_is_the_exact_kalman_filter_under_a_correlated_prior(name):
    root, rng = np.array([[2, 0, 0], [1, 1, 0], [-1, 3, 0.5]]), np.random.default_rng(0)
    agent = learner(3, name, root, prior=1.0, noise=0.5)
    features, rewards = rng.uniform(-1, 1, (6, 3)), rng.normal(size=6)
    for row, reward in zip(features, rewards, strict=True):
        belief = observe(agent, row, reward)
    covariance = np.linalg.inv(np.linalg.inv(root @ root.T) + features.T @ features / 0.25)
    assert belief.covariance == pytest.approx(covariance)
    assert belief.mean == pytest.approx(covariance @ features.T @ rewards / 0.25)
    agent.begin(pm.Scene((), [1, 1, 1]))
    assert agent.spread(calibrated=False) == pytest.approx(covariance.sum() ** 0.5)


@both
def test_a_vast_prior_and_a_tiny_noise_lose_no_precision(name):
    agent = learner(1, name, prior=1e4, noise=1e-4)
    for _ in range(1000):
        belief = observe(agent, [1], 3.0)
    assert belief.covariance.item() == pytest.approx(1e-11, rel=0.01, abs=0)


@both
def test_nearly_collinear_features_stay_finite_and_positive_while_forgetting(name):
    agent, rng = learner(3, name, forgetting=1e-3), np.random.default_rng(0)
    steps = []
    for _ in range(50):
        observe(agent, 1 + 1e-7 * rng.normal(size=3), rng.normal())
        steps.append(agent.trace[:2])
    belief = agent.parts.filter
    first_trace = 3 * belief.options.prior**2
    for step, lessons in 2000 * steps:
        belief.update(step, lessons, agent.belief)
    assert np.isfinite(belief.mean).all()
    assert np.linalg.eigvalsh(belief.covariance).min() > 0
    assert np.trace(belief.covariance) < 1.01 * first_trace


@pytest.mark.parametrize(
    ("name", "options", "values"),
    [
        ("kalman", {}, [0.5, 1, 0]),
        ("kalman", {"form": "semi-gradient"}, [0.5, 1, 0]),
        ("fitted", {"trace": 0.0}, [0.5, 1, 0]),
        ("kalman", {"form": "residual"}, [0.5, 0.75, 0.25]),
        ("sr-cdkf", {}, [0.5, 0.75, 0.25]),
    ],
)
def test_only_the_residual_forms_are_biased_on_three_states(name, options, values):
    agent, (a, b, c) = learner(3, name, **options), np.eye(3)
    for _ in range(300):
        for state, reward in ((b, 1.0), (c, 0.0)):
            observe(agent, a, 0.0, state)
            belief = observe(agent, state, reward)
    assert belief.mean == pytest.approx(values, abs=0.02)


def test_adaptive_noise_finds_the_true_noise():
    agent, rng = learner(1, "sr-cdkf", noise=5.0, adaptation=0.01), np.random.default_rng(0)
    for _ in range(1500):
        belief = observe(agent, [1], rng.normal(1, 0.2))
    assert belief.noise_variance**0.5 == pytest.approx(0.2, rel=0.25)


@both
def test_a_spread_that_was_not_measured_is_no_number(name):
    agent = learner(1, name)
    agent.begin(pm.Scene((), [1]))
    assert np.isnan(agent.spread()).all()


def test_fitted_keeps_a_bounded_memory_without_forgetting():
    agent = learner(2, "fitted", memory=40, interval=5)
    for features, reward in [([1, 0], 2.0)] * 20 + [([0, 1], -1.0)] * 300:
        belief = observe(agent, features, reward)
    assert len(belief.state()["rewards"]) <= 40
    assert belief.mean == pytest.approx([2, -1], abs=0.02)


def test_the_spread_of_fitted_is_the_standard_error_and_is_passed_back():
    """A leads to B, which pays 1 or -1. Both values are the mean of 200 such rewards."""
    agent, (a, b) = learner(2, "fitted", interval=400), np.eye(2)
    for reward in [1.0, -1.0] * 100:
        observe(agent, a, 0.0, b)
        observe(agent, b, reward)
    for state in (a, b):
        agent.begin(pm.Scene((), state))
        assert agent.spread() == pytest.approx([200**-0.5], rel=0.01)


def test_the_spread_of_fitted_covers_what_its_sweeps_have_yet_to_learn():
    """One sweep has given B its value of 1, but A still has its first value of 0."""
    agent, (a, b) = learner(2, "fitted", interval=100, sweeps=1), np.eye(2)
    for _ in range(50):
        observe(agent, a, 0.0, b)
        observe(agent, b, 1.0)
    agent.begin(pm.Scene((), a))
    assert (*agent.values(), *agent.spread()) == pytest.approx((0, 1), abs=0.02)
