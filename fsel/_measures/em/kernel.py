"""The E step of `expectation.py`, compiled, for many rows that each lack values of their own."""

import math

import numpy as np

from fsel._base.compile import any_order, helper, kernel
from fsel._base.numerics import Floats, Ints


@any_order
def _dot(x: Floats, y: Floats) -> float:
    """Return the inner product of two vectors."""
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@helper
def _invert(matrix: Floats, size: int) -> None:
    """Invert the leading block in place, by Gauss-Jordan. It must be positive definite."""
    for k in range(size):
        pivot_row = matrix[k]
        scale = 1 / pivot_row[k]
        pivot_row[k] = 1
        for j in range(size):
            pivot_row[j] *= scale
        for i in range(size):
            if i != k:
                row = matrix[i]
                factor = row[k]
                row[k] = 0
                for j in range(size):
                    row[j] -= factor * pivot_row[j]


@kernel
def fill_rows(
    scores: Floats,
    weights: Floats,
    columns: Ints,
    precision_rows: Floats,
    offsets: Floats,
    covariance_sums: Floats,
) -> None:
    """Fill in the missing values of these columns of `scores`, and add each row's w P_JJ⁻¹.

    `scores` is [column, row]. The last three arguments have a row for each of `columns`.
    """
    z = np.empty(len(scores))
    lacking = np.empty(len(columns), np.int64)  # J, as positions in `columns`
    covariance = np.empty((len(columns), len(columns)))
    residuals = np.empty(len(columns))  # (P μ − P z)_J

    for row in range(len(weights)):
        size = 0
        for position in range(len(columns)):
            lacking[size] = position
            size += math.isnan(scores[columns[position], row])
        if size == 0:
            continue

        for column in range(len(z)):
            z[column] = 0.0 if math.isnan(scores[column, row]) else scores[column, row]
        for i in range(size):
            residuals[i] = offsets[lacking[i]] - _dot(precision_rows[lacking[i]], z)
            for j in range(size):
                covariance[i, j] = precision_rows[lacking[i], columns[lacking[j]]]
        _invert(covariance, size)

        for i in range(size):
            scores[columns[lacking[i]], row] = _dot(covariance[i][:size], residuals[:size])
            for j in range(size):
                covariance_sums[lacking[i], lacking[j]] += weights[row] * covariance[i, j]
