"""Checks of single arguments.

A check takes the argument's name and its value. It returns the value as a plain Python object, or
raises an error that gives the name, the rule and what was received.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from numbers import Real
from typing import Any, TypeAlias, TypeVar, get_args

import numpy as np
import pandas as pd

from fsel._base.labels import label_key, label_positions
from fsel._base.messages import listing, show
from fsel._base.numerics import Ints

Choice = TypeVar("Choice", bound=str)
Check: TypeAlias = Callable[[str, Any], object]


def refusal(name: str, rule: str, value: object) -> str:
    """Return the message for an argument that breaks a rule."""
    return f"`{name}` must be {rule}; got {show(value)}."


def or_none(check: Check) -> Check:
    """Return a check that also accepts None."""
    return lambda name, value: None if value is None else check(name, value)


def is_number(value: object) -> bool:
    """Return whether a value is a real number. Booleans and durations are not."""
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def boolean(name: str, value: object) -> bool:
    """Check for True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(refusal(name, "True or False", value))
    return bool(value)


def number(name: str, value: Any, rule: str, allowed: Callable[[float], bool]) -> float:
    """Check for a number that is `allowed`, which `rule` puts into words."""
    if not is_number(value):
        raise TypeError(refusal(name, rule, value))
    if not allowed(value):
        raise ValueError(refusal(name, rule, value))
    return float(value)


def share(name: str, value: object) -> float:
    """Check for a number from 0 to 1."""
    return number(name, value, "a number from 0 to 1", lambda x: 0 <= x <= 1)


def whole_number(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """Check for a whole number from `low` to `high`. As in R, 2.0 is one."""
    rule = f"a whole number from {low}"
    if high < math.inf:
        rule += f" to {high}"

    def allowed(x: float) -> bool:
        fits_a_double = x < 1e300
        return low <= x <= high and fits_a_double and x % 1 == 0

    return int(number(name, value, rule, allowed))


def one_of(name: str, value: object, choices: tuple[Choice, ...], or_else: str = "") -> Choice:
    """Check for one of some strings. `or_else` tells the user what else would be accepted."""
    rule = "one of " + ", ".join(f'"{choice}"' for choice in choices) + or_else
    if not isinstance(value, str):
        raise TypeError(refusal(name, rule, value))
    if value not in choices:
        raise ValueError(refusal(name, rule, value))
    return choices[choices.index(value)]


def among(literal: object) -> Check:
    """Return a check for the strings of a `Literal` type."""
    return lambda name, value: one_of(name, value, get_args(literal))


def is_name(value: object, labels: Iterable[Hashable]) -> bool:
    """Return whether a value is one column name, and not a collection.

    A tuple is a name if a column has it.
    """
    if isinstance(value, tuple):
        tuples = (label_key(label) for label in labels if isinstance(label, tuple))
        return len(value) > 0 and label_key(value) in tuples
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def positions(name: str, names: Any, labels: pd.Index, among: str = "of `data`") -> Ints:
    """Return the positions of the columns that an argument names: none, one or several."""
    if names is None:
        wanted = []
    elif is_name(names, labels):
        wanted = [names]
    else:
        wanted = list(names)
    if not wanted:
        return np.empty(0, np.intp)

    try:
        found = label_positions(wanted, labels)
    except TypeError:
        raise TypeError(refusal(name, "a column name or a list of them", names)) from None
    if labels.dtype.kind == "i":  # True equals 1, so a mask would pass for the names 0 and 1
        found[[isinstance(item, bool | np.bool_) for item in wanted]] = -1
    unknown = [wanted[index] for index in np.flatnonzero(found < 0)]
    if unknown:
        raise ValueError(
            f"`{name}` must name columns {among}; not found: {listing(unknown)}. "
            f"The columns are {listing(labels)}.{_on_separator(labels)}"
        )
    return np.asarray(pd.unique(found))


def _on_separator(labels: pd.Index) -> str:
    """Return a hint if a file seems to have been read with the wrong separator, or else ""."""
    if len(labels) != 1:
        return ""
    for separator in (";", "\t"):
        if separator in str(labels[0]):
            return f" Read the file again with {separator!r} as its separator."
    return ""


def refuse_unused(reason: str, **is_given: bool) -> None:
    """Refuse the first of these arguments that is given, since for this `reason` it is unused."""
    for name, given in is_given.items():
        if given:
            which = "`rule`, `priority` and `target`" if name == "rule" else f"`{name}`"
            raise ValueError(
                f"{reason}, so {which} would have no effect. Leave out one of the two."
            )
