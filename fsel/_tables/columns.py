"""Reading one column, of any dtype and from any library, as numbers and a type."""

import datetime as dt
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from fsel._base.numerics import Floats

if TYPE_CHECKING:
    import narwhals as nw

LARGEST_EXACT = 2**53  # a double holds every whole number up to this

PLAIN_VALUES = "Every value in the argument must be a string, a date or a number."
NAIVE_TIMES = "dates or times without a time zone"

# What pandas' `infer_dtype` calls columns of numbers, and columns of times.
_INFERRED_NUMBERS = ("floating", "integer", "mixed-integer-float")
_INFERRED_TIMES = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")

_LEVEL_TYPES = (str, bytes, Real, UUID)  # what a level of a text column may be
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Storage(Enum):
    """What the caller's column holds. The values are the words that errors use."""

    NUMBER = "numbers"
    BOOLEAN = "booleans"
    ORDERED = "ordered categories"
    CATEGORY = "unordered categories"
    TEXT = "text"
    TIME = "dates or times"
    OTHER = "other objects"


_NUMERIC = (Storage.NUMBER, Storage.BOOLEAN)


class Kind(Enum):
    """The scale of measurement on which a column is read, which `details.kinds` shows."""

    NUMBER = "number"
    ORDERED = "ordered"
    NOMINAL = "nominal"


class ColumnType(NamedTuple):
    """What a column holds, and how its numbers relate to the caller's values."""

    storage: Storage
    kind: Kind
    levels: Any = None  # of a categorical column: an Index of each code's level, used or not
    origin: int = 0  # what was subtracted from huge whole numbers, so that doubles can hold them
    indicated: float | None = None  # if given, the column is read as 1 at this value, 0 elsewhere
    start: Any = None  # of a column of times: the time from which its seconds are counted
    is_binary: bool = False  # it is known to hold nothing but 0, 1 and missing values

    @property
    def is_numeric(self) -> bool:
        """Whether the caller's column holds numbers or booleans."""
        return self.storage in _NUMERIC

    def __str__(self) -> str:
        """Return what the column holds, in the words that errors use."""
        if self.storage is not Storage.OTHER:
            return str(self.storage.value)
        unusual = (level for level in self.levels if not isinstance(level, _LEVEL_TYPES))
        example = next(unusual, self.levels[0])
        return f"objects of type {type(example).__name__}"


NUMBER = ColumnType(Storage.NUMBER, Kind.NUMBER)
_BINARY_NUMBER = ColumnType(Storage.NUMBER, Kind.NUMBER, is_binary=True)
BOOLEAN = ColumnType(Storage.BOOLEAN, Kind.ORDERED, is_binary=True)
TIME = ColumnType(Storage.TIME, Kind.NUMBER)


class Column(NamedTuple):
    """A column as numbers, with its type.

    Numbers stay as they are, times become seconds, and levels become the codes 0, 1, ...
    """

    values: NDArray[Any]  # (n_rows,), with NaN for missing values
    type: ColumnType


def plain_type(values: NDArray[Any]) -> ColumnType | None:
    """Return the type of an array that needs only a cast to doubles, or None if it needs more."""
    kind = values.dtype.kind
    if kind == "b":
        return BOOLEAN
    if kind not in "iuf":
        return None

    # Only 64-bit integers can be too large for a double.
    if kind in "iu" and values.itemsize == 8 and values.size:
        unmasked = np.asarray(values)
        low, high = int(unmasked.min()), int(unmasked.max())
        if low >= 0 and high <= 1:
            return _BINARY_NUMBER
        if max(high, -low) > LARGEST_EXACT:
            return None
    return NUMBER


def read_column(series: "pd.Series[Any]") -> Column:
    """Return a column as numbers and a type, by the cheapest way that loses nothing."""
    series = as_series(series)
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        storage = Storage.ORDERED if dtype.ordered else Storage.CATEGORY
        return _categorical_column(series.array.codes, dtype.categories, storage)

    column = _read_plain_numbers(series)
    if column is None:
        column = _read_from_an_origin(series)
    if column is None:
        column = _read_distinct_values(series)
    return column


def _read_plain_numbers(series: "pd.Series[Any]") -> Column | None:
    """Read numbers or booleans that doubles can hold. Return None for any other column."""
    kind = series.dtype.kind
    if isinstance(series.dtype, np.dtype) and kind in "biuf":
        values = series.to_numpy()
        type_ = plain_type(values)
        return None if type_ is None else Column(values, type_)

    # What is left are nullable dtypes, and numbers that are held as Python objects.
    if kind in "biuf" or (kind == "O" and infer_dtype(series) in _INFERRED_NUMBERS):
        values = series.to_numpy(np.float64, na_value=np.nan)
        if kind == "b":
            return Column(values, BOOLEAN)
        if kind == "f" or not _has_huge_values(values):
            return Column(values, NUMBER)
    return None


def _has_huge_values(values: Floats) -> bool:
    """Return whether any of these doubles is so large that it may be a rounded whole number."""
    return bool((np.abs(values) >= LARGEST_EXACT).any())


def _read_from_an_origin(series: "pd.Series[Any]") -> Column | None:
    """Read huge whole numbers, or times, as differences from an origin.

    Return None for any other column, and if rounding to doubles could merge two distinct values.
    """
    kind = series.dtype.kind
    if kind not in "iumM":
        return None
    start = series.min()
    if pd.isna(start):
        return None

    # A tick is 1 for whole numbers, and the dtype's unit for times.
    ticks = series.fillna(start).astype(np.uint64 if kind == "u" else np.int64).to_numpy()
    low, high = int(ticks.min()), int(ticks.max())
    span = high - low
    origin = low
    if span >= LARGEST_EXACT / 2:
        ascending = np.sort(ticks)
        distinct = ascending[np.append(True, ascending[1:] > ascending[:-1])]
        # Each value is rounded at most twice, by up to 2**-53 of the span each time. So two
        # neighbours can approach each other by up to 2**-51 of the span.
        smallest_step = int(np.diff(distinct).view(np.uint64).min())
        if smallest_step <= span >> 51:
            return None
        # With the median as the origin, an outlier costs the other values no digits. But the
        # differences from both extremes must fit in an int64.
        median = int(distinct[len(distinct) // 2])
        origin = min(max(median, high - 2**63 + 1), low + 2**63)

    nan_if_missing = np.where(series.isna(), np.nan, 0)
    if kind in "iu":
        differences = (ticks - origin).view(np.int64)
        return Column(differences + nan_if_missing, NUMBER._replace(origin=origin))
    seconds = (ticks - low).view(np.uint64) / _TICKS_PER_SECOND[start.unit]
    return Column(seconds + nan_if_missing, TIME._replace(start=start))


def _read_distinct_values(series: "pd.Series[Any]") -> Column:
    """Read any column, by finding its distinct values and converting each of them once."""
    is_time = series.dtype.kind in "mM" or infer_dtype(series) in _INFERRED_TIMES
    try:
        codes, levels = pd.factorize(series)
    except (TypeError, NotImplementedError):
        # Lists, dicts and the like cannot be hashed. Keep a few, so that an error can name them.
        examples = series.dropna().array[:100]
        return Column(np.arange(len(series)), ColumnType(Storage.OTHER, Kind.NOMINAL, examples))

    # A missing value has the code −1, so it picks the NaN that ends `seconds` or `numbers`.
    if is_time:
        seconds = np.full(len(levels) + 1, np.nan)
        order = levels.argsort()
        start = None
        if len(levels):
            start = levels.min()
            seconds[order] = _strictly_increasing(seconds_since(levels[order], start))
        return Column(seconds[codes], TIME._replace(start=start))

    if levels.dtype.kind in "iu" or _are_all(levels, (Real, Decimal, np.bool_)):
        numbers, type_ = _as_doubles(levels.tolist())
        numbers = np.append(numbers, np.nan)
        return Column(numbers[codes], type_)

    # The order of the levels matters only if there are two: it gives a correlation its sign.
    if len(levels) == 2 and alphabetical(levels[0]) > alphabetical(levels[1]):
        codes = np.where(codes < 0, codes, 1 - codes)
        levels = levels[::-1]
    is_text = infer_dtype(levels) == "string" or _are_all(levels, _LEVEL_TYPES)
    return _categorical_column(codes, levels, Storage.TEXT if is_text else Storage.OTHER)


def _are_all(values: Iterable[object], types: tuple[type, ...]) -> bool:
    """Return whether every value is an instance of one of these types."""
    return all(isinstance(value, types) for value in values)


def _categorical_column(codes: NDArray[Any], levels: pd.Index, storage: Storage) -> Column:
    """Return the column with these codes, in which −1 is a missing value.

    It is nominal if its levels have no order and at least three of them occur.
    """
    kind = Kind.ORDERED
    may_be_nominal = storage is not Storage.ORDERED and len(levels) > 2
    # The first rows usually settle it, which spares a pass over the column.
    if may_be_nominal and (_has_three_levels(codes[:64]) or _has_three_levels(codes)):
        kind = Kind.NOMINAL
    type_ = ColumnType(storage, kind, levels, is_binary=len(levels) <= 2)

    is_missing = codes < 0
    if is_missing.any():
        return Column(np.where(is_missing, np.nan, codes), type_)
    return Column(codes, type_)


def _has_three_levels(codes: NDArray[Any]) -> bool:
    """Return whether at least three levels occur among these codes."""
    level_sizes = np.bincount(codes[codes >= 0])
    return bool(np.count_nonzero(level_sizes) > 2)


def _as_doubles(distinct: list[Any]) -> Column:
    """Convert distinct Python numbers to doubles. Huge whole numbers stay distinct and in order."""
    doubles = np.array(distinct, np.float64)
    if distinct and _are_all(distinct, (bool, np.bool_)):
        return Column(doubles, BOOLEAN)

    are_huge = np.isfinite(doubles).all() and _has_huge_values(doubles)
    if not are_huge or not all(_is_whole(value) for value in distinct):
        return Column(doubles, NUMBER)

    # Subtract the median in Python's exact integers, and round only then.
    whole = np.array([int(value) for value in distinct], object)
    order = np.argsort(whole)
    origin = whole[order[len(order) // 2]]
    doubles[order] = _strictly_increasing((whole[order] - origin).astype(np.float64))
    return Column(doubles, NUMBER._replace(origin=origin))


def _is_whole(value: object) -> bool:
    """Return whether `value` is a whole number of an exact type, and so not a float."""
    return isinstance(value, int | Integral | Decimal) and value == int(value)


def _strictly_increasing(ascending: Floats) -> Floats:
    """Separate sorted values that rounding has merged, so that they keep their ranks.

    Each is moved away from zero by as few units in the last place as it takes. Overwrites
    `ascending`, and returns it.
    """
    zero_position = ascending.searchsorted(0)
    non_negative = ascending[zero_position:]
    negative = ascending[:zero_position][::-1]
    for side in (non_negative, negative):
        # Adding 1 to the bits of a double gives the next one further from zero. The bits increase
        # strictly if, with their positions subtracted, they never decrease.
        bits = side.view(np.int64)
        positions = np.arange(len(side))
        bits[:] = np.maximum.accumulate(bits - positions) + positions
    return ascending


def alphabetical(level: object) -> tuple[str, str]:
    """Return a key that sorts text as R does: by letter, then by accent, then lower case first."""
    text = unicodedata.normalize("NFD", str(level))
    letters = "".join(letter for letter in text if not unicodedata.combining(letter))
    return letters.casefold(), text.swapcase()


def as_series(vector: Any) -> "pd.Series[Any]":
    """Convert a list, an array or another library's column to a pandas Series.

    The order of a categorical column's levels is kept.
    """
    if isinstance(vector, pd.Series):
        # pandas can hold any of Arrow's types, but can work with only some of them.
        if isinstance(vector.dtype, pd.ArrowDtype) and vector.dtype.kind not in "biuf":
            return _from_arrow(cast(Any, vector.array).__arrow_array__())
        return vector
    if isinstance(vector, np.ma.MaskedArray) and vector.dtype.kind in "iu":
        return pd.Series(pd.arrays.IntegerArray(vector.data, np.ma.getmaskarray(vector)))
    if isinstance(vector, list | tuple | range | np.ndarray | pd.Index | pd.Categorical):
        return _without_rounding(pd.Series(vector, copy=False), vector)
    if type(vector).__module__.startswith("pyarrow"):
        return _from_arrow(vector)

    import narwhals as nw

    column = nw.from_native(vector, series_only=True, pass_through=True)
    if isinstance(column, nw.Series):
        return _from_narwhals(column)
    if isinstance(vector, pd.api.extensions.ExtensionArray):
        return pd.Series(vector)
    return pd.Series(np.asarray(vector))


def _from_narwhals(column: "nw.Series[Any]") -> "pd.Series[Any]":
    """Convert a column that narwhals wraps, such as one from polars, to a pandas Series."""
    import narwhals as nw

    dtype = column.dtype
    if isinstance(dtype, nw.Enum):
        ordered = pd.CategoricalDtype(list(dtype.categories), ordered=True)
        return pd.Series(column.to_numpy(), dtype=ordered)
    if isinstance(dtype, nw.Categorical):
        levels = sorted(column.drop_nulls().unique().to_list(), key=alphabetical)
        return pd.Series(column.to_numpy(), dtype=pd.CategoricalDtype(levels))

    if dtype.is_numeric():
        if dtype in (nw.Decimal, nw.Int128, nw.UInt128):  # NumPy has no such types
            numbers = pd.Series(column.cast(nw.Float64).to_numpy())
        else:
            numbers = pd.Series(column.to_numpy())
        return numbers if dtype.is_float() else _without_rounding(numbers, column)

    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        return pd.Series(pd.DatetimeIndex(column.to_numpy(), tz="UTC"))  # NumPy has no zones
    if dtype.is_nested():
        return pd.Series(column.to_list())
    return pd.Series(column.to_numpy())


def _from_arrow(array: Any) -> "pd.Series[Any]":
    """Convert a pyarrow Array or ChunkedArray to a pandas Series."""
    is_dictionary = hasattr(array.type, "ordered")
    if not is_dictionary or not len(array):
        return pd.Series(array.to_pandas(integer_object_nulls=True, date_as_object=False))

    # Arrow's own conversion fails if a dictionary holds a null. So join the dictionaries of the
    # chunks here, and translate each chunk's indices to codes in the joined one.
    chunks = getattr(array, "chunks", [array])
    dictionaries = [chunk.dictionary.to_pandas() for chunk in chunks]
    levels = pd.Index(pd.concat(dictionaries).dropna().unique())
    codes = []
    for chunk, dictionary in zip(chunks, dictionaries, strict=True):
        # A null index becomes −1, and so picks the code −1 that is appended here.
        code_of_index = np.append(levels.get_indexer(dictionary), -1)
        codes.append(code_of_index[chunk.indices.cast("int64").fill_null(-1).to_numpy()])
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), levels, array.type.ordered))


def _without_rounding(series: "pd.Series[Any]", source: Any) -> "pd.Series[Any]":
    """Return `series`, or its `source` as Python objects if the conversion may have rounded it.

    Whole numbers with missing values are converted to doubles, which are too coarse for huge ones.
    """
    may_be_rounded = series.dtype.kind == "f" and not isinstance(source, np.ndarray)
    if may_be_rounded and _has_huge_values(series.to_numpy()):
        return pd.Series(list(source), dtype=object)
    return series


def kind_of_time(time: object) -> str | None:
    """Return what a time is, in the words that errors use, or None if it is no time.

    Times of different kinds have no meaningful difference.
    """
    if isinstance(time, dt.timedelta | np.timedelta64):
        return "durations"
    if isinstance(time, dt.time):
        return "times of day"
    if not isinstance(time, dt.date | np.datetime64 | pd.Period):
        return None
    has_zone = getattr(time, "tzinfo", None) is not None
    return "times with a time zone" if has_zone else NAIVE_TIMES


def seconds_since(times: Any, start: Any) -> Floats:
    """Return the seconds from `start` to each of `times`, which is a Series or an Index."""
    whole, fraction = _split_seconds(pd.Index(times))
    start_whole, start_fraction = _split_seconds(pd.Index([start]))
    seconds: Floats = (whole - start_whole) + (fraction - start_fraction)
    return seconds


def _split_seconds(times: Any) -> tuple[Floats, Floats]:
    """Return an Index of times as whole seconds and fractions, too precise for a single double.

    The whole seconds are NaN where a time is missing.
    """
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        whole, fraction = _split_ticks(times.asi8, times.unit)
        return np.where(times.isna(), np.nan, whole), fraction

    parts = [_split_one_time(time) for time in times.tolist()]
    whole, fraction = np.array(parts, np.float64).reshape(-1, 2).T
    return whole, fraction


def _split_one_time(time: Any) -> tuple[float, float]:
    """Return a date, time of day, duration or period as whole seconds and a fraction."""
    if pd.isna(time):
        return np.nan, 0.0
    if isinstance(time, dt.time):
        time = pd.Timedelta(time.replace(tzinfo=None).isoformat())  # since midnight
    elif isinstance(time, dt.timedelta | np.timedelta64):
        time = pd.Timedelta(time)
    else:
        time = pd.Timestamp(getattr(time, "start_time", time))  # a period counts from its start
    return _split_ticks(time.asm8.view(np.int64), time.unit)


def _split_ticks(ticks: Any, unit: Any) -> tuple[Any, Any]:
    """Return one count of `unit`, or an array of them, as whole seconds and fractions."""
    per_second = _TICKS_PER_SECOND[unit]
    return ticks // per_second, (ticks % per_second) / per_second
