"""The nearest positive-definite correlation matrix, as `Matrix::nearPD(corr = TRUE)` finds it.

The cut-offs and the limit of 100 rounds are its defaults.
"""

import numpy as np

from fsel._base.messages import progress
from fsel._base.types import Floats


def nearest_correlation(matrix: Floats) -> Floats:
    """Higham's (2002) alternating projections, with Dykstra's correction."""
    correction = np.zeros_like(matrix)
    for _ in progress(range(100), "Repairing the matrix"):
        previous, corrected = matrix, matrix - correction
        values, vectors = np.linalg.eigh(corrected)
        matrix = (vectors * np.where(values > 1e-6 * values[-1], values, 0)) @ vectors.T
        correction = matrix - corrected
        np.fill_diagonal(matrix, 1)
        if np.linalg.norm(previous - matrix, np.inf) <= 1e-7 * np.linalg.norm(previous, np.inf):
            break

    values, vectors = np.linalg.eigh(matrix)
    matrix = (vectors * np.maximum(values, 1e-8 * values[-1])) @ vectors.T
    deviations = np.sqrt(matrix.diagonal())
    repaired: Floats = (matrix + matrix.T) / (2 * np.outer(deviations, deviations))
    return repaired
