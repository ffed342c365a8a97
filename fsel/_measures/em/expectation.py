"""The E step: what the missing values are expected to add to the sums.

With the mean μ and the precision matrix P, a row that lacks the columns J expects there

    ẑ = μ_J − P_JJ⁻¹ P_Jo (z_o − μ_o),  with the covariance P_JJ⁻¹.

If z has 0 in J, that is ẑ = P_JJ⁻¹ (P μ − P z)_J. The row adds wẑ to the sums. It adds H + Hᵀ to
the sums of products, where the rows J of H are w ẑ (z + ẑ/2)ᵀ + w P_JJ⁻¹ / 2.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fsel._base.numerics import Floats, Ints, Mask
from fsel._base.workers import Compilation
from fsel._measures.standardisation import Standardisation
from fsel._tables.batch import BatchReader

_COMPILATION = Compilation()
_SECONDS_PER_PATTERN = 5e-5  # in NumPy, where nearly every row may have a pattern of its own


def repays_compiling(n_rows: int) -> bool:
    """Return whether the compiled kernel is worth loading for a round with so many rows to fill."""
    return _COMPILATION.repays(_SECONDS_PER_PATTERN * n_rows)


class Expectation(NamedTuple):
    """One round's E step."""

    standardisation: Standardisation
    precision: Floats
    offsets: Floats  # P μ
    compiled: bool

    def sums_of_batch(self, read: BatchReader) -> list[Floats]:
        """Return Σwẑ and H for one batch of rows."""
        batch = read(np.arange(len(self.precision)))
        weights = np.ones(batch.n_rows) if batch.weights is None else np.array(batch.weights)
        scores = self.standardisation.scores(batch.values)
        sums = np.zeros(len(self.precision))
        half_products = np.zeros(self.precision.shape)

        if self.compiled:
            from fsel._measures.em.kernel import add_rows_that_lack_few  # loads numba

            scores = np.ascontiguousarray(scores)
            is_left = add_rows_that_lack_few(
                scores, weights, self.precision, self.offsets, sums, half_products
            )
        else:
            is_left = np.asarray(np.isnan(scores).any(axis=0))

        scores = scores[:, is_left]
        weights = weights[is_left]
        for lacking, rows in _patterns(np.isnan(scores)):
            z = scores[:, rows]
            z[lacking] = 0
            precision_rows = self.precision[lacking]
            covariance = np.linalg.inv(precision_rows[:, lacking])
            filled = covariance @ (self.offsets[lacking, None] - precision_rows @ z)

            z[lacking] = filled / 2
            added = (filled * weights[rows]) @ z.T
            added[:, lacking] += covariance * (weights[rows].sum() / 2)
            half_products[lacking] += added
            sums[lacking] += filled @ weights[rows]
        return [sums, half_products]


def _patterns(is_missing: Mask) -> Iterator[tuple[Ints, list[int]]]:
    """Yield each set of columns that some rows lack, with those rows, given [column, row]."""
    rows_by_pattern: dict[bytes, list[int]] = {}
    for row, bits in enumerate(np.packbits(is_missing.T, axis=1)):
        rows_by_pattern.setdefault(bits.tobytes(), []).append(row)
    for rows in rows_by_pattern.values():
        yield np.flatnonzero(is_missing[:, rows[0]]), rows
