"""The replay of whole blocks of a short table, as omics data often is.

With few rows, listing the cells one by one would cost far more than their sums. Here each column
gets one mean and one root, and a cell takes only its products and two divisions.
"""

import numpy as np

from fsel._base.memory import CACHED_VALUES, chunks
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import on_blas_threads
from fsel._measures.replay import extended
from fsel._measures.replay.correlations import Rounding, round_once, rounded_correlation
from fsel._measures.replay.extended import Wide, wide
from fsel._measures.replay.sums import accumulate, r_means, r_sums, repays_compiling

MOST_ROWS = 64  # with more, the compiled sums repay the listing of the cells


class ShortReplay:
    """R's correlations among complete columns. `values` is laid out as [column, row]."""

    @np.errstate(all="ignore")
    def __init__(self, values: Floats, rounding: Rounding) -> None:
        n_columns, n_rows = values.shape
        self._values = values
        self._rounding = rounding
        self._divisor = wide(n_rows - 1)
        if rounding is round_once:
            self._means = r_sums(values) / wide(n_rows)
        else:
            self._means = wide(r_means(values))

        each_with_itself = np.tile(np.arange(n_columns), (2, 1))
        squares = accumulate(values, each_with_itself, self._means, each_with_itself, None, False)
        self._variances = squares / self._divisor

    def rows(self, columns: Ints) -> Floats:
        """Return these rows of R's matrix. A cell that is undefined may hold anything."""
        strips = chunks(len(self._values), CACHED_VALUES // len(columns))
        all_columns = np.arange(len(self._values))
        blocks = on_blas_threads(lambda strip: self._block(columns, all_columns[strip]), strips)
        return np.hstack(list(blocks))

    @np.errstate(all="ignore")
    def _block(self, left: Ints, right: Ints) -> Floats:
        """Return the correlations as [left, right]."""
        covariances = self._sums_of_products(left, right) / self._divisor
        x_variances = self._variances[left][:, None]
        y_variances = self._variances[right][None, :]
        return rounded_correlation(self._rounding, covariances, x_variances, y_variances)

    def _sums_of_products(self, left: Ints, right: Ints) -> Wide:
        """Return the sums of products of deviations, as [left, right]."""
        columns = np.concatenate([left, right])
        values = self._values[columns]
        means = self._means[columns]
        if extended.IS_NATIVE:
            # BLAS has no long doubles, so NumPy adds the products in order, as R does.
            deviations = wide(values) - means[:, None]
            return np.dot(deviations[: len(left)], deviations[len(left) :].T)

        lanes = np.tile(np.arange(len(columns)), (2, 1))
        pairs = np.indices((len(left), len(right))).reshape(2, -1)
        pairs[1] += len(left)
        n_rows = values.shape[1]
        compiled = repays_compiling(n_rows * pairs.shape[1], n_rows)
        sums = accumulate(values, lanes, means, pairs, None, compiled)
        return sums[np.arange(pairs.shape[1]).reshape(len(left), len(right))]
