import numpy as np
import pytest

from razbor.deciding.text.ridge import NormalEquations, Ridge


def test_held_out_predictions_equal_a_refit_without_the_group():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(40, 30)) / 5, np.eye(3)[rng.integers(3, size=40)]
    kernel = points @ points[:15].T
    groups = np.concatenate([np.arange(35), [0, 0, 7, 7, 7]])

    def fitted(rows):
        equations = NormalEquations(kernel[:15], 3)
        equations.add(kernel[rows], targets[rows])
        return Ridge(equations)

    held_out = fitted(groups >= 0).held_out(kernel, targets, groups)
    for row, group in enumerate(groups):
        assert held_out[row] == pytest.approx(kernel[row] @ fitted(groups != group).coefficients)
