"""Some rows of some columns: what a sum over the rows works on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fsel._base.numerics import Floats, Ints, Mask


@dataclass(frozen=True)
class Batch:
    """`values` is [column, row], with NaN for gaps.

    A sparse batch holds only some values. Code serves them too if it works on values one
    by one, keeps zero at zero, and leaves the rest to these methods.
    """

    values: Floats
    weights: Floats | None = None  # of the rows

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[1])

    def by_column(self, per_column: NDArray[Any]) -> NDArray[Any]:
        """A number for each column, arranged to go with `values`."""
        return per_column[:, None]

    def by_row(self, per_row: NDArray[Any]) -> NDArray[Any]:
        return per_row

    def sums(self, terms: NDArray[Any], factors: Floats | None = None) -> Floats:
        """For each column, the sum of its terms, or of their products with factors."""
        return row_sums(terms, factors)

    def counts(self, which: Mask) -> Ints:
        return np.count_nonzero(which, axis=1) if which.any() else np.zeros(len(which), np.int64)

    def extremes(self, terms: Floats) -> tuple[Floats, Floats]:
        """Each column's lowest and highest term, gaps aside."""
        return np.fmin.reduce(terms, axis=1), np.fmax.reduce(terms, axis=1)

    def any_between(self, low: Floats, high: Floats) -> Mask:
        inside = (self.by_column(low) < self.values) & (self.values < self.by_column(high))
        return self.counts(inside) > 0

    def matrix(self, terms: Floats) -> Any:
        """The terms as [column, row], for `products`."""
        return terms

    def present(self, columns: Ints) -> Mask:
        """[column, row]: where these columns have a value."""
        values = self.values if len(columns) == len(self.values) else self.values[columns]
        present: Mask = values == values
        return present


# Gives the batch of any columns, always on the same rows.
BatchReader: TypeAlias = Callable[[Ints], Batch]


def products(left: Any, right: Any) -> Floats:
    """[i, j] is the sum of left[i] * right[j]. Given one array twice, NumPy computes only half."""
    sums = left @ right.T
    dense: Floats = sums if isinstance(sums, np.ndarray) else sums.toarray()
    return dense


def row_sums(terms: NDArray[Any], factors: Floats | None = None) -> Floats:
    """The sum of each row's terms, or of their products with factors. Faster than np.sum."""
    operands = ("ij->i", terms) if factors is None else ("ij,ij->i", terms, factors)
    sums: Floats = np.einsum(*operands)
    return sums
