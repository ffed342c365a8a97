"""A matrix that exists already, seen as a measure."""

import numpy as np

from fsel._base.messages import listing, show
from fsel._base.types import Floats, Ints
from fsel._measures.measure import Measure
from fsel._tables.containers import Container
from fsel._tables.table import Table, as_slice, runs

_ROUNDING_SLACK = 1e-6  # enough for a matrix that was computed in single precision


class Stored(Measure):
    can_travel = False  # reading a cell costs less than sending it

    def __init__(self, matrix: Floats) -> None:
        self.matrix, self.n_columns = matrix, len(matrix)

    def block(self, left: Ints, right: Ints) -> Floats:
        rows, columns = as_slice(left), as_slice(right)
        if isinstance(rows, slice) or isinstance(columns, slice):
            return np.array(self.matrix[rows, columns])
        return self.matrix.take(left[:, None].astype(np.intp) * self.n_columns + right)


def read_precomputed(container: Container, table: Table, ignored: Ints) -> Stored:
    """Check the user's association matrix, and make it exactly symmetric."""
    labels, index = container.labels, container.index
    if container.n_rows != len(labels):
        raise ValueError(
            f'Under method="precomputed", `data` must be a square matrix; got '
            f"{container.n_rows:,} × {len(labels):,}. For a table of rows, choose another method."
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
    matrix = np.array(table.take_rows(np.delete(rows, ignored)).read(table.columns))
    np.fill_diagonal(matrix, 0)
    for strip in runs(len(matrix), 256):
        lower, upper = matrix[strip, : strip.stop], matrix[: strip.stop, strip].T
        cure = "Scale it first; for a covariance matrix, divide by the standard deviations."
        if (cells := np.argwhere(np.abs(lower) > 1 + _ROUNDING_SLACK)).size:
            raise _refusal("hold values from -1 to 1", table, strip, cells, cure)
        close = np.isclose(lower, upper, rtol=0, atol=_ROUNDING_SLACK, equal_nan=True)
        if (cells := np.argwhere(~close)).size:
            raise _refusal("be symmetric", table, strip, cells, "Average it with its transpose.")
        corner = np.tril(matrix[strip, strip])
        matrix[: strip.start, strip] = lower[:, : strip.start].T
        matrix[strip, strip] = corner + corner.T
    return Stored(np.clip(matrix, -1, 1, out=matrix))


def _refusal(rule: str, table: Table, strip: slice, cells: Ints, cure: str) -> ValueError:
    def pair(cell: Ints) -> str:
        return f"({show(table.labels[strip.start + cell[0]])}, {show(table.labels[cell[1]])})"

    return ValueError(
        f'Under method="precomputed", `data` must {rule}; '
        f"it fails at {listing(cells, pair)}. {cure}"
    )
