"""The arguments that the filters share, read against the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import Options, is_name, positions, refuse_unused
from fsel._base.extras import is_dask
from fsel._base.labels import label_list, label_positions
from fsel._base.messages import show
from fsel._base.numerics import Floats, Ints
from fsel._measures.method import Method
from fsel._results.result import FsResult
from fsel._rules.preference import Preference, check_target, read_priority
from fsel._tables.columns import Kind, Storage
from fsel._tables.containers import Container
from fsel._tables.opening import examined_table, open_container
from fsel._tables.rows import weighted_rows
from fsel._tables.statistics import find_profile, profile
from fsel._tables.table import Table

_SHARED = ("method", "target", "keep", "weights")


@dataclass(frozen=True)
class Inputs:
    container: Container
    table: Table  # with its weights and target
    left_out: Ints  # of the container's columns
    keep: Ints  # of the table's
    priority: Preference | None
    recorded: dict[str, Any]  # the options, with these five as plain values
    call: str

    def for_step(self, options: Options, columns: Ints) -> "Inputs":
        """As if the other columns had been ignored."""
        table = self.table.take_columns(columns)
        table.known[find_profile] = profile(self.table, columns)
        priority = self.priority and self.priority.of(columns)
        gone = label_list(self.table.labels, np.delete(self.table.columns, columns))
        recorded = options.recorded(
            **{name: self.recorded[name] for name in _SHARED if hasattr(options, name)},
            priority=priority and priority.as_argument(table.labels),
            ignore=self.recorded["ignore"] + gone,
        )
        keep = np.flatnonzero(np.isin(columns, self.keep))
        return Inputs(self.container, table, self.left_out, keep, priority, recorded, options.call)

    def result(self, kind: Any, method: str, table: Table, scores: Floats, **own: Any) -> FsResult:
        """With details of this `kind`, in which all else follows from the filter's `own` fields."""
        labels, reasons = table.labels, own["reasons"]
        dropped = label_list(labels, gone := label_positions(reasons["dropped"], labels))
        values = reasons.get(kind.pair_value.lower(), ())
        partners_of = reasons.get("because_of", ())
        causes = zip(partners_of, dropped, values, strict=False)
        pairs = [(x, label, value) for partners, label, value in causes for x in partners]
        common = {
            "pairs": pd.DataFrame(pairs, columns=["Var1", "Var2", kind.pair_value]),
            "dropped": dropped,
            "redundant": label_list(
                labels, label_positions(labels, (x for p in pairs for x in p[:2])) >= 0
            ),
            "columns": self.container.labels.tolist(),
            "n_rows": table.n_rows,
        }
        details = kind(**common | own, n_features=len(labels), kinds=kinds_of(table))
        selected = label_list(labels, np.delete(table.columns, gone))
        by_label = pd.Series(scores, labels.copy(), name="score")
        return FsResult(selected, by_label, method, None, None, self.call, details, self.recorded)


def read_inputs(given: Options, method: Method, fewest_columns: int) -> Inputs:
    if given.priority is not None:
        refuse_unused("`priority` gives the order", target=given.target is not None)
    data, per_row = given.data, {"target": given.target, "weights": given.weights}
    container = open_container(data, **per_row)
    labels = container.labels
    left_out = ignored = positions("ignore", _names(given.ignore, data, labels), labels)
    vectors = {}
    for name, value in per_row.items():
        if value is not None:
            vectors[name], own_column = container.vector_table(name, value)
            left_out = np.union1d(left_out, own_column)
    priority = _called(given.priority, data) if callable(given.priority) else given.priority
    preference = None if priority is None else read_priority(priority, labels, left_out)

    table = examined_table(container, left_out, fewest_columns)
    among = "of `data` that are not ignored"
    keep = positions("keep", _names(given.keep, data, labels), table.labels, among)
    if "target" in vectors:
        check_target(vectors["target"], method)
        table = table.with_target(vectors["target"])
    if "weights" in vectors:
        table = weighted_rows(table, vectors["weights"])

    recorded = {
        "priority": preference and preference.as_argument(table.labels),
        "target": described_vector(given.target, labels),
        "keep": table.labels[keep].tolist() if len(keep) else [],
        "ignore": labels[ignored].tolist() if len(ignored) else [],
        "weights": described_vector(given.weights, labels),
    }
    if callable(getattr(given, "method", None)):
        recorded["method"] = f"<function {show(given.method)}>"
    recorded = given.recorded(**recorded)
    return Inputs(container, table, left_out, keep, preference, recorded, given.call)


def _called(function: Any, data: Any) -> Any:
    value = function(data)
    return value.compute() if is_dask(value) else value


def _names(value: Any, data: Any, labels: pd.Index) -> Any:
    """A function of the table may give names, or True and False for each column."""
    if not callable(value):
        return value
    names = _called(value, data)
    if isinstance(names, pd.Series) and names.dtype.kind == "b":
        return names.index[names]
    is_mask = isinstance(names, list | np.ndarray) and len(names) == len(labels)
    if is_mask and all(isinstance(item, bool | np.bool_) for item in names):
        return labels[names]
    return names


def described_vector(value: Any, labels: pd.Index) -> Any:
    """A column's name as it is. A value for each row is data, which a result does not hold."""
    if value is None or is_name(value, labels):
        return value
    return show(value) if hasattr(value, "shape") else f"<{type(value).__name__} {len(value)}>"


def kinds_of(table: Table) -> "pd.Series[str]":
    kinds = [type_.kind._value_ for type_ in table.types]
    return pd.Series(kinds, table.labels.copy(), name="kind")


def facts_of(table: Table, by_target: Preference | None, has_items: bool = False) -> dict[str, Any]:
    """For the report. With `has_items`, numbers that are read as ordered may have many values."""
    flags = [
        type_.kind is Kind.ORDERED
        and not (has_items and type_.storage is Storage.NUMBER)
        and (type_.storage is not Storage.ORDERED or len(type_.levels) == 2)
        for type_ in table.types
    ]
    return {"two_valued": flags} | ({"association": by_target.scores} if by_target else {})
