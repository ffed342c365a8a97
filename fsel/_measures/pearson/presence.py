"""Sums over the rows that two columns share, as matrix products."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsel._base.types import Floats, Mask
from fsel._tables.profile import row_sums


class Presence:
    """Which values are present in a block of rows. Only columns with gaps cost a product.

    A sum that is the same for all partners comes as a single row or column, which broadcasts.
    """

    def __init__(self, values: Floats, suspects: Mask) -> None:
        self.n_columns, self.n_rows = values.shape
        self.gappy = np.flatnonzero(suspects)
        part = values if len(self.gappy) == len(values) else values[self.gappy]
        # Single precision counts a block's rows exactly, and twice as fast.
        self._countable = (part == part).astype(np.float32)
        self._present = self._countable.astype(np.float64)

    def sums(self, terms: Floats, factors: Floats | None = None) -> Floats:
        """[i, j] is the sum of terms[i] * factors[i] where column j has a value."""
        if len(self.gappy):
            terms = terms if factors is None else terms * factors
            return self._beside_complete(terms @ self._present.T, terms)
        return row_sums(terms, factors)[:, None]

    def _beside_complete(self, with_gappy: NDArray[Any], terms: NDArray[Any]) -> Floats:
        if len(self.gappy) == self.n_columns:
            return with_gappy.astype(np.float64, copy=False)
        sums = np.repeat(row_sums(terms)[:, None], self.n_columns, axis=1)
        sums[:, self.gappy] = with_gappy
        return sums.astype(np.float64, copy=False)

    def count_shared(self, other: "Presence") -> Floats:
        """[i, j] is the number of rows that column i shares with the other's column j."""
        counts = np.full((1, other.n_columns if len(other.gappy) else 1), float(self.n_rows))
        counts[0, other.gappy] = other._countable.sum(axis=1)
        if len(self.gappy):
            own = other._beside_complete(self._countable @ other._countable.T, self._countable)
            counts = np.broadcast_to(counts, (self.n_columns, other.n_columns)).copy()
            counts[self.gappy] = own
        return counts
