"""What a pass over the rows tells of each column: its range, its gaps and its distinct values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import filterfalse, islice
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.messages import listing, show
from fsel._base.numerics import Floats, Ints, Mask
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.columns import ColumnType, Storage
from fsel._tables.table import Table, add_each

MOST_CLASSES = 20  # more different values are a measure or an ID, rather than a scale or classes
_RARE = 5  # a label with fewer rows cannot be told from its rows

MEMORISED = f"over a fifth of the rows have a value that fewer than {_RARE} rows have"

_MOST_STRAYS = 5  # ways to write "no value"; codes such as ICD-9's have more that are no numbers
# With a decimal point or comma, or with commas between thousands. Leading zeros mark a code.
_NUMERAL = re.compile(r"\s*[-+]?(?!0\d)(\d+(,\d{3})*([.,]\d*)?|\.\d+)([eE][-+]?\d+)?\s*")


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

    @property
    def middle(self) -> Floats:
        """The mean of the finite values, or halfway where their sum overflows."""
        with np.errstate(all="ignore"):
            mean = self.total / self.n_finite
        halfway = self.low / 2 + self.high / 2
        return np.clip(np.where(np.isfinite(mean), mean, halfway), self.low, self.high)

    def with_codes(self, sizes: dict[int, Ints]) -> "Profile":
        """In place: these columns are labels, with so many rows for each code."""
        for at, own in sizes.items():
            used = np.flatnonzero(own)
            self.low[at], self.high[at] = used[[0, -1]] if len(used) else (np.nan, np.nan)
            self.total[at], self.n_finite[at] = used @ own[used], self.count[at]
        return self

    def __getitem__(self, columns: Ints) -> "Profile":
        return Profile(*(part[columns] for part in vars(self).values()))


def profile(table: Table, columns: Ints | None = None) -> Profile:
    return table.remembered(find_profile, table.columns if columns is None else columns)


def find_profile(table: Table, columns: Ints) -> Profile:
    totals = table.sum_strips(columns, lambda b, _: vars(profile_of(b)).values(), join_profiles)
    return Profile(*totals)


@np.errstate(all="ignore")
def join_profiles(one: Iterable[Any], other: Iterable[Any]) -> list[Any]:
    """Each holds a `Profile`'s fields."""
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
    """The powers of two that bring extreme columns to where squares neither overflow nor vanish.

    Within 2**±100, the square of a value or of its last place is far inside the range of doubles.
    """
    exponents = np.frexp(np.maximum(np.abs(low), np.abs(high)))[1]
    return np.where(np.abs(exponents) > 100, -exponents, 0).astype(np.int32)


class ValueCounts(NamedTuple):
    """Each column's number of distinct values, up to 3; and, if fewer, the lowest and highest."""

    low: Floats
    high: Floats
    has_more: Mask

    @property
    def n_values(self) -> Ints:
        n_values: Ints = (self.low <= self.high).astype(int) + (self.low < self.high)
        return n_values + self.has_more

    @classmethod
    def of(cls, batch: Batch) -> "ValueCounts":
        low, high = batch.extremes(batch.values)
        return cls(low, high, batch.any_between(low, high))


def _joined(one: list[Any], other: list[Any]) -> ValueCounts:
    (*ends, has_more), (*later_ends, later_has_more) = one, other
    counts = ValueCounts.of(Batch(np.column_stack([*ends, *later_ends])))
    return counts._replace(has_more=counts.has_more | has_more | later_has_more)


def count_values(table: Table, columns: Ints) -> ValueCounts:
    # The sample settles most continuous columns, and most flags.
    counts = ValueCounts.of(Batch(table.row_sample(columns)))
    most = [2 if table.types[column].is_binary else 3 for column in columns.tolist()]
    if len(few := np.flatnonzero(counts.n_values < most)):
        found = table.sum_strips(columns[few], lambda batch, _: ValueCounts.of(batch), _joined)
        counts.low[few], counts.high[few], counts.has_more[few] = found
    return counts


def distinct_values(table: Table, columns: Ints, most: int) -> list[Floats]:
    """Each column's values in order; if it has more than `most`, then `most` + 1 of them."""

    def padded(rows: Floats) -> list[Floats]:
        distinct = np.full((len(rows), most + 1), np.nan)
        for target, values in zip(distinct, rows, strict=True):
            found = pd.unique(values[: 4 * most])
            found = pd.unique(values) if len(found) <= most + 1 else found
            found = found[~np.isnan(found)][: most + 1]
            target[: len(found)] = found
        return [distinct]

    if not len(columns):
        return []
    (distinct,) = table.sum_strips(
        columns, lambda b, _: padded(b.values), lambda a, b: padded(np.hstack(a + b)), False
    )
    return [np.sort(values[~np.isnan(values)]) for values in distinct]


def level_sizes(table: Table, columns: Ints) -> list[Ints]:
    """For each of these columns of labels, the rows with each stored code."""
    known = table.known.get(level_sizes, {})
    if all(at in known for at in columns):
        return [known[at] for at in columns]

    def of_rows(read: BatchReader) -> list[Ints]:
        return [
            np.bincount(codes[codes >= 0].astype(np.intp), minlength=len(table.types[at].levels))
            for at, codes in zip(columns, read(columns).values, strict=True)
        ]

    return table.retyped(columns, indicated=None).sum_batches(of_rows, len(columns), add_each)


def is_id_like(sizes: Ints) -> bool:
    """Whether labels with so many rows each name the rows, rather than group them."""
    n_labels, in_rare_labels = np.count_nonzero(sizes), sizes[sizes < _RARE].sum()
    return bool(n_labels > MOST_CLASSES and 5 * in_rare_labels > sizes.sum())


def is_identifier(n_levels: Any, n_rows: int) -> Any:
    """Whether a label has so many levels that by chance alone it explains half of any column."""
    return n_levels > max(MOST_CLASSES, n_rows / 2)


def refuse_numbers_as_text(name: str, labels: pd.Index, types: Iterable[ColumnType]) -> None:
    """One "?" in a file makes a measure text, which would pass for a label with very many levels.

    Whole numbers alone may be codes, and a categorical is a label by the caller's own word.
    """
    found = []
    for column, type_ in enumerate(types):
        if type_.storage is Storage.TEXT and len(type_.levels) > MOST_CLASSES:
            odd = filterfalse(_NUMERAL.fullmatch, map(str, type_.levels))
            strays = list(islice(odd, _MOST_STRAYS + 1))
            fractions = (text for text in map(str, type_.levels) if re.search("[.,]", text))
            if len(strays) <= _MOST_STRAYS and (tokens := strays or list(islice(fractions, 1))):
                found.append(f"{show(labels[column])} (with {listing(tokens)})")
    if found:
        raise TypeError(
            f"`{name}` has numbers stored as text in {listing(found, str)}. Convert them with "
            '`pd.to_numeric(..., errors="coerce")`, which makes other tokens missing (read "1,5" '
            'with `decimal=","`). If they are categories, say so with `.astype("category")`.'
        )
