"""Checks of single arguments. Each returns the value as a plain Python object."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import fields
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from fsel._base.labels import key, places
from fsel._base.messages import listing, show
from fsel._base.types import Ints

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Choice = TypeVar("Choice", bound=str)


def refusal(name: str, rule: str, value: object) -> str:
    return f"`{name}` must be {rule}; got {show(value)}."


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(refusal(name, "True or False", value))
    return bool(value)


def number(name: str, value: Any, rule: str, allowed: Callable[[float], bool]) -> float:
    if not is_number(value):
        raise TypeError(refusal(name, rule, value))
    if not allowed(value):
        raise ValueError(refusal(name, rule, value))
    return float(value)


def share(name: str, value: object) -> float:
    return number(name, value, "a number from 0 to 1", lambda x: 0 <= x <= 1)


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    rule = f"a whole number from {low}" + (f" to {high}" if high < math.inf else "")
    return int(number(name, value, rule, lambda x: low <= x <= high and x < 1e300 and x % 1 == 0))


def one_of(name: str, value: object, choices: tuple[Choice, ...], or_else: str = "") -> Choice:
    rule = "one of " + ", ".join(f'"{choice}"' for choice in choices) + or_else
    if not isinstance(value, str):
        raise TypeError(refusal(name, rule, value))
    if value not in choices:
        raise ValueError(refusal(name, rule, value))
    return choices[choices.index(value)]


def is_name(value: object, labels: Iterable[Hashable]) -> bool:
    """Whether a value is one name, not a collection. A tuple is a name if a column has it."""
    if isinstance(value, tuple):
        return bool(value) and any(isinstance(x, tuple) and key(x) == key(value) for x in labels)
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def positions(name: str, names: Any, labels: pd.Index, among: str = "of `data`") -> Ints:
    """Where a column name, or each of several, stands among the labels."""
    wanted = [] if names is None else [names] if is_name(names, labels) else list(names)
    if not wanted:
        return np.empty(0, np.intp)
    try:
        found = places(wanted, labels.tolist())
    except TypeError:
        raise TypeError(refusal(name, "a column name or a list of them", names)) from None
    if labels.dtype.kind == "i":  # True equals 1, so a mask would pass for the names 0 and 1
        found[[isinstance(item, bool | np.bool_) for item in wanted]] = -1
    if unknown := [wanted[at] for at in np.flatnonzero(found < 0)]:
        raise ValueError(
            f"`{name}` must name columns {among}; not found: {listing(unknown)}. "
            f"The columns are {listing(labels)}."
        )
    return np.asarray(pd.unique(found))


def describe_call(function: str, data: Any, options: "DataclassInstance") -> str:
    """The call with the options that differ from their defaults, and the data by its shape."""
    if isinstance(data, Mapping) and not hasattr(data, "shape"):
        shown = [f"<dict {len(next(iter(data.values())))} × {len(data)}>"]
    else:
        shown = [show(data)]
    for field in fields(options):
        value = getattr(options, field.name)
        if value is not field.default and not _equal_scalars(value, field.default):
            shown.append(f"{field.name}={show(value)}")
    return f"{function}({', '.join(shown)})"


def _equal_scalars(one: object, other: object) -> bool:
    return np.isscalar(one) and np.isscalar(other) and bool(one == other)


def refuse_unused(reason: str, **unused: bool) -> None:
    for name, is_unused in unused.items():
        if is_unused:
            which = "`rule`, `priority` and `target`" if name == "rule" else f"`{name}`"
            raise ValueError(
                f"{reason}, so {which} would have no effect. Leave out one of the two."
            )
