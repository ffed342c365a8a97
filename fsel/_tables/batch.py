"""A batch is some rows of some columns: the unit that a sum over the rows works on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fsel._base.numerics import Floats, Ints, Mask


@dataclass(frozen=True)
class Batch:
    """Some rows of some columns, and the weights of those rows.

    The methods take `terms`: an array that is computed from `values` and has the same shape.

    A sparse table gives a subclass whose `values` leave out the zeros. Code works for both classes
    if it transforms the values element by element, maps zero to zero, and leaves broadcasting and
    reductions to these methods.
    """

    values: Floats  # (n_columns, n_rows), with NaN for missing values
    weights: Floats | None = None  # (n_rows,)

    @property
    def n_rows(self) -> int:
        """The number of rows in the batch."""
        return int(self.values.shape[1])

    def by_column(self, per_column: NDArray[Any]) -> NDArray[Any]:
        """Arrange one number for each column so that it broadcasts against `values`."""
        return per_column[:, None]

    def by_row(self, per_row: NDArray[Any]) -> NDArray[Any]:
        """Arrange one number for each row so that it broadcasts against `values`."""
        return per_row

    def sums(self, terms: NDArray[Any], factors: Floats | None = None) -> Floats:
        """Return each column's sum of `terms`, or of `terms * factors`."""
        return row_sums(terms, factors)

    def counts(self, which: Mask) -> Ints:
        """Return each column's number of true entries in `which`."""
        if not which.any():  # much faster than counting
            return np.zeros(len(which), np.int64)
        counts: Ints = np.count_nonzero(which, axis=1)
        return counts

    def extremes(self, terms: Floats) -> tuple[Floats, Floats]:
        """Return each column's lowest and highest term, ignoring missing values."""
        return np.fmin.reduce(terms, axis=1), np.fmax.reduce(terms, axis=1)

    def any_between(self, low: Floats, high: Floats) -> Mask:
        """Return whether each column has a value strictly between its `low` and its `high`."""
        inside = (self.by_column(low) < self.values) & (self.values < self.by_column(high))
        return self.counts(inside) > 0

    def matrix(self, terms: Floats) -> Any:
        """Return `terms` as a dense or sparse matrix, (n_columns, n_rows), for `products`."""
        return terms

    def present(self, columns: Ints) -> Mask:
        """Return where these columns are not missing, with shape (len(columns), n_rows)."""
        values = self.values if len(columns) == len(self.values) else self.values[columns]
        present: Mask = values == values  # only NaN differs from itself
        return present


# Takes the positions of any columns and returns their batch, always on the same rows.
BatchReader: TypeAlias = Callable[[Ints], Batch]


def products(left: Any, right: Any) -> Floats:
    """Return `left @ right.T` as a dense array, for dense or sparse matrices.

    If both are the same array, NumPy computes only half of the symmetric result.
    """
    sums = left @ right.T
    dense: Floats = sums if isinstance(sums, np.ndarray) else sums.toarray()
    return dense


def row_sums(terms: NDArray[Any], factors: Floats | None = None) -> Floats:
    """Return the sums of `terms`, or of `terms * factors`, along the second of their two axes."""
    # einsum is faster than np.sum here, and needs no temporary array for the products.
    if factors is None:
        sums: Floats = np.einsum("ij->i", terms)
        return sums
    sums_of_products: Floats = np.einsum("ij,ij->i", terms, factors)
    return sums_of_products
