"""Kernel ridge regression on landmarks (Nyström), with held-out predictions in closed form."""

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, solve_triangular

from razbor.deciding.inputs import Floats, Ints

PENALTY = 0.6
JITTER = 1e-3


class NormalEquations:
    """Summed over chunks of labels, so that memory depends on the landmarks only.

    In float64, because they square the kernel's condition number.
    """

    def __init__(self, among_landmarks: Floats, outcomes: int) -> None:
        self.left = np.array(among_landmarks, np.float64, order="F") * PENALTY
        self.left[np.diag_indices_from(self.left)] += JITTER
        self.right = np.zeros((len(self.left), outcomes))

    def add(self, kernel: Floats, targets: Floats) -> None:
        transposed = kernel.astype(np.float64).T
        self.left = blas.dsyrk(1.0, transposed, beta=1.0, c=self.left, lower=1, overwrite_c=1)
        self.right += transposed @ targets


class Ridge:
    """The solution. It takes over the memory of its equations."""

    def __init__(self, equations: NormalEquations) -> None:
        self.factor = cholesky(equations.left, lower=True, overwrite_a=True, check_finite=False)
        self.coefficients: Floats = cho_solve((self.factor, True), equations.right, check_finite=False)

    def held_out(self, kernel: Floats, targets: Floats, groups: Ints) -> Floats:
        """What each of these training rows would get from a fit without its group. Groups come whole."""
        whitened = solve_triangular(self.factor, kernel.T, lower=True, check_finite=False).T
        residuals = targets - kernel @ self.coefficients
        errors = residuals / (1 - np.einsum("ij,ij->i", whitened, whitened))[:, None]
        for group in np.flatnonzero(np.bincount(groups) > 1):
            rows = groups == group
            leverage = whitened[rows] @ whitened[rows].T
            errors[rows] = np.linalg.solve(np.eye(len(leverage)) - leverage, residuals[rows])
        return np.asarray(targets - errors)
