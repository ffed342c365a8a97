"""Dates, durations, periods and times of day as seconds."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.types import Floats


def seconds_since(times: Any, start: Any) -> Floats:
    """`times` is a Series or an Index."""
    (whole, fraction), (origin, its_fraction) = (
        _seconds(pd.Index(times)),
        _seconds(pd.Index([start])),
    )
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
    per_second = np.timedelta64(1, "s") // np.timedelta64(1, unit)
    return ticks // per_second, ticks % per_second / per_second
