"""Reading the partitions of a table so that a value gets the same number in each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from fsel._base.messages import show
from fsel._base.types import Ints
from fsel._tables.array import ArrayTable
from fsel._tables.columns import ColumnType, Storage, read_column
from fsel._tables.containers import Container
from fsel._tables.table import Table
from fsel._tables.times import seconds_since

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
    """What has been seen of one column that is not plain numbers."""

    values: "pd.Series[Any]"  # the distinct ones as they come, up to one more than the most
    storages: set[tuple[Storage, bool]]  # of the partitions with values; and whether they are huge

    @classmethod
    def of(cls, series: "pd.Series[Any]") -> "_Seen":
        numbers, type_ = read_column(series)
        first = np.flatnonzero(~pd.Index(numbers).duplicated())[: _MOST_VALUES + 1]
        storages = {(type_.storage, bool(type_.origin))} if series.count() else set()
        return cls(series.iloc[first].reset_index(drop=True), storages)

    def __add__(self, later: "_Seen") -> "_Seen":
        values = _Seen.of(_concatenated(self.values, later.values)).values
        return _Seen(values, self.storages | later.storages)

    @cached_property
    def type(self) -> ColumnType:
        type_ = read_column(self.values).type
        has_origin = len(self.storages) == 1 and (type_.storage is Storage.TIME or type_.origin)
        if len(self.values) <= _MOST_VALUES or has_origin:
            return type_
        raise TypeError(
            f"A column of a Dask table may have {_MOST_VALUES:,} different values if they are "
            f"labels, or differ in kind between partitions; {show(self.values.name)} has more. "
            "Convert it with `astype(float)`, or leave it out with `ignore=[...]`."
        )

    def read(self, series: "pd.Series[Any]") -> Any:
        """One partition's values, as the numbers that they have in the whole column."""
        if len(self.values) <= _MOST_VALUES:  # after all distinct values, they are read as those
            return read_column(_concatenated(self.values, series)).values[len(self.values) :]
        if self.type.storage is Storage.TIME:
            return seconds_since(series, self.values.dropna().iloc[0])
        return (series.astype(object) - self.type.origin).to_numpy(float, na_value=np.nan)


def _checksum(table: Table) -> tuple[int, int]:
    """Of a few hundred evenly spaced rows, which shows at little cost that rows have moved."""
    return table.n_rows, crc32(table.glance(table.columns).tobytes())


@dataclass(frozen=True)
class Survey:
    """What one pass finds in a run of partitions. Columns go by their place among those read."""

    checksums: list[tuple[int, int]]  # each partition's, after its length
    plain: dict[int, ColumnType]  # the columns that are plain numbers or booleans somewhere
    seen: dict[int, _Seen]
    disputed: set[int]  # plain in some partitions, and something else in others

    @classmethod
    def of(cls, partition: Container, columns: Ints, disputed: set[int]) -> "Survey":
        """The distinct values of the `disputed` columns are kept even where they are plain."""
        if not partition.n_rows:  # as in `compute()`, its types do not count
            return cls([(0, 0)], {}, {}, set())
        table, plain, seen = partition.table(columns), {}, {}
        for place, type_ in enumerate(table.types):
            if type_.is_numeric and not type_.origin and place not in disputed:
                plain[place] = type_
            else:
                label = table.labels[place]
                seen[place] = _Seen.of(partition.column(int(columns[place])).rename(label))
        return cls([_checksum(table)], plain, seen, set())

    def __add__(self, later: "Survey") -> "Survey":
        both = {at: self.seen[at] + later.seen[at] for at in self.seen.keys() & later.seen}
        plain, seen = self.plain | later.plain, self.seen | later.seen | both
        disputed = {at for at, type_ in plain.items() if self.plain.get(at, type_) != type_}
        disputed |= self.disputed | later.disputed | (plain.keys() & seen)
        return Survey(self.checksums + later.checksums, plain, seen, disputed)

    def types(self) -> list[ColumnType]:
        types = self.plain | {place: seen.type for place, seen in self.seen.items()}
        return [types[place] for place in sorted(types)]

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
            store[place] = seen.read(partition.column(int(columns[place])))
        return ArrayTable(labels=table.labels, types=self.types(), store=store)
