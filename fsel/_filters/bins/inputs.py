"""The arguments of `fs_bin_redundancy`, checked."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from fsel._base.arguments import flag, one_of, share, whole_number
from fsel._base.messages import listing
from fsel._base.types import Ints
from fsel._tables.columns import PLAIN_VALUES, Kind
from fsel._tables.containers import Container, examined_table, open_container
from fsel._tables.table import Table

Test: TypeAlias = Literal["shared", "pilz"]


@dataclass(frozen=True)
class Settings:
    min_share: float
    n_bins: int
    max_order: int
    test: Test
    max_features: int | None
    max_combinations: int | None
    verbose: bool


@dataclass(frozen=True)
class Inputs:
    container: Container
    table: Table
    classes: Ints
    class_labels: list[Hashable]
    groups: dict[Hashable, Ints] | None  # the rows of each


def read_settings(given: Mapping[str, Any]) -> Settings:
    def limit(name: str) -> int | None:
        return None if given[name] is None else whole_number(name, given[name], 1)

    return Settings(
        min_share=share("min_share", given["min_share"]),
        n_bins=whole_number("n_bins", given["n_bins"], 2),
        max_order=whole_number("max_order", given["max_order"], 1),
        test=one_of("test", given["test"], get_args(Test)),
        max_features=limit("max_features"),
        max_combinations=limit("max_combinations"),
        verbose=flag("verbose", given["verbose"]),
    )


def read_inputs(data: Any, target: Any, by: Any, settings: Settings) -> Inputs:
    container = open_container(data)
    if target is None:
        raise TypeError("`target` must be a column's name or a class label for each row; got None.")
    target_values, left_out = container.vector("target", target)
    groups = None
    if by is not None:
        group_values, group_column = container.vector("by", by)
        codes, labels = _labelled("by", group_values)
        rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        groups, left_out = dict(zip(labels, rows, strict=False)), np.union1d(left_out, group_column)
    table = examined_table(container, left_out, fewest_columns=1)
    if (odd := np.array([kind is Kind.OTHER for kind in table.kinds])).any():
        raise TypeError(f"`data` has other objects in {listing(table.labels[odd])}. {PLAIN_VALUES}")
    classes, class_labels = _labelled("target", target_values)
    _check_classes(class_labels, table.n_rows, settings.test)
    return Inputs(container, table, classes, class_labels, groups)


def _labelled(name: str, values: "pd.Series[Any]") -> tuple[Ints, list[Hashable]]:
    try:
        codes, labels = pd.factorize(values, sort=True)
    except TypeError:
        raise TypeError(f"`{name}` must hold labels. {PLAIN_VALUES}") from None
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(
            f"`{name}` must have a label in every row; {missing:,} are missing. "
            "Drop those rows, or give them a label of their own."
        )
    return codes, labels.tolist()


def _check_classes(labels: list[Hashable], n_rows: int, test: Test) -> None:
    if len(labels) < 2:
        raise ValueError(
            f"`target` must have at least two classes; got one class, {listing(labels)}."
        )
    fractions = any(isinstance(label, float) and not label.is_integer() for label in labels)
    if (fractions and len(labels) > 2) or len(labels) > max(20, n_rows / 2):
        raise ValueError(
            f"`target` must hold class labels, but it looks continuous: {len(labels):,} values, "
            f"such as {listing(labels, most=3)}. Cut it into classes with `pd.qcut`, or use "
            "`fs_correlation(..., target=...)`."
        )
    if test == "pilz" and len(labels) > 2:
        raise ValueError(f'test="pilz" needs two classes; got {len(labels)}. Use test="shared".')
