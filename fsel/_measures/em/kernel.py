"""The E step of `expectation.py`, compiled, for the many rows that each lack a few values."""

import math

import numpy as np

from fsel._base.compile import any_order, helper, kernel
from fsel._base.numerics import Floats, Mask

# Beyond so many, an inverse takes longer here than a call of LAPACK, which rows can also share.
MOST_LACKING = 40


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
def add_rows_that_lack_few(
    scores: Floats,
    weights: Floats,
    precision: Floats,
    offsets: Floats,
    sums: Floats,
    half_products: Floats,
) -> Mask:
    """Add each row of `scores`, [column, row], to Σwẑ and H. Return those that lack too much."""
    n_columns, n_rows = scores.shape
    is_left = np.zeros(n_rows, np.bool_)
    z = np.empty(n_columns)
    lacking = np.empty(n_columns, np.int64)
    covariance = np.empty((MOST_LACKING, MOST_LACKING))
    residuals = np.empty(MOST_LACKING)  # (P μ − P z)_J

    for row in range(n_rows):
        size = 0
        for column in range(n_columns):
            is_missing = math.isnan(scores[column, row])
            z[column] = 0.0 if is_missing else scores[column, row]
            lacking[size] = column
            size += is_missing
        if size > MOST_LACKING:
            is_left[row] = True
            continue

        for i in range(size):
            residuals[i] = offsets[lacking[i]] - _dot(precision[lacking[i]], z)
            for j in range(size):
                covariance[i, j] = precision[lacking[i], lacking[j]]
        _invert(covariance, size)
        for i in range(size):
            z[lacking[i]] = _dot(covariance[i][:size], residuals[:size]) / 2

        weight = weights[row]
        for i in range(size):
            weighted = 2 * weight * z[lacking[i]]  # wẑ
            sums[lacking[i]] += weighted
            products = half_products[lacking[i]]
            for column in range(n_columns):
                products[column] += weighted * z[column]
            for j in range(size):
                products[lacking[j]] += weight * covariance[i, j] / 2
    return is_left
