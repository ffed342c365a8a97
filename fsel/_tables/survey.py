"""A first pass over a Dask table's partitions, so that a value gets the same number in each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from fsel._base.labels import label_positions
from fsel._base.messages import show
from fsel._base.numerics import Ints, first_of_each
from fsel._tables.array import ArrayTable
from fsel._tables.columns import ColumnType, Kind, Storage, read_column, seconds_since
from fsel._tables.containers import Container
from fsel._tables.statistics import Profile, find_profile, join_profiles, level_sizes, profile
from fsel._tables.table import Table

_MOST_VALUES = 10_000  # each travels to every partition


def _concatenated(*parts: "pd.Series[Any]") -> "pd.Series[Any]":
    """One column's parts, joined as Dask's `compute()` joins them."""
    if not any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return pd.concat(parts, ignore_index=True)
    try:
        return pd.Series(union_categoricals(list(parts)), name=parts[0].name)
    except (TypeError, AttributeError):  # the latter, if only some are categorical
        raise TypeError(
            f"The partitions of {show(parts[0].name)} differ in their categories' type or order. "
            "Give them one list, with `astype(pd.CategoricalDtype([...]))`."
        ) from None


@dataclass(frozen=True)
class _Seen:
    """What has been seen of one column that is not `_plain`."""

    values: "pd.Series[Any]"  # the distinct ones as they come, up to one more than the most
    counts: Any  # the rows with each of them
    storages: set[tuple[Storage, bool]]  # of the partitions with values; and whether they are huge

    @classmethod
    def of(cls, series: "pd.Series[Any]", numbers: Any, counts: Any, storages: Any) -> "_Seen":
        """`counts` has the rows that each item stands for, or is None for one each."""
        codes = pd.factorize(numbers, use_na_sentinel=False)[0]
        counts = np.bincount(codes, counts)
        first = first_of_each(codes, len(counts))[: _MOST_VALUES + 1]
        return cls(series.take(first).reset_index(drop=True), counts[: len(first)], storages)

    def __add__(self, later: "_Seen") -> "_Seen":
        both, counts = _concatenated(self.values, later.values), np.r_[self.counts, later.counts]
        return _Seen.of(both, read_column(both).values, counts, self.storages | later.storages)

    @cached_property
    def type(self) -> ColumnType:
        type_ = read_column(self.values).type
        has_origin = len(self.storages) == 1 and (type_.storage is Storage.TIME or type_.origin)
        if len(self.values) <= _MOST_VALUES or has_origin:
            return type_
        raise TypeError(
            f"A column of a Dask table may have {_MOST_VALUES:,} different values if they are "
            f"text, or differ in kind between partitions; {show(self.values.name)} has more. "
            "Convert it with `astype(float)`, or leave it out with `ignore=[...]`."
        )

    def level_sizes(self) -> Ints:
        codes = read_column(self.values).values
        sizes = np.zeros(len(self.type.levels), np.int64)
        sizes[codes[codes >= 0].astype(np.intp)] = self.counts[codes >= 0]
        return sizes

    def read(self, series: "pd.Series[Any]", numbers: Any, type_: ColumnType) -> Any:
        """A partition's numbers in the whole column, given those that it has on its own."""
        if type_.storage is self.type.storage is Storage.TEXT:  # spares hashing each text again
            codes = np.append(label_positions(type_.levels, self.type.levels), np.nan)
            return codes[np.nan_to_num(numbers, nan=-1).astype(np.intp, copy=False)]
        if len(self.values) <= _MOST_VALUES:  # after all distinct values, they are read as those
            return read_column(_concatenated(self.values, series)).values[len(self.values) :]
        if self.type.storage is Storage.TIME:
            return seconds_since(series, self.type.start)
        return (series.astype(object) - self.type.origin).to_numpy(float, na_value=np.nan)


def _plain(type_: ColumnType) -> bool:
    """Whether the whole column has this type and these numbers, provided that all partitions do."""
    if type_.storage is Storage.CATEGORY:  # it may have two values here, and two others there
        return type_.kind is Kind.NOMINAL or len(type_.levels) <= 2
    return type_.storage is Storage.ORDERED or (type_.is_numeric and not type_.origin)


def _alike(one: ColumnType, other: ColumnType) -> bool:
    return one.storage is other.storage and (one.levels is None or one.levels.equals(other.levels))


def _checksum(table: Table) -> tuple[int, int]:
    """Of a few hundred evenly spaced rows, which shows at little cost that rows have moved."""
    return table.n_rows, crc32(table.row_sample(table.columns).tobytes())


@dataclass(frozen=True)
class Survey:
    """What one pass finds in a run of partitions. Columns go by their place among those read."""

    checksums: list[tuple[int, int]]  # each partition's, after its length
    plain: dict[int, ColumnType]  # the columns that are `_plain` somewhere
    seen: dict[int, _Seen]
    disputed: set[int]  # plain in some partitions, and something else in others
    profile: list[Any]  # its fields, if there are rows; they hold for plain columns
    sizes: dict[int, Any]  # of the plain columns' levels

    @classmethod
    def of(cls, partition: Container, columns: Ints, disputed: set[int]) -> "Survey":
        """The distinct values of the `disputed` columns are kept even where they are plain."""
        if not partition.n_rows:  # as in `compute()`, its types do not count
            return cls([(0, 0)], {}, {}, set(), [], {})
        table, plain, seen = partition.table(columns), {}, {}
        for place, type_ in enumerate(table.types):
            if _plain(type_) and place not in disputed:
                plain[place] = type_._replace(is_binary=False)  # the others may hold more
            else:
                series = partition.column(int(columns[place])).rename(table.labels[place])
                storages = {(type_.storage, bool(type_.origin))} if series.count() else set()
                seen[place] = _Seen.of(series, table.gathered().read_one(place), None, storages)
        coded = [place for place, type_ in plain.items() if type_.levels is not None]
        sizes = dict(zip(coded, level_sizes(table, np.array(coded)), strict=True))
        return cls([_checksum(table)], plain, seen, set(), [*vars(profile(table)).values()], sizes)

    def __add__(self, later: "Survey") -> "Survey":
        both = {at: self.seen[at] + later.seen[at] for at in self.seen.keys() & later.seen}
        plain, seen = self.plain | later.plain, self.seen | later.seen | both
        disputed = {
            at for at, type_ in plain.items() if not _alike(self.plain.get(at, type_), type_)
        }
        disputed |= self.disputed | later.disputed | (plain.keys() & seen)
        profiles = self.profile, later.profile
        joined = join_profiles(*profiles) if all(profiles) else max(profiles, key=len)
        agreed = (self.sizes.keys() | later.sizes) - disputed
        sizes = {at: self.sizes.get(at, 0) + later.sizes.get(at, 0) for at in agreed}
        return Survey(self.checksums + later.checksums, plain, seen, disputed, joined, sizes)

    def read(self, partition: Container, columns: Ints, number: int) -> ArrayTable:
        """The partition with this number, once it is known to hold the rows that were surveyed."""
        table = partition.table(columns)
        assert isinstance(table, ArrayTable)
        if _checksum(table) != self.checksums[number]:
            raise ValueError(
                "The Dask table gives other rows, or another order, each time it is computed, as "
                'with `shuffle_method="disk"` or "p2p". Call `persist()` on it first.'
            )
        store = list(table.store) if self.seen else table.store
        for place, seen in self.seen.items():
            series = partition.column(int(columns[place]))
            store[place] = seen.read(series, store[place], table.types[place])
        return replace(table, store=store)  # `DaskTable` gives it the whole columns' types

    @property
    def types(self) -> list[ColumnType]:
        by_place = self.plain | {place: seen.type for place, seen in self.seen.items()}
        return [by_place[place] for place in sorted(by_place)]

    def known(self) -> dict[object, Any]:
        """For `Table.known`: what spares the whole table a pass."""
        labels = (Storage.TEXT, Storage.CATEGORY)
        sizes = {at: s.level_sizes() for at, s in self.seen.items() if s.type.storage in labels}
        known: dict[object, Any] = {level_sizes: self.sizes | sizes}
        if self.profile and len(sizes) == len(self.seen):
            known[find_profile] = Profile(*map(np.copy, self.profile)).with_codes(sizes)
        return known
