"""The bin filter's inputs: its features, the rows' classes, and the groups of `by`."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.extras import is_dask
from fsel._base.messages import listing
from fsel._base.numerics import Ints
from fsel._filters.bins.parameters import Test
from fsel._filters.inputs import Inputs, Roles, read_inputs
from fsel._measures.method import require_columns
from fsel._tables.columns import PLAIN_VALUES, Kind, Storage, as_series, read_column
from fsel._tables.misread import refuse_misread_text
from fsel._tables.statistics import MEMORISED, is_id_like
from fsel._tables.table import Table


class Factor(NamedTuple):
    """A categorical vector without missing values, as in R."""

    codes: Ints  # of each row, from 0
    levels: list[Hashable]  # sorted

    def rows_by_level(self) -> dict[Hashable, Ints]:
        """Return the rows that have each level."""
        in_order = np.argsort(self.codes, kind="stable")
        starts = np.cumsum(np.bincount(self.codes))[:-1]
        return dict(zip(self.levels, np.split(in_order, starts), strict=True))


def read_bin_inputs(data: Any, roles: Roles, call: str) -> Inputs:
    """Read the inputs of a filter that needs a target, and the data in memory."""
    if roles.target is None:
        raise TypeError("`target` must be a column's name or a class label for each row; got None.")
    if is_dask(data):
        raise TypeError(
            "`fs_bin_redundancy` needs `data` in memory. Load it with `data.compute()`."
        )
    return read_inputs(data, roles, None, call)


def check_features(table: Table) -> None:
    """Refuse columns of arbitrary objects, and categorical columns that name the rows."""
    is_plain = np.array([type_.storage is not Storage.OTHER for type_ in table.types], bool)
    require_columns(table, is_plain, "`fs_bin_redundancy` needs numbers, dates or categories")
    nominal = np.flatnonzero(table.of_kind(Kind.NOMINAL))
    id_like = np.array([is_id_like(sizes) for sizes in table.level_sizes(nominal)], bool)
    if id_like.any():
        raise ValueError(
            f"`data` has ID-like levels in {listing(table.labels[nominal[id_like]])}: {MEMORISED}. "
            "Such a column would rank high by memorising the classes. Drop it, or merge its rare "
            "levels."
        )


def read_factor(inputs: Inputs, name: str) -> Factor:
    """Return the argument `target` or `by` as a factor."""
    values, _ = inputs.container.vector(name, inputs.roles.vectors()[name])
    refuse_misread_text(name, [name], [read_column(values).type], inputs.table.cures)
    try:
        codes, levels = pd.factorize(as_series(values), sort=True)
    except TypeError:
        raise TypeError(f"`{name}` must be categorical. {PLAIN_VALUES}") from None
    n_missing = np.count_nonzero(codes < 0)
    if n_missing:
        raise ValueError(
            f"`{name}` must have a value in every row; {n_missing:,} are missing. "
            "Drop those rows, or give them a level of their own."
        )
    return Factor(codes, levels.tolist())


def check_classes(classes: Factor, test: Test) -> None:
    """Refuse a target with one class, a continuous one, and too many classes for the test."""
    levels = classes.levels
    if len(levels) < 2:
        raise ValueError(
            f"`target` must have at least two classes; got one class, {listing(levels)}."
        )
    has_fractions = any(isinstance(level, float) and not level.is_integer() for level in levels)
    if (has_fractions and len(levels) > 2) or is_id_like(np.bincount(classes.codes)):
        raise ValueError(
            f"`target` must hold class labels, but it looks continuous: {len(levels):,} values, "
            f"such as {listing(levels, most=3)}. Cut it into classes with `pd.qcut`, merge "
            "rare classes, or use `fs_correlation(..., target=...)`."
        )
    if test == "pilz" and len(levels) > 2:
        raise ValueError(f'test="pilz" needs two classes; got {len(levels)}. Use test="shared".')
