"""The E step: the sums that the table is expected to have, missing values included.

With the mean μ and the precision matrix P, a row that lacks the columns J expects there

    ẑ = μ_J − P_JJ⁻¹ P_Jo (z_o − μ_o),  with the covariance P_JJ⁻¹.

If z has 0 in J, that is ẑ = P_JJ⁻¹ (P μ − P z)_J.

Many columns may always be missing together, as a term's indicators are. Such a block B is first
integrated out, which leaves the others the precision P − P_·B P_BB⁻¹ P_B·. So its large inverse is
shared by all the rows that lack it, whatever else they lack.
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
_SMALLEST_BLOCK = 16  # columns; a smaller inverse costs less than the calls that would share it
_LARGEST_COMPILED = 128  # columns that a row lacks; beyond that, LAPACK inverts faster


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
        """Return the expected Σwz and Σwzzᵀ of one batch of rows."""
        batch = read(np.arange(len(self.precision)))
        weights = np.ones(batch.n_rows) if batch.weights is None else batch.weights
        scores = self.standardisation.scores(batch.values)
        is_missing = np.isnan(scores)
        in_block = _in_blocks(is_missing)
        singles = np.flatnonzero(is_missing.any(axis=1) & ~in_block)

        mean_lacking = np.count_nonzero(is_missing[singles]) / batch.n_rows
        step = self if mean_lacking <= _LARGEST_COMPILED else self._replace(compiled=False)

        covariance_sums = np.zeros(self.precision.shape)
        if not in_block.any():
            covariance_sums[np.ix_(singles, singles)] = step._fill_singles(
                scores, weights, singles, self.precision[singles], self.offsets[singles]
            )
        else:
            for block, rows in _patterns(is_missing & in_block[:, None]):
                own = scores.take(rows, axis=1)
                step._fill_with_block(own, weights[rows], block, singles, covariance_sums)
                scores[:, rows] = own

        sums = np.einsum("ij,j->i", scores, weights)
        if batch.weights is not None:
            scores *= np.sqrt(weights)
        return [sums, scores @ scores.T + covariance_sums]

    def _fill_with_block(
        self, scores: Floats, weights: Floats, block: Ints, singles: Ints, covariance_sums: Floats
    ) -> None:
        """Fill in rows that all lack one `block`, and add their covariances to the sums."""
        block_rows = self.precision[block]
        covariance = np.linalg.inv(block_rows[:, block])
        slopes = -covariance @ block_rows[:, singles]  # of the block on the single columns

        scores[block] = 0
        marginal_rows = self.precision[singles] + slopes.T @ block_rows
        marginal_offsets = self.offsets[singles] + slopes.T @ self.offsets[block]
        of_singles = self._fill_singles(scores, weights, singles, marginal_rows, marginal_offsets)
        scores[block] = covariance @ (self.offsets[block, None] - block_rows @ scores)

        # The uncertainty of the single columns is passed on to the block through the slopes.
        across = slopes @ of_singles
        covariance_sums[np.ix_(singles, singles)] += of_singles
        covariance_sums[np.ix_(block, singles)] += across
        covariance_sums[np.ix_(singles, block)] += across.T
        covariance_sums[np.ix_(block, block)] += weights.sum() * covariance + across @ slopes.T

    def _fill_singles(
        self,
        scores: Floats,
        weights: Floats,
        singles: Ints,
        precision_rows: Floats,
        offsets: Floats,
    ) -> Floats:
        """Fill in the missing values of these columns, given their rows of P and of P μ.

        Return Σw P_JJ⁻¹ among them.
        """
        covariance_sums = np.zeros((len(singles), len(singles)))
        if self.compiled:
            from fsel._measures.em.kernel import fill_rows  # loads numba

            fill_rows(scores, np.array(weights), singles, precision_rows, offsets, covariance_sums)
            return covariance_sums

        for lacking, rows in _patterns(np.isnan(scores[singles])):
            if not len(lacking):
                continue
            own_rows = precision_rows[lacking]
            covariance = np.linalg.inv(own_rows[:, singles[lacking]])
            cells = np.ix_(singles[lacking], np.array(rows))
            scores[cells] = 0
            scores[cells] = covariance @ (offsets[lacking, None] - own_rows @ scores[:, rows])
            covariance_sums[np.ix_(lacking, lacking)] += weights[rows].sum() * covariance
        return covariance_sums


def _in_blocks(is_missing: Mask) -> Mask:
    """Return which columns lack just the same rows as many others do, given [column, row]."""
    in_block = np.zeros(len(is_missing), bool)
    for rows, columns in _patterns(is_missing.T):
        in_block[columns] = len(rows) > 0 and len(columns) >= _SMALLEST_BLOCK
    return in_block


def _patterns(is_missing: Mask) -> Iterator[tuple[Ints, list[int]]]:
    """Yield each set of columns that some rows lack, with those rows, given [column, row]."""
    rows_by_pattern: dict[bytes, list[int]] = {}
    for row, bits in enumerate(np.packbits(is_missing.T, axis=1)):
        rows_by_pattern.setdefault(bits.tobytes(), []).append(row)
    for rows in rows_by_pattern.values():
        yield np.flatnonzero(is_missing[:, rows[0]]), rows
