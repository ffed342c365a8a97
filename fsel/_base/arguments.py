"""Checks of single arguments. Each returns the value as a plain Python object."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from inspect import signature
from numbers import Real
from operator import length_hint
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_key, label_positions
from fsel._base.messages import listing, show
from fsel._base.numerics import Ints

Choice = TypeVar("Choice", bound=str)


Check: TypeAlias = Callable[[str, Any], object]


class Options(SimpleNamespace):
    """The arguments of a call. The function's signature is their only list."""

    @classmethod
    def of(cls, function: Callable[..., object], **given: object) -> "Options":
        """With defaults for the others; and `call`, which shows those that differ."""
        defaults, data = _defaults(function), given["data"]
        shown = [show(data)]
        if isinstance(data, Mapping) and not hasattr(data, "shape"):
            shown = [f"<dict {length_hint(next(iter(data.values()), ()))} × {len(data)}>"]
        for name, default in list(defaults.items())[1:]:
            value = given.get(name, default)
            if value is not default and not (
                np.isscalar(value) and np.isscalar(default) and value == default
            ):
                shown.append(f"{name}={show(value)}")
        return cls(**defaults | given, call=f"{function.__name__}({', '.join(shown)})")

    def checked(self, **checks: Check) -> "Options":
        return self.changed(
            **{name: check(name, getattr(self, name)) for name, check in checks.items()}
        )

    def changed(self, **changes: object) -> "Options":
        return Options(**vars(self) | changes)

    def recorded(self, **changes: object) -> dict[str, Any]:
        """For `FsResult.options`."""
        return {k: v for k, v in (vars(self) | changes).items() if k not in ("data", "call")}


@cache
def _defaults(function: Callable[..., object]) -> dict[str, object]:
    return {name: parameter.default for name, parameter in signature(function).parameters.items()}


def or_none(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def refusal(name: str, rule: str, value: object) -> str:
    return f"`{name}` must be {rule}; got {show(value)}."


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def boolean(name: str, value: object) -> bool:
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


def whole_number(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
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
        return bool(value) and any(
            isinstance(x, tuple) and label_key(x) == label_key(value) for x in labels
        )
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def positions(name: str, names: Any, labels: pd.Index, among: str = "of `data`") -> Ints:
    """Where a column name, or each of several, stands among the labels."""
    wanted = [] if names is None else [names] if is_name(names, labels) else list(names)
    if not wanted:
        return np.empty(0, np.intp)
    try:
        found = label_positions(wanted, labels)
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


def refuse_unused(reason: str, **unused: bool) -> None:
    for name, is_unused in unused.items():
        if is_unused:
            which = "`rule`, `priority` and `target`" if name == "rule" else f"`{name}`"
            raise ValueError(
                f"{reason}, so {which} would have no effect. Leave out one of the two."
            )
