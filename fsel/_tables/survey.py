"""A first pass over a Dask table's partitions, so that a value gets the same number in each.

A column is *plain* in a partition if its numbers there do not depend on the other rows, as with
floats. Any other column, such as text, is numbered from its distinct values in all partitions.
The same pass collects the statistics that would otherwise take passes of their own.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from fsel._base.labels import label_positions
from fsel._base.messages import show
from fsel._base.numerics import Floats, Ints, first_of_each
from fsel._tables.array import ArrayTable
from fsel._tables.columns import Column, ColumnType, Kind, Storage, read_column, seconds_since
from fsel._tables.containers import Container
from fsel._tables.summaries import ColumnStatistics, Profile
from fsel._tables.table import Table, evenly_spaced_rows

_MOST_VALUES = 10_000  # distinct values of a column; each is sent to every partition


def _is_plain(type_: ColumnType) -> bool:
    """Return whether the whole column has this type and these numbers if all partitions do."""
    if type_.storage is Storage.CATEGORY:  # it may use two levels here, and two others there
        return type_.kind is Kind.NOMINAL or len(type_.levels) <= 2
    return type_.storage is Storage.ORDERED or (type_.is_numeric and not type_.origin)


def _are_alike(one: ColumnType, other: ColumnType) -> bool:
    """Return whether two plain types have the same storage and the same levels."""
    return one.storage is other.storage and (one.levels is None or one.levels.equals(other.levels))


def _concatenate(first: "pd.Series[Any]", second: "pd.Series[Any]") -> "pd.Series[Any]":
    """Join two parts of a column as Dask's `compute()` joins them."""
    parts = [first, second]
    if not any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return pd.concat(parts, ignore_index=True)
    try:
        return pd.Series(union_categoricals(parts), name=first.name)
    except (TypeError, AttributeError):  # the latter, if only one is categorical
        raise TypeError(
            f"The partitions of {show(first.name)} differ in their categories' type or order. "
            "Give them one list, with `astype(pd.CategoricalDtype([...]))`."
        ) from None


class _Form(NamedTuple):
    """How a partition holds a column's values."""

    storage: Storage
    is_huge: bool  # whole numbers that are too large for doubles


@dataclass(frozen=True)
class _Distinct:
    """The distinct values of a column that is not plain, in the partitions surveyed so far."""

    values: "pd.Series[Any]"  # in order of appearance; at most `_MOST_VALUES` + 1
    counts: NDArray[Any]  # the number of rows with each
    forms: set[_Form]  # of the partitions in which the column has values

    @classmethod
    def of(
        cls,
        series: "pd.Series[Any]",
        numbers: NDArray[Any],
        counts: NDArray[Any] | None,
        forms: set[_Form],
    ) -> "_Distinct":
        """Find the distinct items of a series, which has been read as these `numbers`.

        `counts` has the number of rows that each item stands for, or is None for one each.
        """
        codes, _ = pd.factorize(numbers, use_na_sentinel=False)
        totals = np.bincount(codes, counts)
        firsts = first_of_each(codes, len(totals))[: _MOST_VALUES + 1]
        return cls(series.take(firsts).reset_index(drop=True), totals[: len(firsts)], forms)

    def __add__(self, later: "_Distinct") -> "_Distinct":
        values = _concatenate(self.values, later.values)
        counts = np.concatenate([self.counts, later.counts])
        return _Distinct.of(values, read_column(values).values, counts, self.forms | later.forms)

    @cached_property
    def _as_column(self) -> Column:
        return read_column(self.values)

    @property
    def _is_complete(self) -> bool:
        """Whether `values` has all of the column's distinct values."""
        return len(self.values) <= _MOST_VALUES

    @cached_property
    def type(self) -> ColumnType:
        """The type of the whole column. A TypeError, if its partitions cannot be numbered alike."""
        type_ = self._as_column.type
        # Times and huge numbers need no list of values, only an origin to subtract.
        has_origin = type_.storage is Storage.TIME or bool(type_.origin)
        if self._is_complete or (has_origin and len(self.forms) == 1):
            return type_
        raise TypeError(
            f"A column of a Dask table may have {_MOST_VALUES:,} different values if they are "
            f"text, or differ in kind between partitions; {show(self.values.name)} has more. "
            "Convert it with `astype(float)`, or leave it out with `ignore=[...]`."
        )

    def level_sizes(self) -> Ints:
        """Return the number of rows with each code of a categorical column."""
        codes = self._as_column.values
        present = codes >= 0
        sizes = np.zeros(len(self.type.levels), np.int64)
        sizes[codes[present].astype(np.intp)] = self.counts[present]
        return sizes

    def renumber(self, series: "pd.Series[Any]", own: Column) -> NDArray[Any]:
        """Return the numbers that a partition's series has in the whole column.

        `own` is the same series as the partition reads it by itself.
        """
        if own.type.storage is Storage.TEXT and self.type.storage is Storage.TEXT:
            # Translating the codes spares hashing each text again. The last is for missing values.
            new_codes = np.append(label_positions(own.type.levels, self.type.levels), np.nan)
            own_codes: Ints = np.nan_to_num(own.values, nan=-1).astype(np.intp, copy=False)
            return new_codes[own_codes]
        if self._is_complete:
            # Behind all the distinct values, the series is numbered as they are.
            return read_column(_concatenate(self.values, series)).values[len(self.values) :]
        if self.type.storage is Storage.TIME:
            return seconds_since(series, self.type.start)
        return (series.astype(object) - self.type.origin).to_numpy(float, na_value=np.nan)


class Fingerprint(NamedTuple):
    """Enough of a partition to show, at little cost, that its rows have changed or moved."""

    n_rows: int
    checksum: int  # of its `row_sample`

    @classmethod
    def of(cls, table: Table) -> "Fingerprint":
        """Return the fingerprint of one partition."""
        return cls(table.n_rows, crc32(table.row_sample(table.columns).tobytes()))


class _Sample(NamedTuple):
    """A partition's `row_sample`, with what it takes to renumber it as the whole table would."""

    numbers: Floats  # [column, row], as the partition reads them by itself
    types: list[ColumnType]
    series: "dict[int, pd.Series[Any]]"  # the same rows of the columns that are not plain


@dataclass(frozen=True)
class Numbering:
    """What a partition needs from the survey in order to be read as a part of the whole table."""

    fingerprints: list[Fingerprint]
    distinct: dict[int, _Distinct]

    def read(self, partition: Container, columns: Ints, index: int) -> ArrayTable:
        """Read the partition with this index, and check that it has the rows that were surveyed."""
        table = partition.table(columns)
        assert isinstance(table, ArrayTable)
        if Fingerprint.of(table) != self.fingerprints[index]:
            raise ValueError(
                "The Dask table gives other rows, or another order, each time it is computed, as "
                'with `shuffle_method="disk"` or "p2p". Call `persist()` on it first.'
            )
        if not self.distinct:
            return table

        store = list(table.store)
        for position, distinct in self.distinct.items():
            series = partition.column(int(columns[position]))
            own = Column(store[position], table.types[position])
            store[position] = distinct.renumber(series, own)
        return replace(table, store=store)  # `DaskTable` gives it the whole columns' types


@dataclass(frozen=True)
class Survey:
    """What one pass finds in consecutive partitions. Adding two surveys joins their rows.

    A column is known by its position among those that are read.
    """

    fingerprints: list[Fingerprint]  # one for each partition
    plain: dict[int, ColumnType] = field(default_factory=dict)  # plain in some partition
    distinct: dict[int, _Distinct] = field(default_factory=dict)  # not plain in some partition
    disputed: set[int] = field(default_factory=set)  # plain in one, and otherwise in another
    profile: Profile | None = None  # of the partitions' own numbers, so right for plain columns
    level_sizes: dict[int, Ints] = field(default_factory=dict)  # of plain categorical columns
    sample: _Sample | None = None  # of the table's first partition

    @classmethod
    def of(
        cls, partition: Container, columns: Ints, disputed: set[int], is_first: bool
    ) -> "Survey":
        """Survey one partition. The `disputed` columns are treated as not plain."""
        if not partition.n_rows:  # as in `compute()`, its types do not count
            return cls([Fingerprint(0, 0)])
        table = partition.table(columns).gathered()

        plain = {}
        distinct = {}
        sampled_series = {}
        for position, type_ in enumerate(table.types):
            if _is_plain(type_) and position not in disputed:
                plain[position] = type_._replace(is_binary=False)  # others may hold more values
                continue
            series = partition.column(int(columns[position])).rename(table.labels[position])
            forms = {_Form(type_.storage, bool(type_.origin))} if series.count() else set()
            distinct[position] = _Distinct.of(series, table.read_one(position), None, forms)
            if is_first:
                sampled_series[position] = series.iloc[evenly_spaced_rows(table.n_rows)].copy()

        categorical = [position for position, type_ in plain.items() if type_.levels is not None]
        level_sizes = {}
        if categorical:
            part = table.take_columns(np.array(categorical))
            level_sizes = dict(zip(categorical, part.level_sizes(part.columns), strict=True))

        # Each partition counts times from a start of its own, so their profiles cannot be pooled.
        times = _Form(Storage.TIME, is_huge=False)
        has_times = any(times in column.forms for column in distinct.values())
        profile = None if has_times else table.profile(table.columns)

        sample = None
        if is_first:
            sample = _Sample(table.row_sample(table.columns).copy(), table.types, sampled_series)
        return cls([Fingerprint.of(table)], plain, distinct, set(), profile, level_sizes, sample)

    def __add__(self, later: "Survey") -> "Survey":
        fingerprints = self.fingerprints + later.fingerprints
        if not later.lengths.any():
            return replace(self, fingerprints=fingerprints)
        if not self.lengths.any():
            return replace(later, fingerprints=fingerprints)

        plain = self.plain | later.plain
        distinct = self.distinct | later.distinct
        for position in self.distinct.keys() & later.distinct.keys():
            distinct[position] = self.distinct[position] + later.distinct[position]

        disputed = self.disputed | later.disputed | (plain.keys() & distinct.keys())
        for position in self.plain.keys() & later.plain.keys():
            if not _are_alike(self.plain[position], later.plain[position]):
                disputed.add(position)

        profile = None
        if self.profile is not None and later.profile is not None:
            profile = self.profile.pooled_with(later.profile)

        level_sizes = {
            position: sizes + later.level_sizes[position]
            for position, sizes in self.level_sizes.items()
            if position not in disputed
        }
        return Survey(fingerprints, plain, distinct, disputed, profile, level_sizes, self.sample)

    @property
    def lengths(self) -> Ints:
        """The number of rows in each partition."""
        return np.array([fingerprint.n_rows for fingerprint in self.fingerprints], np.int64)

    def types(self) -> list[ColumnType]:
        """Return the types of the whole columns."""
        types = self.plain | {position: column.type for position, column in self.distinct.items()}
        return [types[position] for position in sorted(types)]

    def numbering(self) -> Numbering:
        """Return the part of the survey that is sent to each partition."""
        return Numbering(self.fingerprints, self.distinct)

    def statistics(self) -> ColumnStatistics:
        """Return what the survey has found of the whole table, in the whole table's numbers."""
        renumbered_sizes = {
            position: column.level_sizes()
            for position, column in self.distinct.items()
            if column.type.storage in (Storage.TEXT, Storage.CATEGORY)
        }

        # The profile of a renumbered column follows from its level sizes, if it has levels.
        profile = None
        if self.profile is not None and len(renumbered_sizes) == len(self.distinct):
            profile = self.profile.recoded(renumbered_sizes)
        return ColumnStatistics(profile, self.level_sizes | renumbered_sizes, self._row_sample())

    def _row_sample(self) -> Floats | None:
        """Return the first partition's sample in the whole table's numbers, if it has rows."""
        if self.sample is None:
            return None
        numbers = self.sample.numbers.copy()
        for position, series in self.sample.series.items():
            own = Column(numbers[position], self.sample.types[position])
            numbers[position] = self.distinct[position].renumber(series, own)
        return numbers
