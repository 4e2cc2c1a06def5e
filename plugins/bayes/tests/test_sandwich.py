"""The biases that the spread of `fitted` allows for, by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from pellmell_bayes.filters.fitted import sandwich
from pellmell_bayes.filters.fitted.regression import Backup


@pytest.mark.parametrize(
    ("errors", "bias"),
    [([2, 2], 2), ([1, 3], 3.5**0.5), ([-2, 2], 0)],  # mean^2 - variance / 2
)
def test_only_the_greedy_actions_errors_count_and_only_beyond_chance(errors, bias):
    shortfalls = np.array([0, 0, 1, 2, 3, 4, 5, 6, np.inf])
    equations = sandwich._Equations(None, np.array([*errors, *[-9] * 7]), None, shortfalls)
    assert sandwich._greedy_error([equations]) == pytest.approx(bias)


@pytest.mark.parametrize(
    ("values", "error", "regret"),
    [([5, 5], [1, -1], 1), ([5, 4], [1, -1], 0.5), ([5, 2], [1, -1], 0), ([5, 5], [1, 1], 0)],
)
def test_a_close_choice_costs_nothing_if_the_actions_err_alike(values, error, regret):
    """With one sign of the error, the second action gains 2 on the first."""
    block = SimpleNamespace(features=np.ones((1, 1), np.float32))
    regression = SimpleNamespace(candidates=np.eye(2), backup=Backup(0.5, 0, 0))
    equations = sandwich._Equations(block, None, np.array([values], float), None)
    draws = np.reshape(error, (1, 2, 1)) * 1.0
    assert sandwich._regrets(equations, regression, draws) == pytest.approx([0.5 * regret])
