"""Sums over the rows that two columns share, as matrix products."""

from typing import Any

import numpy as np

from fsel._types import Floats, Mask


class Presence:
    """Which values are present in a block of rows. Only columns with gaps cost anything."""

    def __init__(self, values: Floats, suspects: Mask) -> None:
        self.n_columns, self.n_rows = values.shape
        self.gappy = np.flatnonzero(suspects)
        part = values if len(self.gappy) == len(values) else values[self.gappy]
        self.present = (part == part).astype(np.float64)

    def sum_where_present(self, terms: Floats, totals: Floats | None = None) -> Floats:
        """[i, j] is the sum of terms[i] over the rows in which column j has a value.

        If no column has a gap, the result has a single column, which broadcasts.
        """
        if len(self.gappy) == self.n_columns:
            return terms @ self.present.T
        sums = (terms.sum(axis=1) if totals is None else totals)[:, None]
        if len(self.gappy):
            sums = np.repeat(sums, self.n_columns, axis=1)
            sums[:, self.gappy] = terms @ self.present.T
        return sums

    def count_shared(self, other: "Presence") -> Any:
        """[i, j] is the number of rows that column i shares with the other's column j."""
        if len(self.gappy) == self.n_columns:
            return other.sum_where_present(self.present)
        counts = np.full((1, other.n_columns if len(other.gappy) else 1), float(self.n_rows))
        counts[0, other.gappy] = other.present.sum(axis=1)
        if len(self.gappy):
            counts = np.repeat(counts, self.n_columns, axis=0)
            counts[self.gappy] = other.sum_where_present(self.present)
        return counts
