"""Whole matrices: the caller's own, under method="precomputed", and the repair of one."""

from contextlib import suppress

import numpy as np
import pandas as pd

from fsel._base.memory import chunks
from fsel._base.messages import RepairedMatrixWarning, listing, pair_listing, progress, show, warn
from fsel._base.numerics import Floats, Ints
from fsel._measures.measure import Settings, Stored
from fsel._measures.method import are_numeric
from fsel._tables.containers import Container
from fsel._tables.table import MemoryTable, Table

_ROUNDING_SLACK = 1e-6  # enough for a matrix that was computed in single precision


def rows_of_the_columns(container: Container, table: Table, left_out: Ints) -> Table:
    """The square part of the matrix that has the examined columns, its rows in their order."""
    labels, index = container.labels, container.index
    if table.n_rows != len(labels):
        raise ValueError(
            f'Under method="precomputed", `data` must be a square matrix; got '
            f"{table.n_rows:,} × {len(labels):,}. For a table of rows, choose another method."
        )
    rows = np.arange(len(labels))
    # A default index only numbers the rows.
    if index is not None and not index.equals(labels):
        if index.is_unique and labels.isin(index).all():
            rows = index.get_indexer(labels)
        elif not np.array_equal(index, rows):
            raise ValueError(
                f'Under method="precomputed", the rows of `data` must have the labels of its '
                f"columns; no row for {listing(labels[~labels.isin(index)])}."
            )
    return table.take_rows(np.delete(rows, left_out))


def symmetric_matrix(table: MemoryTable, _: Settings) -> Stored:
    def refuse(rule: str, strip: slice, cells: Ints, cure: str) -> None:
        if cells.size:
            where = pair_listing(table.labels, cells[:, 0] + strip.start, cells[:, 1])
            raise ValueError(
                f'Under method="precomputed", `data` must {rule}; it fails at {where}. {cure}'
            )

    matrix = np.array(table.read(table.columns))
    np.fill_diagonal(matrix, 0)
    for strip in chunks(len(matrix), 256):
        lower, upper = matrix[strip, : strip.stop], matrix[: strip.stop, strip].T
        cure = "Scale it first; for a covariance matrix, divide by the standard deviations."
        beyond = np.abs(lower) > 1 + _ROUNDING_SLACK
        refuse("hold values from -1 to 1", strip, np.argwhere(beyond), cure)
        close = np.isclose(lower, upper, rtol=0, atol=_ROUNDING_SLACK, equal_nan=True)
        refuse("be symmetric", strip, np.argwhere(~close), "Average it with its transpose.")
        corner = np.tril(matrix[strip, strip])
        matrix[: strip.start, strip] = lower[:, : strip.start].T
        matrix[strip, strip] = corner + corner.T
    return Stored(np.clip(matrix, -1, 1, out=matrix))


def refuse_a_correlation_matrix(container: Container, table: Table, left_out: Ints) -> None:
    """Correlating the columns of a correlation matrix is nearly always a slip."""
    size = len(container.labels)
    if table.n_rows == size:
        table = table.take_rows(np.delete(np.arange(size), left_out))
    if table.n_rows != table.n_columns or not are_numeric(table).all():
        return
    labelled = container.index is not None and container.index.equals(container.labels)
    # A corner settles it for nearly every table of rows.
    for columns in (table.columns[:8], table.columns[:2000]):
        matrix = table.gathered().read(columns, slice(len(columns)))
        if (np.abs(matrix) > 1 + _ROUNDING_SLACK).any():
            return
        if not np.allclose(matrix, matrix.T, rtol=0, atol=_ROUNDING_SLACK, equal_nan=True):
            return
    diagonal = matrix.diagonal()
    is_unit = not (np.abs(diagonal - 1) > _ROUNDING_SLACK).any() and not np.isnan(diagonal).all()
    is_blanked = (
        labelled and container.labels.dtype.kind != "i" and not (np.abs(diagonal) > 0).any()
    )
    has_fractions = (np.abs(matrix - np.rint(matrix)) > _ROUNDING_SLACK).any()
    if (is_unit or is_blanked) and has_fractions:
        raise ValueError(
            "`data` is a correlation matrix, not a table of rows. Pass the table itself, or "
            'method="precomputed". To correlate the columns of the matrix, as R would, pass '
            "as_in_r=True."
        )


def repaired(matrix: Floats, labels: pd.Index, slack: float) -> Floats:
    """The nearest positive-definite matrix, with a warning, if an eigenvalue is below −`slack`.

    Copies leave an eigenvalue of 0, to which rounding gives either sign.
    """
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(matrix + np.diag(np.full(len(matrix), slack)))
        return matrix
    change = np.abs((nearest := nearest_correlation(matrix)) - matrix)
    i, j = divmod(int(change.argmax()), len(matrix))
    warn(
        "The correlations did not form a positive-definite matrix, so the nearest one is used. The "
        f"largest change is {change.max():.2g}, between {show(labels[i])} and {show(labels[j])}.",
        RepairedMatrixWarning,
    )
    return nearest


def nearest_correlation(matrix: Floats) -> Floats:
    """Higham's (2002) alternating projections, with Dykstra's correction.

    The cut-offs and the limit of 100 rounds are those of R's `Matrix::nearPD(corr = TRUE)`.
    """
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
    return np.asarray((matrix + matrix.T) / (2 * np.outer(deviations, deviations)))
