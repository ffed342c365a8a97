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
from typing import Any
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
FORMAT_VERSION = 1
# The columns of tables that hold labels.
_LABELS = ("Var1", "Var2", "kept", "dropped", "because_of", "group", "inflates", "column", "level")
_NOT_FINITE = {math.inf: "Inf", -math.inf: "-Inf"}  # as R spells them


def as_path(path: object, expected: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(refusal("path", expected, path))
    return Path(path).expanduser()


def write_file(path: object, content: dict[str, Any]) -> None:
    """With a line for each key. If writing fails, a file that was there before stays whole."""
    target = as_path(path, "the path of a file").resolve()
    saved = {"format": FORMAT, "format_version": FORMAT_VERSION, "fsel_version": __version__}
    saved |= content
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in saved.items()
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
        raise OSError(error.errno, error.strerror or str(error), os.fspath(target)) from error
    finally:
        draft.unlink(missing_ok=True)


def _mapping(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    return dict(zip(keys, values, strict=True))


def _moment(moment: dt.datetime) -> list[str | None]:
    """With the name of its time zone; a fixed offset is in the ISO text already."""
    zone = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    return [moment.isoformat(), zone]


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text) if zone is None else pd.Timestamp(text).tz_convert(ZoneInfo(zone))


# What JSON has no form for, by its name in the file: the class, its parts, and how to join them.
# A subclass stands before its base.
_TAGGED: dict[str, tuple[Any, Callable[[Any], Iterable[Any]], Callable[..., Any]]] = {
    "float": (float, lambda x: [repr(x)], float),
    "tuple": (tuple, list, lambda *items: items),
    "mapping": (Mapping, lambda x: [list(x), list(x.values())], _mapping),
    "timestamp": (pd.Timestamp, _moment, _timestamp),
    "datetime": (dt.datetime, _moment, lambda *parts: _timestamp(*parts).to_pydatetime()),
    "date": (dt.date, lambda x: [x.isoformat()], dt.date.fromisoformat),
    "time": (dt.time, lambda x: [x.isoformat()], dt.time.fromisoformat),
    "duration": (dt.timedelta, lambda x: [str(pd.Timedelta(x))], pd.Timedelta),
    "period": (pd.Period, lambda x: [x.start_time.isoformat(), x.freqstr], pd.Period),
    "interval": (pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "decimal": (Decimal, lambda x: [str(x)], Decimal),
    "bytes": (bytes, lambda x: [base64.b64encode(x).decode()], base64.b64decode),
}


def encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = pd.Series([value]).tolist()[0] if value.dtype.kind in "mM" else value.item()
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list):
        return list(map(encode, value))
    for name, (kind, parts, _) in _TAGGED.items():
        if isinstance(value, kind):
            return {"type": name, "value": list(map(encode, parts(value)))}
    raise TypeError(
        f"A saved result cannot hold the label {show(value)}, of type {type(value).__name__}. "
        "Use text, numbers, dates or tuples of them."
    )


def decode(saved: Any) -> Any:
    if isinstance(saved, list):
        return list(map(decode, saved))
    if isinstance(saved, dict):
        return _TAGGED[saved["type"]][2](*map(decode, saved["value"]))
    return saved


def encode_numbers(values: Any) -> list[Any]:
    """NaN becomes null, which R reads as NA."""
    numbers = np.asarray(values, np.float64)
    saved, odd = numbers.astype(object), ~np.isfinite(numbers)
    saved[odd] = [_NOT_FINITE.get(number) for number in numbers[odd].tolist()]
    return list(saved.tolist())


def encode_field(value: Any, is_label: bool = False) -> Any:
    """A table goes column by column, and a Series without its index."""
    if isinstance(value, pd.DataFrame):
        return {str(k): encode_field(column, k in _LABELS) for k, column in value.items()}
    if not isinstance(value, pd.Series):
        return encode_numbers([value])[0] if isinstance(value, float) else encode(value)
    if value.dtype.kind == "f" and not is_label:
        return encode_numbers(value)
    if len(value) and isinstance(value.iloc[0], list | dict):
        return encode(value.tolist())
    codes, distinct = pd.factorize(value)  # each is encoded once, for millions of pairs
    encoded = [*map(encode, distinct.tolist()), None]
    return [encoded[code] for code in codes.tolist()]


def decode_list(saved: object, *kinds: type) -> list[Any]:
    """A list, whose items must be of these kinds if any are given."""
    items = decode(saved)
    if not isinstance(items, list) or not all(isinstance(item, kinds or object) for item in items):
        raise TypeError(f"{show(saved)} is no list of the right kind")
    return items


def decode_numbers(saved: object, n_dimensions: int = 1) -> Floats:
    if (numbers := np.array(saved, np.float64)).ndim != n_dimensions:
        raise TypeError(f"{show(saved)} is no array of numbers")
    return numbers


@dataclass(frozen=True)
class Reader:
    """Decodes a filter's part of a file. Whatever is amiss raises an error."""

    saved: dict[str, Any]
    features: pd.Index
    result: Callable[[dict[str, Any]], Any]  # reads a result within the result

    def positions(self, saved: object, or_none: bool = False) -> Ints:
        """Where these labels stand among the features; −1 for null."""
        found = label_positions(labels := decode_list(saved), self.features)
        for at in np.flatnonzero(found < 0):
            if not (or_none and labels[at] is None):
                raise ValueError(f"{show(labels[at])} is not among its columns")
        return found

    def labels(self, saved: object, or_none: bool = False) -> Any:
        return label_column(self.features, self.positions(saved, or_none))

    def label_lists(self, saved: object) -> list[list[Any]]:
        lists = decode_list(saved, list)  # looked up together, since each look-up indexes all
        found = iter(label_list(self.features, self.positions([x for xs in lists for x in xs])))
        return [list(islice(found, len(labels))) for labels in lists]

    def kinds(self) -> "pd.Series[str]":
        return pd.Series(decode_list(self.saved["kinds"], str), self.features, name="kind")

    def arrays(self, name: str, **readers: Callable[[Any], Any]) -> list[Any]:
        return [column.to_numpy() for _, column in self.table(name, **readers).items()]

    def table(self, name: str, *columns: str, **others: Callable[[Any], Any]) -> pd.DataFrame:
        """The `columns` hold labels, texts or numbers, as their names say, or as `others` do."""
        usual: dict[str, Any] = dict.fromkeys(_LABELS, self.labels)
        usual["because_of"] = self.label_lists
        usual |= dict.fromkeys(["step", "reason", "relation"], decode_texts)
        readers = {k: usual.get(k, decode_numbers) for k in columns} | others
        return pd.DataFrame({k: read(self.saved[name][k]) for k, read in readers.items()})


def decode_texts(saved: object) -> list[str | None]:
    return decode_list(saved, str, NoneType)
