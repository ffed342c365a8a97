"""Whole correlation matrices: checking one that the caller passed, and repairing one."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fsel._base.memory import chunks
from fsel._base.messages import RepairedMatrixWarning, listing, pair_listing, progress, show, warn
from fsel._base.numerics import Floats, Ints, Mask, has_eigenvalues_above
from fsel._measures.measure import Settings, Stored
from fsel._measures.method import are_numeric
from fsel._tables.containers import Container
from fsel._tables.table import MemoryTable, Table

_ROUNDING_SLACK = 1e-6  # enough for a matrix that was computed in single precision

# The defaults of R's `Matrix::nearPD`. The tolerances of eigenvalues are relative to the largest.
_MOST_ITERATIONS = 100
_CONVERGED = 1e-7  # the relative change of the matrix, in the infinity norm
_NEGLIGIBLE_EIGENVALUE = 1e-6
_SMALLEST_EIGENVALUE = 1e-8


class Searched(Stored):
    """Estimates from a numerical search within ±`bound`, whose last digits in R are noise.

    Copies of a column get the same noise. `originals` has each column's first copy.
    """

    def __init__(
        self, matrix: Floats, tolerance: float, departs_from_r: bool, originals: Ints, bound: float
    ) -> None:
        super().__init__(matrix, tolerance, departs_from_r)
        self.originals = originals
        self.bound = bound


def rows_of_the_columns(container: Container, table: Table, left_out: Ints) -> Table:
    """Return the square part of a precomputed matrix that belongs to the examined columns.

    `table` has all the rows, but lacks the columns at the positions `left_out`. The rows of the
    result are in the order of its columns.
    """
    labels = container.labels
    if table.n_rows != len(labels):
        raise ValueError(
            f'Under method="precomputed", `data` must be a square matrix; got '
            f"{table.n_rows:,} × {len(labels):,}. For a table of rows, choose another method."
        )

    rows = np.arange(len(labels))
    index = container.index
    if index is not None and not index.equals(labels):
        if index.is_unique and labels.isin(index).all():
            rows = index.get_indexer(labels)
        elif not np.array_equal(index, rows):  # a default index only numbers the rows
            raise ValueError(
                f'Under method="precomputed", the rows of `data` must have the labels of its '
                f"columns; no row for {listing(labels[~labels.isin(index)])}."
            )
    return table.take_rows(np.delete(rows, left_out))


def symmetric_matrix(table: MemoryTable, _: Settings) -> Stored:
    """Check a precomputed correlation matrix, and return it as a measure.

    Rounding errors are removed: the lower triangle is mirrored, and values are clipped to [−1, 1].
    The diagonal is ignored, and set to 0.
    """

    def refuse_any(fails: Mask, strip: slice, rule: str, cure: str) -> None:
        """Raise a ValueError if any cell in these rows of the matrix breaks the rule."""
        cells = np.argwhere(fails)
        if cells.size:
            where = pair_listing(table.labels, cells[:, 0] + strip.start, cells[:, 1])
            raise ValueError(
                f'Under method="precomputed", `data` must {rule}; it fails at {where}. {cure}'
            )

    matrix = np.array(table.read(table.columns))
    np.fill_diagonal(matrix, 0)

    # Working on a strip of rows at a time keeps the temporary arrays small.
    for strip in chunks(len(matrix), 256):
        lower = matrix[strip, : strip.stop]
        upper = matrix[: strip.stop, strip].T

        out_of_range = np.abs(lower) > 1 + _ROUNDING_SLACK
        cure = "Scale it first; for a covariance matrix, divide by the standard deviations."
        refuse_any(out_of_range, strip, "hold values from -1 to 1", cure)
        is_close = np.isclose(lower, upper, rtol=0, atol=_ROUNDING_SLACK, equal_nan=True)
        refuse_any(~is_close, strip, "be symmetric", "Average it with its transpose.")

        diagonal_block = np.tril(matrix[strip, strip])
        matrix[: strip.start, strip] = lower[:, : strip.start].T
        matrix[strip, strip] = diagonal_block + diagonal_block.T
    return Stored(np.clip(matrix, -1, 1, out=matrix))


def refuse_a_correlation_matrix(container: Container, table: Table, left_out: Ints) -> None:
    """Raise a ValueError if `data` looks like a correlation matrix instead of a table of rows.

    Correlating the columns of a correlation matrix is nearly always a mistake.
    """
    size = len(container.labels)
    if table.n_rows == size:
        table = table.take_rows(np.delete(np.arange(size), left_out))
    if table.n_rows != table.n_columns or not are_numeric(table).all():
        return

    # A small corner rules out nearly every table of rows, so it is read before a large one.
    for columns in (table.columns[:8], table.columns[:2000]):
        corner = table.gathered().read(columns, slice(len(columns)))
        if (np.abs(corner) > 1 + _ROUNDING_SLACK).any():
            return
        if not np.allclose(corner, corner.T, rtol=0, atol=_ROUNDING_SLACK, equal_nan=True):
            return

    # A symmetric table of −1, 0 and 1, such as an identity matrix, may well be data.
    has_fractions = (np.abs(corner - np.rint(corner)) > _ROUNDING_SLACK).any()
    if has_fractions and _is_diagonal_of_correlations(corner.diagonal(), container):
        raise ValueError(
            "`data` is a correlation matrix, not a table of rows. Pass the table itself, or "
            'method="precomputed". To correlate the columns of the matrix, as R would, pass '
            "as_in_r=True."
        )


def _is_diagonal_of_correlations(diagonal: Floats, container: Container) -> bool:
    """Return whether the diagonal holds ones, or seems to have been blanked with 0 or NaN."""
    differs_from_one = np.abs(diagonal - 1) > _ROUNDING_SLACK  # false for NaN
    if not differs_from_one.any() and not np.isnan(diagonal).all():
        return True

    # A blank diagonal says less, so the rows must also be named after the columns. Integers do not
    # count as names, since default labels match by themselves.
    labels = container.labels
    if container.index is None or not container.index.equals(labels) or labels.dtype.kind == "i":
        return False
    return not (np.abs(diagonal) > 0).any()


def repaired(
    matrix: Floats, labels: pd.Index, slack: float, repair: Callable[[Floats], Floats]
) -> Floats:
    """Return `matrix`, or with a warning its positive-definite `repair` if it is indefinite.

    It counts as indefinite if an eigenvalue is below −`slack`. The slack is needed because copies
    of a column give an eigenvalue of 0, which rounding can make negative.
    """
    if has_eigenvalues_above(matrix, -slack):
        return matrix

    nearest = repair(matrix)
    change = np.abs(nearest - matrix)
    i, j = divmod(int(change.argmax()), len(matrix))
    warn(
        "The correlations did not form a positive-definite matrix, so a nearby one is used. The "
        f"largest change is {change.max():.2g}, between {show(labels[i])} and {show(labels[j])}.",
        RepairedMatrixWarning,
    )
    return nearest


def nearest_correlation(matrix: Floats) -> Floats:
    """Return the positive-definite correlation matrix that is nearest to a symmetric `matrix`.

    This is Higham's (2002) method of alternating projections with Dykstra's correction, with the
    tolerances of R's `Matrix::nearPD(corr = TRUE)`.
    """
    correction = np.zeros_like(matrix)
    for _ in progress(range(_MOST_ITERATIONS), "Repairing the matrix"):
        previous = matrix

        # Project onto the positive-semidefinite matrices.
        corrected = matrix - correction
        eigenvalues, eigenvectors = np.linalg.eigh(corrected)
        is_kept = eigenvalues > _NEGLIGIBLE_EIGENVALUE * eigenvalues[-1]
        matrix = (eigenvectors * np.where(is_kept, eigenvalues, 0)) @ eigenvectors.T
        correction = matrix - corrected

        # Project onto the matrices with a unit diagonal.
        np.fill_diagonal(matrix, 1)

        change = np.linalg.norm(previous - matrix, np.inf)
        if change <= _CONVERGED * np.linalg.norm(previous, np.inf):
            break
    return with_positive_eigenvalues(matrix)


def with_positive_eigenvalues(matrix: Floats) -> Floats:
    """Return the correlation matrix that results from raising the eigenvalues to just above 0."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    eigenvalues = np.maximum(eigenvalues, _SMALLEST_EIGENVALUE * eigenvalues[-1])
    matrix = (eigenvectors * eigenvalues) @ eigenvectors.T

    # Restore exact symmetry, and scale the diagonal back to 1.
    deviations = np.sqrt(matrix.diagonal())
    return np.asarray((matrix + matrix.T) / (2 * np.outer(deviations, deviations)))
