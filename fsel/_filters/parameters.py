"""What the filters' parameters share: checks that need no data, and the record of a call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from inspect import signature
from operator import length_hint
from typing import Annotated, Any, Literal, TypeAlias, get_args

import numpy as np

from fsel._base.arguments import boolean, one_of, refusal
from fsel._base.messages import show
from fsel._measures.function import method_of
from fsel._measures.method import Method
from fsel._measures.methods import METHODS

MissingPolicy: TypeAlias = Literal["pairwise", "complete"]


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """The arguments of a filter that can be checked without the data.

    A field of the type `Annotated[T, check]` is checked on construction, and then holds the plain
    value that the check returned.
    """

    verbose: Annotated[bool, boolean] = False

    def __post_init__(self) -> None:
        for field in fields(self):
            for check in getattr(field.type, "__metadata__", ()):
                self._settle(field.name, check(field.name, getattr(self, field.name)))

    def _settle(self, name: str, value: object) -> None:
        """Set a field during construction, which `frozen` would forbid."""
        object.__setattr__(self, name, value)

    def recorded(self) -> dict[str, Any]:
        """Return the parameters as values that can be saved. A function is only described."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: f"<function {show(value)}>" if callable(value) else value
            for name, value in values.items()
        }


def chosen_method(method: object) -> Method:
    """Return the record of a method that is given by name or as a function."""
    if callable(method):
        return method_of(method)
    return METHODS[one_of("method", method, tuple(METHODS), ", or a function")]


def missing_policy(na_rm: object, method: Method) -> Literal[False] | MissingPolicy:
    """Check `na_rm`, and spell out what True means under this method."""
    if isinstance(na_rm, bool | np.bool_):
        if not na_rm:
            return False
        return "complete" if method.needs_complete_rows else "pairwise"
    message = refusal("na_rm", 'True, False, "pairwise" or "complete"', na_rm)
    if not isinstance(na_rm, str):
        raise TypeError(message)
    if na_rm not in get_args(MissingPolicy):
        raise ValueError(message)
    return "pairwise" if na_rm == "pairwise" else "complete"


@cache
def argument_defaults(function: Callable[..., object]) -> dict[str, object]:
    """Return the default of each argument after `data`, in the order of the signature."""
    arguments = signature(function).parameters
    return {name: argument.default for name, argument in arguments.items() if name != "data"}


def describe_call(function: Callable[..., object], arguments: Mapping[str, Any]) -> str:
    """Return a call as text, with the arguments that differ from their defaults.

    This is R's `match.call()`: the text is shown and saved, and nothing is computed from it.
    """
    shown = [_describe_table(arguments["data"])]
    for name, default in argument_defaults(function).items():
        value = arguments.get(name, default)
        if not _is_default(value, default):
            shown.append(f"{name}={show(value)}")
    return f"{function.__name__}({', '.join(shown)})"


def _is_default(value: object, default: object) -> bool:
    if np.isscalar(value) and np.isscalar(default):
        return bool(value == default)
    return value is default


def _describe_table(data: object) -> str:
    if isinstance(data, Mapping) and not hasattr(data, "shape"):
        first_column = next(iter(data.values()), ())
        return f"<dict {length_hint(first_column)} × {len(data)}>"
    return show(data)
