"""Labels, options and tables as strict JSON, and back. Reading builds plain values only."""

import base64
import datetime as dt
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from fsel._base.labels import places
from fsel._base.messages import show
from fsel._base.types import Floats, Ints

_NOT_FINITE = {math.inf: "Inf", -math.inf: "-Inf"}  # as R spells them


def _zone_name(moment: dt.datetime) -> str | None:
    """Of a named time zone; a fixed offset is in the ISO text already."""
    return getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text) if zone is None else pd.Timestamp(text).tz_convert(ZoneInfo(zone))


# What JSON has no form for, by its name in the file: the class, its parts, and how to join them.
# A subclass stands before its base.
_TAGGED: dict[str, tuple[Any, Callable[[Any], Iterable[Any]], Callable[..., Any]]] = {
    "float": (float, lambda x: [repr(x)], float),
    "tuple": (tuple, list, lambda *items: items),
    "mapping": (
        Mapping,
        lambda x: [list(x), list(x.values())],
        lambda k, v: dict(zip(k, v, strict=True)),
    ),
    "timestamp": (pd.Timestamp, lambda x: [x.isoformat(), _zone_name(x)], _timestamp),
    "datetime": (
        dt.datetime,
        lambda x: [x.isoformat(), _zone_name(x)],
        lambda *x: _timestamp(*x).to_pydatetime(),
    ),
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


def decode_numbers(saved: object, n_dimensions: int = 1) -> Floats:
    numbers = np.array(saved, np.float64)
    if numbers.ndim != n_dimensions:
        raise TypeError(f"{show(saved)} is no array of numbers")
    return numbers


def encode_labels(labels: Any) -> list[Any]:
    """Each distinct label is encoded once, which matters for millions of pairs."""
    codes, distinct = pd.factorize(labels)
    encoded = [*map(encode, distinct.tolist()), None]
    return [encoded[code] for code in codes.tolist()]


def decode_list(saved: object, *kinds: type) -> list[Any]:
    """A list, whose items must be of these kinds if any are given."""
    if not isinstance(saved, list):
        raise TypeError(f"{show(saved)} is no list")
    items: list[Any] = decode(saved)
    for item in items if kinds else ():
        if not isinstance(item, kinds):
            raise TypeError(f"{show(item)} is no {kinds[0].__name__}")
    return items


def decode_positions(saved: object, features: Iterable[Hashable]) -> Ints:
    """Where these labels stand among the features."""
    found = places(labels := decode_list(saved), features)
    if (found < 0).any():
        raise ValueError(f"{show(labels[found.argmin()])} is not among its columns")
    return found


def decode_labels(saved: object, features: pd.Index) -> list[Any]:
    return features[decode_positions(saved, features)].tolist()


def decode_label_lists(saved: object, features: pd.Index) -> list[list[Any]]:
    lists = decode_list(saved, list)
    decode_positions(encode([label for labels in lists for label in labels]), features)
    return lists


def encode_table(table: pd.DataFrame, numbers: str = "") -> dict[str, list[Any]]:
    """Column by column. `numbers` names the column that holds numbers, if one does."""
    return {
        str(name): encode_numbers(column)
        if name == numbers
        else encode(column.astype(object).where(column.notna(), None).tolist())
        for name, column in table.items()
    }


def decode_table(**columns: Iterable[Any]) -> pd.DataFrame:
    """From decoded columns, which must have one length."""
    return pd.DataFrame(list(zip(*columns.values(), strict=True)), columns=list(columns))
