"""Reading the partitions of a table so that a value gets the same number in each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.messages import listing
from fsel._base.types import Ints
from fsel._tables.array import ArrayTable
from fsel._tables.columns import (
    ColumnType,
    Storage,
    read_column,
)
from fsel._tables.containers import Container
from fsel._tables.times import seconds_since

_MOST_LEVELS = 10_000  # each travels to every partition


@dataclass(frozen=True)
class _Seen:
    """What has been seen of one column that is not plain numbers."""

    type: ColumnType
    values: "pd.Series[Any]"  # its distinct labels, or one value to count from

    def __add__(self, later: "_Seen") -> "_Seen":
        if self.type.levels is None or len(self.values) > _MOST_LEVELS:
            return self
        both = [self.values, later.values]
        if self.values.dtype != later.values.dtype:  # partitions may differ in their categories
            both = [values.astype(object) for values in both]
        return _Seen(self.type, pd.concat(both).drop_duplicates())


@dataclass(frozen=True)
class Survey:
    lengths: list[int]
    plain: list[ColumnType]  # each column's type, unless it is in `seen`
    seen: dict[int, _Seen]

    @classmethod
    def of(cls, partition: Container, columns: Ints) -> "Survey":
        types, seen = partition.table(columns).types, {}
        for place, type_ in enumerate(types):
            if not type_.is_numeric or type_.origin:
                values = partition.column(int(columns[place])).dropna()
                values = values[:1] if type_.levels is None else values.drop_duplicates()
                if len(values):
                    seen[place] = _Seen(type_, values.iloc[: _MOST_LEVELS + 1])
        return cls([partition.n_rows], types, seen)

    def __add__(self, later: "Survey") -> "Survey":
        both = {
            place: self.seen[place] + later.seen[place] for place in self.seen.keys() & later.seen
        }
        plain = self.plain if any(self.lengths) else later.plain
        return Survey(self.lengths + later.lengths, plain, self.seen | later.seen | both)

    def require_few_labels(self, names: pd.Index) -> None:
        if many := [names[at] for at, seen in self.seen.items() if len(seen.values) > _MOST_LEVELS]:
            raise TypeError(
                f"A column of a Dask table may have {_MOST_LEVELS:,} different labels; there are "
                f"more in {listing(many)}. Leave such columns out with `ignore=[...]`."
            )

    def types(self) -> list[ColumnType]:
        types = self.plain.copy()
        for place, seen in self.seen.items():
            types[place] = seen.type if seen.type.levels is None else read_column(seen.values).type
        return types


def read_partition(partition: Container, columns: Ints, survey: Survey) -> ArrayTable:
    table, types = partition.table(columns), survey.types()
    assert isinstance(table, ArrayTable)
    store = list(table.store) if survey.seen else table.store
    for place, seen in survey.seen.items():
        series, type_ = partition.column(int(columns[place])), types[place]
        if type_.levels is not None:
            codes = type_.levels.get_indexer(series.astype(object))
            store[place] = np.where(codes < 0, np.nan, codes)
        elif type_.storage is Storage.TIME:
            store[place] = seconds_since(series, seen.values.iloc[0])
        elif type_.origin:
            store[place] = (series.astype(object) - type_.origin).to_numpy(float, na_value=np.nan)
    return ArrayTable(labels=table.labels, types=types, store=store)
