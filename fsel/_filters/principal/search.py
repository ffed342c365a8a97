"""McCabe's (1984) principal variables, chosen greedily by a pivoted Cholesky factorisation.

Let R be the correlation matrix, and C the covariance matrix of the columns' residuals on those
that have entered. At first C = R. If column j enters, the variance explained rises by its gain,
Σ_i C_ij² / C_jj, and C becomes C − f fᵀ with f = C_j / √C_jj.

The vectors f are the rows of the factor F, so C = R − Fᵀ F. That matrix is never formed: only its
diagonal and its columns' sums of squares are updated, at one product with R for each step.
"""

from collections.abc import Iterator

import numpy as np

from fsel._base.numerics import EPSILON, EXACT, Floats, Ints, Mask
from fsel._tables.batch import row_sums

# Gains within this ratio of the largest are tied, and the earliest of those columns enters.
_TIE_RATIO = 1 - 1e-9


def entries(matrix: Floats, keep: Ints) -> Iterator[tuple[int, Floats]]:
    """Yield each column as it enters, with the share of every column's variance then unexplained.

    `matrix` is R, of shape (n, n), and the shares have shape (n,). The columns in `keep` enter
    first, in that order. The search ends when nothing is left to explain.
    """
    n = len(matrix)
    workspace = np.empty(matrix.shape)
    unexplained = np.ones(n)  # C_jj
    squares = row_sums(matrix, matrix)  # Σ_i C_ij²
    # An updated sum of squares keeps the rounding error of its first value, which is a sum of n
    # terms, and gains more at each of up to n steps. Each part is about n ε times that value.
    square_errors = 2 * n * EPSILON * squares

    for step in range(n):
        if step < len(keep):
            candidates = keep[[step]]
        else:
            candidates = _possible_leaders(squares, square_errors, unexplained)
        if len(candidates) == 0:
            return

        # Compute the candidates' gains afresh, free of the error that the updates have gathered.
        factor = workspace[:step]
        residuals = matrix[candidates] - factor[:, candidates].T @ factor  # their rows of C
        gains = row_sums(residuals, residuals) / unexplained[candidates].clip(EXACT)
        best = np.argmax(gains >= _TIE_RATIO * gains.max())
        column = candidates[best]

        # A column in `keep` may be explained already, as a copy is. It then adds nothing.
        scale = unexplained[column] ** -0.5 if unexplained[column] > EXACT else 0
        row = residuals[best] * scale  # f
        workspace[step] = row

        # Σ_i (C_ij − f_i f_j)² = Σ_i C_ij² + f_j (f_j fᵀf − 2 (C f)_j)
        product = matrix @ row - (factor @ row) @ factor  # C f
        squares += row * (row * (row @ row) - 2 * product)
        unexplained = (unexplained - row * row).clip(0)
        unexplained[column] = 0
        yield int(column), unexplained


def _possible_leaders(squares: Floats, square_errors: Floats, unexplained: Floats) -> Ints:
    """Return the columns whose gain may be the largest or tie with it, given the errors.

    The result is empty if all columns are explained.
    """
    columns = np.flatnonzero(unexplained > EXACT)
    if len(columns) == 0:
        return columns
    gains = squares[columns] / unexplained[columns]
    errors = square_errors[columns] / unexplained[columns]
    may_lead: Mask = gains + errors >= _TIE_RATIO * (gains - errors).max()
    return columns[may_lead]
