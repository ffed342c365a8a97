"""Summaries of a table's columns, as values that are never changed once they are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsel._base.numerics import Floats, Ints, Mask
from fsel._tables.batch import Batch


@dataclass(frozen=True)
class Profile:
    """The range, sum and number of each column's values. Weights play no part in it."""

    low: Floats  # the lowest finite value; NaN if there is none
    high: Floats  # the highest finite value; NaN if there is none
    total: Floats  # the sum of the finite values
    n_finite: Ints
    count: Ints  # the values that are not missing, infinite ones included

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, batch: Batch) -> "Profile":
        """Return the profile of a batch's columns."""
        values = batch.values
        total = batch.sums(values)
        count = np.full(len(total), batch.n_rows, np.int64)
        n_finite = count

        # A finite sum shows that no value is missing or infinite.
        if not np.isfinite(total).all():
            finite = np.isfinite(values)
            n_finite = count - batch.counts(~finite)
            count = count - batch.counts(np.isnan(values))
            total = batch.sums(np.where(finite, values, 0))
            if (n_finite < count).any():
                values = np.where(finite, values, np.nan)

        low, high = batch.extremes(values)
        return cls(low, high, total, n_finite, count)

    @property
    def varies(self) -> Mask:
        """Whether each column has two different finite values."""
        return self.low < self.high

    @property
    def infinite(self) -> Mask:
        """Whether each column has an infinite value."""
        return self.n_finite < self.count

    @property
    def middle(self) -> Floats:
        """The mean of the finite values, or the midrange where their sum overflows."""
        with np.errstate(all="ignore"):
            mean = self.total / self.n_finite
        midrange = self.low / 2 + self.high / 2
        return np.clip(np.where(np.isfinite(mean), mean, midrange), self.low, self.high)

    def arrays(self) -> list[NDArray[Any]]:
        """Return the fields in order."""
        return [self.low, self.high, self.total, self.n_finite, self.count]

    def __getitem__(self, columns: Ints) -> "Profile":
        """Return the profile of these columns."""
        return Profile(*(array[columns] for array in self.arrays()))

    def beside(self, other: "Profile") -> "Profile":
        """Return the profile of these columns, followed by the other's."""
        pairs = zip(self.arrays(), other.arrays(), strict=True)
        return Profile(*(np.concatenate(pair) for pair in pairs))

    @np.errstate(all="ignore")
    def pooled_with(self, other: "Profile") -> "Profile":
        """Return the profile of the same columns over the rows of both."""
        return Profile(
            low=np.fmin(self.low, other.low),
            high=np.fmax(self.high, other.high),
            total=self.total + other.total,
            n_finite=self.n_finite + other.n_finite,
            count=self.count + other.count,
        )

    def recoded(self, level_sizes: Mapping[int, Ints]) -> "Profile":
        """Return a copy in which these categorical columns have so many rows of each code."""
        low, high, total, n_finite, count = (array.copy() for array in self.arrays())
        for column, sizes in level_sizes.items():
            codes = np.flatnonzero(sizes)
            low[column] = codes[0] if len(codes) else np.nan
            high[column] = codes[-1] if len(codes) else np.nan
            total[column] = codes @ sizes[codes]
            n_finite[column] = count[column]
        return Profile(low, high, total, n_finite, count)


def pool_profiles(one: Sequence[NDArray[Any]], other: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Pool two profiles that are given as their `arrays`, as `Table.sum_strips` holds them."""
    return Profile(*one).pooled_with(Profile(*other)).arrays()


@dataclass(frozen=True, eq=False)
class ColumnStatistics:
    """What is known of a table's columns without another pass over its rows.

    A statistic that is not known is None, or absent from `level_sizes`. All of them describe one
    set of rows, so a table with other rows starts again from `ColumnStatistics()`.
    """

    profile: Profile | None = None
    # By the position of a categorical column: the number of rows with each stored code.
    level_sizes: Mapping[int, Ints] = field(default_factory=dict)
    row_sample: Floats | None = None  # [column, row]; kept only where it is expensive to read
    target: "ColumnStatistics | None" = None  # those of the table's target, on the same rows

    def take_columns(self, columns: Ints) -> "ColumnStatistics":
        """Return the statistics of these columns, which may repeat."""
        level_sizes = {}
        if self.level_sizes:
            for position, column in enumerate(columns.tolist()):
                if column in self.level_sizes:
                    level_sizes[position] = self.level_sizes[column]
        profile = None if self.profile is None else self.profile[columns]
        row_sample = None if self.row_sample is None else self.row_sample[columns]
        return ColumnStatistics(profile, level_sizes, row_sample, self.target)

    def beside_target(self, n_columns: int) -> "ColumnStatistics":
        """Return the statistics of the table's `n_columns` columns, followed by its target."""
        target = self.target or ColumnStatistics()

        profile = None
        if self.profile is not None and target.profile is not None:
            profile = self.profile.beside(target.profile)

        level_sizes = dict(self.level_sizes)
        if target.level_sizes:
            level_sizes[n_columns] = target.level_sizes[0]

        row_sample = None
        if self.row_sample is not None and target.row_sample is not None:
            row_sample = np.vstack([self.row_sample, target.row_sample])
        return ColumnStatistics(profile, level_sizes, row_sample, self.target)

    def after_recoding(self) -> "ColumnStatistics":
        """Return what still holds when columns are read as other indicators: the stored codes."""
        return ColumnStatistics(level_sizes=self.level_sizes, target=self.target)

    def after_weighting(self) -> "ColumnStatistics":
        """Return what still holds when the rows get weights: all but the sample drawn by them."""
        target = None if self.target is None else self.target.after_weighting()
        return replace(self, row_sample=None, target=target)
