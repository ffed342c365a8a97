"""Each column's mean and standard deviation, over the values that it has."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fsel._base.numerics import Floats, Ints
from fsel._measures.deviations import Deviations, Scale, rough_scale
from fsel._tables.batch import Batch
from fsel._tables.table import Table


@dataclass(frozen=True)
class Standardisation:
    """How values become standard scores: z = (x · 2**exponent − mean) / sd.

    The power of two keeps the squares of extreme values from overflowing. Each field is [column].
    """

    exponents: Ints
    means: Floats
    sds: Floats

    @classmethod
    def of(cls, table: Table) -> "Standardisation":
        """Return the standardisation of a table whose columns all vary, and are finite."""
        scale = rough_scale(table, table.columns)
        weight, sums, squares = table.sum_strips(table.columns, partial(_moments_of_batch, scale))
        variances = (squares - sums * sums / weight) / weight
        return cls(scale.exponents, scale.centres + sums / weight, np.sqrt(variances))

    def scores(self, values: Floats) -> Floats:
        """Return the standard scores of values that are laid out as [column, row]."""
        if self.exponents.any():
            values = np.ldexp(values, self.exponents[:, None])
        scores = values - self.means[:, None]
        scores *= 1 / self.sds[:, None]
        return scores

    def mean_filled_scores(self, values: Floats) -> Floats:
        """Return the standard scores, with 0 for a missing value."""
        scores = self.scores(values)
        np.putmask(scores, np.isnan(scores), 0)
        return scores

    def revised(self, means: Floats, sds: Floats) -> "Standardisation":
        """Return the standardisation of columns whose scores turn out to have these moments."""
        return Standardisation(self.exponents, self.means + means * self.sds, self.sds * sds)

    def in_own_units(self) -> tuple[Floats, Floats]:
        """Return the means and the standard deviations without the power of two."""
        return np.ldexp(self.means, -self.exponents), np.ldexp(self.sds, -self.exponents)


def _moments_of_batch(scale: Scale, batch: Batch, strip: slice) -> list[Floats]:
    """Return each column's total weight, sum of deviations and sum of squared deviations."""
    deviations = Deviations(batch, scale.of(strip))
    weights = np.ones(batch.n_rows) if batch.weights is None else batch.weights
    missing_weights = batch.sums(np.isnan(batch.values) * batch.by_row(weights))
    squares = batch.sums(deviations.terms, deviations.terms)
    return [weights.sum() - missing_weights, deviations.totals, squares]
