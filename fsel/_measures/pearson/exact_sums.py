"""From sums that have no rounding worth the name, to covariances and variances."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fsel._base.types import Floats, Ints
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.pearson.deviations import Scale
from fsel._measures.pearson.sums import Sums, at_cells
from fsel._tables.profile import Profile, safe_exponents
from fsel._tables.table import Table


def _bits(table: Table) -> int:
    """With whole parts of this length, the products of a batch add up exactly."""
    return (52 - (min(table.n_rows, table.most_batch_rows) - 1).bit_length()) // 2


def scale_by_length(table: Table, means: Floats, lengths: Floats) -> Scale:
    """Products of columns shorter than 2 ** 26 add up exactly too, by Cauchy and Schwarz."""
    exponents = 26 - np.frexp(lengths)[1]
    return Scale(exponents, np.rint(np.ldexp(means, exponents)), lengths > 0, _bits(table))


@np.errstate(all="ignore")
def scale_for_split(table: Table, facts: Profile, may_be_shifted: Any = True) -> Scale:
    bits, safe = _bits(table), safe_exponents(facts.low, facts.high)
    exponents = safe + bits - np.frexp(np.ldexp(facts.high, safe) - np.ldexp(facts.low, safe))[1]
    centres = np.rint(np.ldexp(facts.middle * may_be_shifted, exponents))
    return Scale(exponents, np.nan_to_num(centres), facts.varies, bits)


@dataclass(frozen=True)
class ExactSums:
    sums: Sums
    left: Scale
    right: Scale

    @classmethod
    def of_whole_numbers(cls, sums: Sums, left: Scale, right: Scale) -> "ExactSums":
        return cls(Sums(*sums[:3], *map(DoubleDouble, sums[3:])), left, right)

    def moments(self, rows: Ints, columns: Ints) -> tuple[DoubleDouble, DoubleDouble, DoubleDouble]:
        """The covariances, and the variances on either side."""
        sums, at = self.sums, partial(at_cells, rows, columns)
        if np.size(sums.n_rows) == 1:
            n_rows, of_columns = sums.n_rows.item(), self._of_columns
            x, _, a = (part[rows] for part in of_columns)
            _, y_mean, b = (part[columns + len(sums.xy.high)] for part in of_columns)
        else:
            n_rows, weight = at(sums.n_rows), sums.weight.map(at)
            x, _, a = self._of_column(sums.x.map(at), sums.xx.map(at), weight, n_rows)
            _, y_mean, b = self._of_column(sums.y.map(at), sums.yy.map(at), weight, n_rows)
        return self._covariance(sums.xy.map(at), x, y_mean, n_rows), a, b

    @cached_property
    def _of_columns(self) -> tuple[DoubleDouble, DoubleDouble, DoubleDouble]:
        """Of the left columns and then the right ones, if they are the same for all partners."""
        sums = self.sums
        totals, squares = (
            DoubleDouble.joined([side.map(np.ravel) for side in sides])
            for sides in ((sums.x, sums.y), (sums.xx, sums.yy))
        )
        return self._of_column(
            totals, squares, sums.weight.map(np.ndarray.item), sums.n_rows.item()
        )

    def _of_column(
        self, total: DoubleDouble, squares: DoubleDouble, weight: DoubleDouble, n_rows: Any
    ) -> tuple[DoubleDouble, DoubleDouble, DoubleDouble]:
        """The sum, the mean and the variance."""
        total = DoubleDouble.sum_of(total.high, total.low)
        if self._is_centred:
            mean = DoubleDouble(total.high / weight.high)
        else:
            mean = total / DoubleDouble.sum_of(weight.high, weight.low)
        return total, mean, self._covariance(squares, total, mean, n_rows)

    def _covariance(
        self, xy: DoubleDouble, x: DoubleDouble, y_mean: DoubleDouble, n_rows: Any
    ) -> DoubleDouble:
        if self._is_centred:
            centred = DoubleDouble.sum_of(xy.high, xy.low - x.high * y_mean.high)
        else:
            centred = DoubleDouble.sum_of(xy.high, xy.low) - x * y_mean
        return centred / DoubleDouble(n_rows - 1)

    @cached_property
    def _is_centred(self) -> bool:
        """If split values average under 1, their means are smaller than the remainders' sums."""
        sums = self.sums
        return bool(self.left.bits) and all(
            (np.abs(total.high) <= sums.weight.high).all() for total in (sums.x, sums.y)
        )
