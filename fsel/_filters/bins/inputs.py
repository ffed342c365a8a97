"""The arguments of `fs_bin_redundancy`, checked."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from fsel._base.arguments import flag, one_of, share, whole_number
from fsel._base.extras import is_dask
from fsel._base.messages import listing, show
from fsel._base.types import Ints
from fsel._tables.columns import PLAIN_VALUES, Kind, Storage, as_series, read_column
from fsel._tables.containers import Container
from fsel._tables.opening import examined_table, open_container
from fsel._tables.statistics import MEMORISED, is_id_like, level_sizes, refuse_numbers_as_text
from fsel._tables.table import MemoryTable

Test: TypeAlias = Literal["shared", "pilz"]


@dataclass(frozen=True)
class Options:
    target: Any
    min_share: float = 0.9
    n_bins: int = 3
    max_order: int = 2
    test: Test = "shared"
    max_features: int | None = None
    max_combinations: int | None = None
    by: Any = None
    verbose: bool = False

    def checked(self) -> "Options":
        def limit(name: str, value: object) -> int | None:
            return None if value is None else whole_number(name, value, 1)

        if self.target is None:
            raise TypeError(
                "`target` must be a column's name or a class label for each row; got None."
            )
        return replace(
            self,
            min_share=share("min_share", self.min_share),
            n_bins=whole_number("n_bins", self.n_bins, 2),
            max_order=whole_number("max_order", self.max_order, 1),
            test=one_of("test", self.test, get_args(Test)),
            max_features=limit("max_features", self.max_features),
            max_combinations=limit("max_combinations", self.max_combinations),
            verbose=flag("verbose", self.verbose),
        )


@dataclass(frozen=True)
class Inputs:
    container: Container
    table: MemoryTable
    classes: Ints
    class_labels: list[Hashable]
    groups: dict[Hashable, Ints] | None  # the rows of each


def read_inputs(data: Any, options: Options) -> Inputs:
    if is_dask(data):
        raise TypeError(
            "`fs_bin_redundancy` needs `data` in memory. Load it with `data.compute()`."
        )
    container = open_container(data)
    target_values, left_out = container.vector("target", options.target)
    groups = None
    if options.by is not None:
        group_values, group_column = container.vector("by", options.by)
        codes, labels = _labelled("by", group_values)
        rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        groups, left_out = dict(zip(labels, rows, strict=False)), np.union1d(left_out, group_column)
    table = examined_table(container, left_out, fewest_columns=1).gathered()
    _check_features(table)
    classes, class_labels = _labelled("target", target_values)
    _check_classes(class_labels, np.bincount(classes), options.test)
    return Inputs(container, table, classes, class_labels, groups)


def _check_features(table: MemoryTable) -> None:
    for label, type_ in zip(table.labels, table.types, strict=True):
        if type_.storage is Storage.OTHER:
            raise TypeError(f"`data` has {type_} in {show(label)}. {PLAIN_VALUES}")
    nominal = np.flatnonzero(table.of_kind(Kind.NOMINAL)).tolist()
    if id_like := [column for column in nominal if is_id_like(level_sizes(table, column))]:
        raise ValueError(
            f"`data` has ID-like labels in {listing(table.labels[id_like])}: {MEMORISED}. Such a "
            "column would rank high by memorising the classes. Drop it, or merge its rare labels."
        )


def _labelled(name: str, values: "pd.Series[Any]") -> tuple[Ints, list[Hashable]]:
    refuse_numbers_as_text(name, pd.Index([name]), [read_column(values).type])
    try:
        codes, labels = pd.factorize(as_series(values), sort=True)
    except TypeError:
        raise TypeError(f"`{name}` must hold labels. {PLAIN_VALUES}") from None
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(
            f"`{name}` must have a label in every row; {missing:,} are missing. "
            "Drop those rows, or give them a label of their own."
        )
    return codes, labels.tolist()


def _check_classes(labels: list[Hashable], sizes: Ints, test: Test) -> None:
    if len(labels) < 2:
        raise ValueError(
            f"`target` must have at least two classes; got one class, {listing(labels)}."
        )
    fractions = any(isinstance(label, float) and not label.is_integer() for label in labels)
    if (fractions and len(labels) > 2) or is_id_like(sizes):
        raise ValueError(
            f"`target` must hold class labels, but it looks continuous: {len(labels):,} values, "
            f"such as {listing(labels, most=3)}. Cut it into classes with `pd.qcut`, merge "
            "rare classes, or use `fs_correlation(..., target=...)`."
        )
    if test == "pilz" and len(labels) > 2:
        raise ValueError(f'test="pilz" needs two classes; got {len(labels)}. Use test="shared".')
