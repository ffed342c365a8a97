"""The saved form of a result, which the manual's reference describes.

Every later release must read what any earlier one wrote. New keys may be added; any other change
raises `FORMAT_VERSION`, and brings a migration.
"""

import base64
import datetime as dt
import json
import math
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple, TypeAlias
from uuid import uuid4
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from fsel._base.arguments import refusal
from fsel._base.labels import label_column, label_list, label_positions
from fsel._base.messages import show
from fsel._base.numerics import Floats, Ints
from fsel._base.version import __version__

FORMAT = "fsel-result"
FORMAT_VERSION = 2

# In a result's tables, these columns hold labels (or levels and groups, which are saved alike).
_LABEL_COLUMNS = (
    "Var1",
    "Var2",
    "kept",
    "dropped",
    "because_of",
    "group",
    "inflates",
    "column",
    "level",
)
_TEXT_COLUMNS = ("step", "reason", "relation")
_INFINITIES = {math.inf: "Inf", -math.inf: "-Inf"}  # as R spells them

Decoder: TypeAlias = Callable[[Any], Any]  # from a saved list to a column of a table


def as_path(path: object, expected: str) -> Path:
    """Return the argument `path` as a Path, or raise a TypeError that says what was `expected`."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(refusal("path", expected, path))
    return Path(path).expanduser()


def write_file(path: object, content: dict[str, Any]) -> None:
    """Write the format's header and `content` as a JSON object, with a line for each key.

    The text goes to a temporary file, which then replaces the target. So if writing fails, a file
    that was there before is left intact.
    """
    target = as_path(path, "the path of a file").resolve()
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "fsel_version": __version__}
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}"
        for key, value in (header | content).items()
    )

    draft = target.with_name(f".fsel-{uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write("{\n" + ",\n".join(lines) + "\n}\n")
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        # Name the user's file, not the temporary one.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(target)) from error
    finally:
        draft.unlink(missing_ok=True)


class _TaggedType(NamedTuple):
    """A type that JSON has no form for. It is saved as {"type": tag, "value": parts}."""

    python_type: type
    to_parts: Callable[[Any], Iterable[Any]]
    from_parts: Callable[..., Any]  # takes the parts as its arguments


def _mapping(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    """Rebuild a mapping from its saved parts."""
    return dict(zip(keys, values, strict=True))


def _text_and_zone(moment: dt.datetime) -> list[str | None]:
    """Return the ISO text, and the time zone's name. A fixed offset is in the text already."""
    zone = getattr(moment.tzinfo, "key", None)  # zoneinfo's attribute
    if not zone:
        zone = getattr(moment.tzinfo, "zone", None)  # pytz's
    return [moment.isoformat(), zone]


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    """Rebuild a timestamp from its saved parts."""
    timestamp = pd.Timestamp(text)
    return timestamp if zone is None else timestamp.tz_convert(ZoneInfo(zone))


def _datetime(text: str, zone: str | None) -> dt.datetime:
    """Rebuild a datetime from its saved parts."""
    return _timestamp(text, zone).to_pydatetime()


# By tag. The first type that matches is used, so a subclass comes before its base.
_TAGGED_TYPES = {
    "float": _TaggedType(float, lambda x: [repr(x)], float),  # NaN and the infinities
    "tuple": _TaggedType(tuple, list, lambda *items: items),
    "mapping": _TaggedType(Mapping, lambda x: [list(x), list(x.values())], _mapping),
    "timestamp": _TaggedType(pd.Timestamp, _text_and_zone, _timestamp),
    "datetime": _TaggedType(dt.datetime, _text_and_zone, _datetime),
    "date": _TaggedType(dt.date, lambda x: [x.isoformat()], dt.date.fromisoformat),
    "time": _TaggedType(dt.time, lambda x: [x.isoformat()], dt.time.fromisoformat),
    "duration": _TaggedType(dt.timedelta, lambda x: [str(pd.Timedelta(x))], pd.Timedelta),
    "period": _TaggedType(pd.Period, lambda x: [x.start_time.isoformat(), x.freqstr], pd.Period),
    "interval": _TaggedType(pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "decimal": _TaggedType(Decimal, lambda x: [str(x)], Decimal),
    "bytes": _TaggedType(bytes, lambda x: [base64.b64encode(x).decode()], base64.b64decode),
}


def encode(value: object) -> Any:
    """Return a label, a level, an option, or a list of them, in a form that JSON can hold."""
    if isinstance(value, np.generic):
        value = _python_scalar(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    for tag, tagged in _TAGGED_TYPES.items():
        if isinstance(value, tagged.python_type):
            return {"type": tag, "value": [encode(part) for part in tagged.to_parts(value)]}
    raise TypeError(
        f"A saved result cannot hold the label {show(value)}, of type {type(value).__name__}. "
        "Use text, numbers, dates or tuples of them."
    )


def _python_scalar(value: np.generic) -> object:
    """Return a NumPy scalar as an object of Python or pandas."""
    if value.dtype.kind in "mM":  # `item` would turn a time in nanoseconds into an integer
        return pd.Series([value]).tolist()[0]
    return value.item()


def decode(saved: object) -> Any:
    """Return the value that `encode` turned into `saved`."""
    if isinstance(saved, list):
        return [decode(item) for item in saved]
    if isinstance(saved, dict):
        tagged = _TAGGED_TYPES[saved["type"]]
        parts = [decode(part) for part in saved["value"]]
        return tagged.from_parts(*parts)
    return saved


def encode_numbers(values: Any) -> list[Any]:
    """Return an array of numbers as (nested) lists. NaN becomes null, which R reads as NA."""
    numbers = np.asarray(values, np.float64)
    saved = numbers.astype(object)
    not_finite = ~np.isfinite(numbers)
    saved[not_finite] = [_INFINITIES.get(number) for number in numbers[not_finite].tolist()]
    return list(saved.tolist())


def encode_field(value: object) -> Any:
    """Return a field of a result in a form that JSON can hold.

    A table becomes a list for each column, and a Series a list. Neither keeps its index.
    """
    if isinstance(value, pd.DataFrame):
        return {
            str(name): _encode_column(column, holds_labels=name in _LABEL_COLUMNS)
            for name, column in value.items()
        }
    if isinstance(value, pd.Series):
        return _encode_column(value, holds_labels=False)
    if isinstance(value, float):
        return encode_numbers([value])[0]
    return encode(value)


def _encode_column(column: "pd.Series[Any]", holds_labels: bool) -> list[Any]:
    """Return the values of a column as a list that JSON can hold."""
    if column.dtype.kind == "f" and not holds_labels:
        return encode_numbers(column)
    if len(column) and isinstance(column.iloc[0], list | dict):
        return [encode(item) for item in column.tolist()]

    # There may be millions of pairs, so each distinct value is encoded only once.
    codes, distinct = pd.factorize(column)
    encoded = [encode(value) for value in distinct.tolist()]
    encoded.append(None)  # for the code −1, which marks a missing value
    return [encoded[code] for code in codes.tolist()]


def decode_list(saved: object, *kinds: type) -> list[Any]:
    """Return a saved list. If any types are given as `kinds`, each item must be of one of them."""
    items = decode(saved)
    allowed = kinds if kinds else object
    if not isinstance(items, list) or not all(isinstance(item, allowed) for item in items):
        raise TypeError(f"{show(saved)} is no list of the right kind")
    return items


def decode_texts(saved: object) -> list[str | None]:
    """Return a saved list of strings, some of which may be None."""
    return decode_list(saved, str, NoneType)


def decode_numbers(saved: object, n_dimensions: int = 1) -> Floats:
    """Return the array that `encode_numbers` saved, which must have `n_dimensions`."""
    numbers = np.array(saved, np.float64)  # NumPy itself converts None, "Inf" and "-Inf"
    if numbers.ndim != n_dimensions:
        raise TypeError(f"{show(saved)} is no array of numbers")
    return numbers


@dataclass(frozen=True)
class Reader:
    """A decoder of the filter's own part of a file. Each method raises an error on bad content."""

    saved: dict[str, Any]  # the file's "details"
    features: pd.Index  # the names of the columns that were examined
    result: Callable[[dict[str, Any]], Any]  # reads a nested result, such as a screen's step

    def positions(self, saved: object, or_none: bool = False) -> Ints:
        """Return the position of each saved label in `features`. With `or_none`, null is −1."""
        labels = decode_list(saved)
        positions = label_positions(labels, self.features)
        for index in np.flatnonzero(positions < 0):
            is_allowed_null = or_none and labels[index] is None
            if not is_allowed_null:
                raise ValueError(f"{show(labels[index])} is not among its columns")
        return positions

    def labels(self, saved: object, or_none: bool = False) -> Any:
        """Return saved labels as a column of a table. With `or_none`, they may include null."""
        return label_column(self.features, self.positions(saved, or_none))

    def label_lists(self, saved: object) -> list[list[Any]]:
        """Return a saved list of lists of labels."""
        lists = decode_list(saved, list)
        # One look-up serves all of the lists, since each look-up indexes every feature.
        flattened = [label for labels in lists for label in labels]
        found = iter(label_list(self.features, self.positions(flattened)))
        return [list(islice(found, len(labels))) for labels in lists]

    def kinds(self) -> "pd.Series[str]":
        """Return the saved kind of each feature."""
        return pd.Series(decode_list(self.saved["kinds"], str), self.features, name="kind")

    def table(self, name: str, *columns: str, **decoders: Decoder) -> pd.DataFrame:
        """Return these columns of the saved table `name`.

        A column is decoded as labels, text or numbers, according to its name. A keyword gives
        another decoder for one of `columns`, or adds a column at the end.
        """
        usual_decoders = {column: self._usual_decoder(column) for column in columns}
        decoded = {}
        for column, decoder in (usual_decoders | decoders).items():
            decoded[column] = decoder(self.saved[name][column])
        return pd.DataFrame(decoded)

    def arrays(self, name: str, **decoders: Decoder) -> list[Any]:
        """Return an array for each keyword: that column of the saved table `name`."""
        table = self.table(name, **decoders)  # which checks that their lengths agree
        return [column.to_numpy() for _, column in table.items()]

    def _usual_decoder(self, column: str) -> Decoder:
        """Return the decoder that a column of this name has in most tables."""
        if column == "because_of":
            return self.label_lists
        if column in _LABEL_COLUMNS:
            return self.labels
        if column in _TEXT_COLUMNS:
            return decode_texts
        return decode_numbers
