"""Small samples of format 2 still open. A change that fails here needs a new version."""

import shutil
from pathlib import Path

import pytest

import pellmell as pm
import pellmell_lab as lab

SAMPLES = Path(__file__).parent / "fixtures" / "format-2"


@pytest.mark.parametrize(
    ("learner", "values"),
    [
        ("default", [33.148779, 32.602234, 32.986532, 32.652018]),
        ("bayes", [0.293552, 0.29741, 0.298313, 0.297901]),
        ("mpc", [1.536129, 1.043532, 1.036734, 1.04626]),
    ],
)
def test_a_checkpoint_has_the_same_values_and_goes_on(learner, values):
    agent = pm.load(SAMPLES / f"{learner}.npz")
    assert agent.values()[:4] == pytest.approx(values, rel=1e-4)
    pm.train(agent, pm.make_environment(agent.spec), 5)
    assert agent.steps == 65


def test_a_run_folder_and_a_log_open(tmp_path):
    results = lab.resume(shutil.copytree(SAMPLES / "run", tmp_path / "run"), jobs=1)
    assert results.failures == [] and results.variants[0].curves[..., 1].sum() == 20
    assert len(lab.read_log(SAMPLES / "log.csv").steps) == 20
