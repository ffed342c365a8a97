"""The data, and the arguments that give its columns a role, read against each other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import is_name, positions, refuse_unused
from fsel._base.extras import is_dask
from fsel._base.labels import label_list
from fsel._base.messages import show
from fsel._base.numerics import Ints
from fsel._measures.method import Method
from fsel._rules.preference import Preference, check_target, read_priority
from fsel._tables.containers import Container
from fsel._tables.cures import cures_for
from fsel._tables.misread import refuse_misread_text
from fsel._tables.opening import examined_table, open_container
from fsel._tables.rows import weighted_rows
from fsel._tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The arguments that refer to the data, as the caller gave them."""

    priority: Any = None
    target: Any = None
    keep: Any = ()
    ignore: Any = ()
    weights: Any = None
    by: Any = None

    def vectors(self) -> dict[str, Any]:
        """Return the arguments that are a column's name or a value for each row."""
        return {"target": self.target, "weights": self.weights, "by": self.by}


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a filter works on."""

    call: str
    roles: Roles
    container: Container
    table: Table  # the columns to examine, with the weights and the target
    left_out: Ints  # the container's columns that are ignored or hold a vector
    ignored: list[Any]  # the names in `ignore`
    keep: Ints  # of the table's columns
    priority: Preference | None
    by_target: Preference | None = None  # the ranking on all rows, if it is known already

    def restricted_to(self, columns: Ints) -> "Inputs":
        """Return these inputs as if the table's other columns had been ignored."""
        others = np.delete(self.table.columns, columns)
        return replace(
            self,
            table=self.table.take_columns(columns),
            ignored=self.ignored + label_list(self.table.labels, others),
            keep=np.flatnonzero(np.isin(columns, self.keep)),
            priority=_restricted(self.priority, columns),
            by_target=_restricted(self.by_target, columns),
        )

    def recorded(self) -> dict[str, Any]:
        """Return the roles as they took effect, as values that can be saved."""
        labels = self.table.labels
        recorded = {
            "priority": None if self.priority is None else self.priority.as_argument(labels),
            "keep": label_list(labels, self.keep) if len(self.keep) else [],
            "ignore": self.ignored,
        }
        for name, vector in self.roles.vectors().items():
            recorded[name] = _describe_vector(vector, self.container.labels)
        return recorded


def _restricted(preference: Preference | None, columns: Ints) -> Preference | None:
    if preference is None:
        return None
    return replace(preference.of(columns), tie=preference.tie)


def _describe_vector(vector: Any, labels: pd.Index) -> Any:
    """Return a column's name as it is. A value for each row is data, which no result holds."""
    if vector is None or is_name(vector, labels):
        return vector
    if hasattr(vector, "shape"):
        return show(vector)
    return f"<{type(vector).__name__} {len(vector)}>"


def read_inputs(
    data: Any,
    roles: Roles,
    method: Method | None,
    call: str,
    fewest_columns: int = 1,
    checks_text: bool = True,
) -> Inputs:
    """Open the data, find the columns that `roles` names, and attach the target and weights.

    `method` is the one that will use them, or None if the filter computes no correlation. Without
    `checks_text`, the filter must itself refuse text that holds numbers or dates.
    """
    if roles.priority is not None:
        refuse_unused("`priority` gives the order", target=roles.target is not None)
    if method is not None:
        _refuse_unusable_vectors(roles, method)

    container = open_container(data, **roles.vectors())
    labels = container.labels
    ignored = positions("ignore", _names(roles.ignore, data, labels), labels)
    left_out = ignored
    given = {name: value for name, value in roles.vectors().items() if value is not None}
    for name, value in given.items():
        if is_name(value, labels):
            left_out = np.union1d(left_out, positions(name, value, labels))

    priority = _evaluated(roles.priority, data)
    preference = None if priority is None else read_priority(priority, labels, left_out)
    cures = cures_for(data)
    table = replace(examined_table(container, left_out, fewest_columns), cures=cures)
    if checks_text:
        refuse_misread_text("data", table.labels.tolist(), table.types, cures)
    vectors = {name: container.vector_table(name, value) for name, value in given.items()}
    among = "of `data` that are not ignored"
    keep = positions("keep", _names(roles.keep, data, labels), table.labels, among)

    if "target" in vectors and method is not None:
        check_target(vectors["target"], method, cures)
        table = table.with_target(vectors["target"])
    if "weights" in vectors:
        table = weighted_rows(table, vectors["weights"])
    return Inputs(
        call=call,
        roles=roles,
        container=container,
        table=table,
        left_out=left_out,
        ignored=label_list(labels, ignored) if len(ignored) else [],
        keep=keep,
        priority=preference,
    )


def _refuse_unusable_vectors(roles: Roles, method: Method) -> None:
    has_weights = roles.weights is not None
    if not method.has_rows:
        refuse_unused(method.lacks_rows, target=roles.target is not None, weights=has_weights)
    if has_weights and not method.takes_weights:
        raise ValueError(f"{method.title} cannot use `weights`. {method.instead_for_weights}")


def _evaluated(argument: Any, data: Any) -> Any:
    """Return an argument as it is, or, if it is a function, what it returns for the data."""
    if not callable(argument):
        return argument
    value = argument(data)
    return value.compute() if is_dask(value) else value


def _names(argument: Any, data: Any, labels: pd.Index) -> Any:
    """Return the names in `keep` or `ignore`. A function may give a mask of the columns."""
    if not callable(argument):
        return argument
    names = _evaluated(argument, data)
    if isinstance(names, pd.Series) and names.dtype.kind == "b":
        return names.index[names]
    is_one_per_column = isinstance(names, list | np.ndarray) and len(names) == len(labels)
    if is_one_per_column and all(isinstance(item, bool | np.bool_) for item in names):
        return labels[names]
    return names
