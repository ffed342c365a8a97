"""What one pass over the rows tells of each column."""

from dataclasses import dataclass, fields
from functools import cached_property
from operator import add
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fsel._base.types import Floats, Ints, Mask
from fsel._tables.batch import Batch
from fsel._tables.table import Table


@dataclass(frozen=True)
class Profile:
    """Weights play no part in it."""

    low: Floats  # of the finite values, as are `high` and `total`; NaN if there are none
    high: Floats
    total: Floats
    n_finite: Ints
    count: Ints  # values, infinite ones included

    @property
    def varies(self) -> Mask:
        return self.low < self.high

    @property
    def infinite(self) -> Mask:
        return self.n_finite < self.count

    @cached_property
    def middle(self) -> Floats:
        """The mean of the finite values, or halfway where their sum overflows."""
        with np.errstate(all="ignore"):
            mean = self.total / self.n_finite
        halfway = self.low / 2 + self.high / 2
        return np.clip(np.where(np.isfinite(mean), mean, halfway), self.low, self.high)

    def __getitem__(self, columns: Ints) -> "Profile":
        return Profile(*(getattr(self, field.name)[columns] for field in fields(self)))


_of_distant_tables: "WeakKeyDictionary[Table, Profile]" = WeakKeyDictionary()


def profile(table: Table, columns: Ints | None = None) -> Profile:
    columns = table.columns if columns is None else columns
    if not table.is_distant:
        return _in_one_pass(table, columns)
    if table not in _of_distant_tables:
        _of_distant_tables[table] = _in_one_pass(table, table.columns)
    return _of_distant_tables[table][columns]


def rows_present(table: Table) -> Ints:
    """Each column's number of values: `Profile.count`, at a fraction of the cost."""
    if table.is_distant:
        return profile(table).count
    (n_gaps,) = table.sum_strips(table.columns, lambda b, _: [b.counts(np.isnan(b.values))])
    return np.asarray(table.n_rows - n_gaps)


def _in_one_pass(table: Table, columns: Ints) -> Profile:
    totals = table.sum_strips(columns, lambda b, _: vars(profile_of(b)).values(), join_profiles)
    return Profile(*totals)


@np.errstate(all="ignore")
def join_profiles(one: list[Any], other: list[Any]) -> list[Any]:
    """Each is a list of a `Profile`'s fields."""
    (low, high, *sums), (later_low, later_high, *later_sums) = one, other
    return [np.fmin(low, later_low), np.fmax(high, later_high), *map(add, sums, later_sums)]


@np.errstate(all="ignore")
def profile_of(batch: Batch) -> Profile:
    values, total = batch.values, batch.sums(batch.values)
    n_finite = count = np.full(len(total), batch.n_rows, np.int64)
    if not np.isfinite(total).all():
        finite = np.isfinite(values)
        n_finite, count = count - batch.counts(~finite), count - batch.counts(np.isnan(values))
        total = batch.sums(np.where(finite, values, 0))
        if (n_finite < count).any():
            values = np.where(finite, values, np.nan)
    return Profile(*batch.extremes(values), total, n_finite, count)


def safe_exponents(low: Floats, high: Floats) -> Ints:
    """The powers of two that bring extreme columns to where squares neither overflow nor vanish."""
    exponents = np.frexp(np.maximum(np.abs(low), np.abs(high)))[1]
    return np.where(np.abs(exponents) > 100, -exponents, 0).astype(np.int32)
