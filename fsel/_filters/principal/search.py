"""McCabe's (1984) principal variables, chosen greedily: a Cholesky factor, a pivot at a time."""

from collections.abc import Iterator

import numpy as np

from fsel._base.numerics import EPSILON, EXACT, Floats, Ints
from fsel._tables.batch import row_sums

_SAME = 1 - 1e-9  # gains within this ratio tie


def entries(matrix: Floats, keep: Ints) -> Iterator[tuple[int, Floats]]:
    """Each column as it enters, with every column's unexplained share after that.

    The residual matrix, `matrix` − factorᵀ factor, is never formed.
    """
    size, workspace = len(matrix), np.empty(matrix.shape)
    left, norms = np.ones(size), row_sums(matrix, matrix)
    # An updated norm keeps the rounding error of its first value, a sum of `size` terms, at each
    # of up to `size` steps.
    errors = 2 * size * EPSILON * norms
    for step in range(size):
        factor, candidates = workspace[:step], np.flatnonzero(left > EXACT)
        if step < len(keep):
            candidates = keep[[step]]
        elif len(candidates):
            gains = norms[candidates] / left[candidates]
            error = errors[candidates] / left[candidates]
            candidates = candidates[gains + error >= _SAME * (gains - error).max()]
        else:
            return
        residuals = matrix[candidates] - factor[:, candidates].T @ factor
        gains = row_sums(residuals, residuals) / left[candidates].clip(EXACT)
        column = candidates[best := np.argmax(gains >= _SAME * gains.max())]
        scale = left[column] ** -0.5 if left[column] > EXACT else 0  # `keep` may hold a copy
        row = workspace[step] = residuals[best] * scale
        norms += row * (row * (row @ row) - 2 * (matrix @ row - (factor @ row) @ factor))
        left = (left - row * row).clip(0)
        left[column] = 0
        yield int(column), left
