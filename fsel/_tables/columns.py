"""One column, of any dtype and from any library, as numbers and a type."""

import datetime as dt
import unicodedata
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any, NamedTuple, cast
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from fsel._base.numerics import Floats

_PLAIN_NUMBERS = ("floating", "integer", "mixed-integer-float")
_LABELS = (str, bytes, Real, UUID)
_TIMES = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
LARGEST_EXACT = 2**53  # a double holds every whole number up to this

PLAIN_VALUES = "Every value in the argument must be a string, a date or a number."


class Storage(Enum):
    """What the caller's column holds."""

    NUMBER = "numbers"
    BOOLEAN = "booleans"
    ORDERED = "ordered categories"
    CATEGORY = "unordered categories"
    TEXT = "text"
    TIME = "dates or times"
    OTHER = "other objects"


_NUMERIC = (Storage.NUMBER, Storage.BOOLEAN)


class Kind(Enum):
    """How a column is read, which `details.kinds` shows."""

    NUMBER = "number"
    ORDERED = "ordered"
    NOMINAL = "nominal"


class ColumnType(NamedTuple):
    storage: Storage
    kind: Kind
    levels: Any = None  # an Index: the label of each code, unused ones included
    origin: int = 0  # what was subtracted from huge whole numbers, so that doubles can hold them
    indicated: float | None = None  # if given, the column is read as 1 at this value, 0 elsewhere
    start: Any = None  # the time from which seconds are counted
    is_binary: bool = False  # it is known to hold nothing but 0, 1 and gaps

    @property
    def is_numeric(self) -> bool:
        return self.storage in _NUMERIC

    def __str__(self) -> str:
        """What the column holds, in the words that errors use."""
        if self.storage is not Storage.OTHER:
            return str(self.storage.value)
        odd = (level for level in self.levels if not isinstance(level, _LABELS))
        return f"objects of type {type(next(odd, self.levels[0])).__name__}"


NUMBER = ColumnType(Storage.NUMBER, Kind.NUMBER)
_FLAG = ColumnType(Storage.NUMBER, Kind.NUMBER, is_binary=True)
BOOLEAN = ColumnType(Storage.BOOLEAN, Kind.ORDERED, is_binary=True)
TIME = ColumnType(Storage.TIME, Kind.NUMBER)


class Column(NamedTuple):
    """Numbers stay as they are, times become seconds, and labels become the codes 0, 1, ..."""

    values: NDArray[Any]  # with NaN for gaps
    type: ColumnType


def plain_type(values: NDArray[Any]) -> ColumnType | None:
    """The type of an array that needs no more than a cast to doubles."""
    kind = values.dtype.kind
    if kind in "iu" and values.itemsize == 8 and values.size:
        low, high = int(np.asarray(values).min()), int(np.asarray(values).max())  # under any mask
        if low >= 0 and high <= 1:
            return _FLAG
        return None if max(high, -low) > LARGEST_EXACT else NUMBER
    return BOOLEAN if kind == "b" else NUMBER if kind in "iuf" else None


def read_column(series: "pd.Series[Any]") -> Column:
    series = as_series(series)
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        storage = Storage.ORDERED if dtype.ordered else Storage.CATEGORY
        return _coded(series.array.codes, dtype.categories, storage)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        if plain := plain_type(values := series.to_numpy()):
            return Column(values, plain)
    elif dtype.kind in "biuf" or (dtype.kind == "O" and infer_dtype(series) in _PLAIN_NUMBERS):
        values = series.to_numpy(np.float64, na_value=np.nan)
        if dtype.kind in "bf" or not (np.abs(values) >= LARGEST_EXACT).any():
            return Column(values, BOOLEAN if dtype.kind == "b" else NUMBER)
    return _less_an_origin(series) or _read_distinct_values(series)


def _less_an_origin(series: "pd.Series[Any]") -> Column | None:
    """Whole numbers or times; None if rounding could merge two of them."""
    if (kind := series.dtype.kind) not in "iumM" or pd.isna(start := series.min()):
        return None
    ticks = series.fillna(start).astype(np.uint64 if kind == "u" else np.int64).to_numpy()
    low, high = int(ticks.min()), int(ticks.max())
    if high - (origin := low) >= LARGEST_EXACT / 2:
        rising = np.sort(ticks)
        distinct = rising[np.append(True, rising[1:] > rising[:-1])]
        # Each of two neighbours is rounded twice at most, by 2**-53 of the span.
        if int(np.diff(distinct).view(np.uint64).min()) <= (high - low) >> 51:
            return None
        # The median, so that an outlier costs the others no digits; but within reach of both ends.
        origin = min(max(int(distinct[len(distinct) // 2]), high - 2**63 + 1), low + 2**63)
    gaps = np.where(series.isna(), np.nan, 0)
    if kind in "iu":
        return Column((ticks - origin).view(np.int64) + gaps, NUMBER._replace(origin=origin))
    seconds = (ticks - low).view(np.uint64) / _PER_SECOND[start.unit]
    return Column(seconds + gaps, TIME._replace(start=start))


def _read_distinct_values(series: "pd.Series[Any]") -> Column:
    is_time = series.dtype.kind in "mM" or infer_dtype(series) in _TIMES
    try:
        codes, levels = pd.factorize(series)
    except (TypeError, NotImplementedError):  # lists, dicts and the like have no identity as values
        type_ = ColumnType(Storage.OTHER, Kind.NOMINAL, series.dropna().array[:100])
        return Column(np.arange(len(series)), type_)
    if is_time:
        seconds, order = np.full(len(levels) + 1, np.nan), levels.argsort()
        start = levels.min() if len(levels) else None
        if len(levels):
            seconds[order] = _strictly_rising(seconds_since(levels[order], start))
        return Column(seconds[codes], TIME._replace(start=start))
    if levels.dtype.kind in "iu" or all(isinstance(x, Real | Decimal | np.bool_) for x in levels):
        numbers, type_ = _as_doubles(levels.tolist())
        return Column(np.append(numbers, np.nan)[codes], type_)
    # Only with two values does the order matter: it gives a correlation its sign.
    if len(levels) == 2 and alphabetical(levels[0]) > alphabetical(levels[1]):
        codes, levels = np.where(codes < 0, codes, 1 - codes), levels[::-1]
    is_text = infer_dtype(levels) == "string" or all(isinstance(x, _LABELS) for x in levels)
    return _coded(codes, levels, Storage.TEXT if is_text else Storage.OTHER)


def _coded(codes: NDArray[Any], levels: pd.Index, storage: Storage) -> Column:
    def has_three_values(some: NDArray[Any]) -> bool:
        return bool(np.count_nonzero(np.bincount(some[some >= 0])) > 2)

    # The first rows usually tell.
    is_nominal = storage is not Storage.ORDERED and len(levels) > 2
    is_nominal = is_nominal and (has_three_values(codes[:64]) or has_three_values(codes))
    gaps = codes < 0
    kind = Kind.NOMINAL if is_nominal else Kind.ORDERED
    type_ = ColumnType(storage, kind, levels, is_binary=len(levels) <= 2)
    return Column(np.where(gaps, np.nan, codes) if gaps.any() else codes, type_)


def _as_doubles(distinct: list[Any]) -> tuple[Floats, ColumnType]:
    if distinct and all(isinstance(value, bool | np.bool_) for value in distinct):
        return np.array(distinct, np.float64), BOOLEAN
    doubles = np.array(distinct, np.float64)
    are_huge = np.isfinite(doubles).all() and (np.abs(doubles) >= LARGEST_EXACT).any()
    if not (
        are_huge and all(isinstance(x, int | Integral | Decimal) and x == int(x) for x in distinct)
    ):
        return doubles, NUMBER
    whole = np.array([int(value) for value in distinct], object)
    order = np.argsort(whole)
    origin = whole[order[len(order) // 2]]
    doubles[order] = _strictly_rising((whole[order] - origin).astype(np.float64))
    return doubles, NUMBER._replace(origin=origin)


def _strictly_rising(rising: Floats) -> Floats:
    """Move values that rounding has merged apart by last places, so that they keep their ranks."""
    for side in (rising[rising.searchsorted(0) :], rising[: rising.searchsorted(0)][::-1]):
        bits, steps = side.view(np.int64), np.arange(len(side))
        bits[:] = np.maximum.accumulate(bits - steps) + steps
    return rising


def alphabetical(level: object) -> tuple[str, str]:
    """R's order of text: by letter, then by accent, then lower case first."""
    text = unicodedata.normalize("NFD", str(level))
    letters = "".join(letter for letter in text if not unicodedata.combining(letter))
    return letters.casefold(), text.swapcase()


def as_series(vector: Any) -> "pd.Series[Any]":
    """A list, an array or another library's column as a pandas Series, levels in order."""
    if isinstance(vector, pd.Series):
        # pandas holds any of Arrow's types, but can work with only some.
        is_arrow = isinstance(vector.dtype, pd.ArrowDtype) and vector.dtype.kind not in "biuf"
        return _from_arrow(cast(Any, vector.array).__arrow_array__()) if is_arrow else vector
    if isinstance(vector, np.ma.MaskedArray) and vector.dtype.kind in "iu":
        return pd.Series(pd.arrays.IntegerArray(vector.data, np.ma.getmaskarray(vector)))
    if isinstance(vector, list | tuple | range | np.ndarray | pd.Index | pd.Categorical):
        return _without_rounding(pd.Series(vector, copy=False), vector)
    if type(vector).__module__.startswith("pyarrow"):
        return _from_arrow(vector)
    import narwhals as nw

    column = nw.from_native(vector, series_only=True, pass_through=True)
    if not isinstance(column, nw.Series):
        return pd.Series(
            vector if isinstance(vector, pd.api.extensions.ExtensionArray) else np.asarray(vector)
        )
    if isinstance(column.dtype, nw.Enum):
        levels = pd.CategoricalDtype(list(column.dtype.categories), ordered=True)
        return pd.Series(column.to_numpy(), dtype=levels)
    if isinstance(column.dtype, nw.Categorical):
        texts = sorted(column.drop_nulls().unique().to_list(), key=alphabetical)
        return pd.Series(column.to_numpy(), dtype=pd.CategoricalDtype(texts))
    if column.dtype.is_numeric():
        has_no_numpy_type = column.dtype in (nw.Decimal, nw.Int128, nw.UInt128)
        numbers = pd.Series((column.cast(nw.Float64) if has_no_numpy_type else column).to_numpy())
        return numbers if column.dtype.is_float() else _without_rounding(numbers, column)
    return pd.Series(column.to_list() if column.dtype.is_nested() else column.to_numpy())


def _from_arrow(array: Any) -> "pd.Series[Any]":
    if not (hasattr(array.type, "ordered") and len(array)):
        return pd.Series(array.to_pandas(integer_object_nulls=True, date_as_object=False))
    # Arrow's own conversion fails if a dictionary holds a null.
    chunks, codes = getattr(array, "chunks", [array]), []
    levels = pd.Index(pd.concat([c.dictionary.to_pandas() for c in chunks]).dropna().unique())
    for chunk in chunks:
        places = np.append(levels.get_indexer(chunk.dictionary.to_pandas()), -1)
        codes.append(places[chunk.indices.cast("int64").fill_null(-1).to_numpy()])
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), levels, array.type.ordered))


def _without_rounding(series: "pd.Series[Any]", source: Any) -> "pd.Series[Any]":
    """Whole numbers with gaps become doubles, which is too coarse for huge ones."""
    may_be_rounded = series.dtype.kind == "f" and not isinstance(source, np.ndarray)
    if may_be_rounded and (np.abs(series.to_numpy()) >= LARGEST_EXACT).any():
        return pd.Series(list(source), dtype=object)
    return series


def seconds_since(times: Any, start: Any) -> Floats:
    """`times` is a Series or an Index."""
    (whole, fraction) = _seconds(pd.Index(times))
    (origin, its_fraction) = _seconds(pd.Index([start]))
    seconds: Floats = (whole - origin) + (fraction - its_fraction)
    return seconds


def _seconds(times: Any) -> tuple[Floats, Floats]:
    """The whole seconds and the rest, which one double could not hold together."""
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        whole, rest = _in_seconds(times.asi8, times.unit)
        return np.where(times.isna(), np.nan, whole), rest
    parts = [(np.nan, 0.0) if pd.isna(time) else _one_in_seconds(time) for time in times.tolist()]
    whole, rest = np.array(parts, np.float64).reshape(-1, 2).T
    return whole, rest


def _one_in_seconds(time: Any) -> tuple[Any, Any]:
    if isinstance(time, dt.time):
        time = pd.Timedelta(time.replace(tzinfo=None).isoformat())
    is_duration = isinstance(time, dt.timedelta | np.timedelta64)
    time = pd.Timedelta(time) if is_duration else pd.Timestamp(getattr(time, "start_time", time))
    return _in_seconds(time.asm8.view(np.int64), time.unit)


def _in_seconds(ticks: Any, unit: Any) -> tuple[Any, Any]:
    return ticks // _PER_SECOND[unit], ticks % _PER_SECOND[unit] / _PER_SECOND[unit]
