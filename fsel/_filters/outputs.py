"""From what a filter found to its `FsResult`: the parts that all filters build alike."""

from collections.abc import Callable
from typing import Any, TypedDict, TypeVar

import pandas as pd

from fsel._base.labels import label_list, label_positions
from fsel._base.numerics import Floats
from fsel._filters.inputs import Inputs
from fsel._filters.parameters import Parameters, argument_defaults
from fsel._results.result import Details, FsResult
from fsel._rules.preference import Preference
from fsel._tables.columns import ColumnType, Kind, Storage
from fsel._tables.table import Table

AnyDetails = TypeVar("AnyDetails", bound=Details)


def build_result(
    function: Callable[..., object],
    inputs: Inputs,
    parameters: Parameters,
    details: AnyDetails,
    *,
    method: str,
    scores: Floats,
    task: str | None = None,
) -> FsResult[AnyDetails]:
    """Return the result, whose `options` are the arguments of the filter's public `function`."""
    labels = inputs.table.labels
    if details.selects_survivors:
        selected = label_list(labels, label_positions(labels, details.dropped) < 0)
    else:
        selected = details.redundant.copy()
    recorded = parameters.recorded() | inputs.recorded()
    return FsResult(
        selected=selected,
        scores=pd.Series(scores, labels.copy(), name="score"),
        method=method,
        task=task,
        model=None,
        call=inputs.call,
        details=details,
        options={name: recorded[name] for name in argument_defaults(function)},
    )


class SharedDetails(TypedDict):
    """The fields of a filter's details that follow from its table and its reasons."""

    reasons: pd.DataFrame
    pairs: pd.DataFrame
    dropped: list[Any]
    redundant: list[Any]
    columns: list[Any]
    n_features: int
    kinds: "pd.Series[str]"


def shared_details(
    inputs: Inputs, table: Table, reasons: pd.DataFrame, pair_value: str
) -> SharedDetails:
    """Return those fields. `reasons` has a row for each `dropped` column.

    If it also has lists `because_of`, each of their columns forms a pair with the dropped one.
    The pair's value, headed `pair_value`, comes from the reasons' column of that name.
    """
    labels = table.labels
    dropped = label_list(labels, label_positions(reasons["dropped"], labels))
    pairs = []
    if "because_of" in reasons:
        values = reasons[pair_value.lower()]
        for label, partners, value in zip(dropped, reasons["because_of"], values, strict=True):
            pairs += [(partner, label, value) for partner in partners]
    members = [label for pair in pairs for label in pair[:2]]
    return SharedDetails(
        reasons=reasons,
        pairs=pd.DataFrame(pairs, columns=["Var1", "Var2", pair_value]),
        dropped=dropped,
        redundant=label_list(labels, label_positions(labels, members) >= 0),
        columns=inputs.container.labels.tolist(),
        n_features=table.n_columns,
        kinds=kinds_of(table),
    )


def kinds_of(table: Table) -> "pd.Series[str]":
    """Return how each column was read: "number", "ordered" or "nominal"."""
    kinds = [type_.kind._value_ for type_ in table.types]  # `value` is a slow property
    return pd.Series(kinds, table.labels.copy(), name="kind")


def facts_of(table: Table, by_target: Preference | None, has_items: bool = False) -> dict[str, Any]:
    """Return what the report says of each column.

    With `has_items`, numbers that were read as ordered may have more than two values.
    """
    facts: dict[str, Any] = {"two_valued": [_is_binary(type_, has_items) for type_ in table.types]}
    if by_target is not None:
        facts["association"] = by_target.scores
    return facts


def _is_binary(type_: ColumnType, has_items: bool) -> bool:
    if type_.kind is not Kind.ORDERED:
        return False
    if type_.storage is Storage.ORDERED:
        return len(type_.levels) == 2
    return not (has_items and type_.storage is Storage.NUMBER)
