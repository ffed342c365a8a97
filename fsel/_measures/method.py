"""The method seam: all that the rest of fsel knows of a method, and the columns that it accepts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fsel._base.messages import listing, show
from fsel._base.numerics import Ints, Mask
from fsel._measures.measure import Measure, Settings
from fsel._tables.columns import PLAIN_VALUES, Kind, Storage
from fsel._tables.table import MemoryTable, Table

MakeMeasure: TypeAlias = Callable[[Table, Settings], Measure]
ORDERING = "`.astype(pd.CategoricalDtype([...], ordered=True))`, listing the levels in order"

_FOR_LABELS = (
    'Categorical columns work with method="mixed". Convert numbers stored as text or categories '
    'with `pd.to_numeric` (read "1,5" with `decimal=","`).'
)
_FOR_SCALES = (
    f"If the levels are a scale, order them with {ORDERING}; from `read_spss` or `read_stata`, get "
    "the codes with `convert_categoricals=False`."
)
_CURES = {
    Storage.TEXT: _FOR_LABELS,
    Storage.CATEGORY: _FOR_LABELS,
    Storage.ORDERED: 'Ordered categories work with method="mixed", "spearman", "kendall" or '
    '"polychoric".',
    Storage.TIME: 'Dates and times work with method="mixed", or as numbers, such as days since a '
    "start.",
    Storage.OTHER: PLAIN_VALUES,
}


@dataclass(frozen=True)
class Method:
    name: str
    # Refuses the columns that it cannot use, and settles the kinds of the others.
    read_columns: Callable[[Table], Table]
    measure: MakeMeasure
    # For a table whose last column is the target. None if the method has no rows.
    measure_with_target: MakeMeasure | None
    # Settles what depends on the rows in use.
    read_rows: Callable[[Table], Table] = lambda table: table

    needs_complete_rows: bool = False  # na_rm=True means "complete", and False refuses gaps
    instead_for_weights: str | None = None  # what to use, if it has no weighted form
    orders_numbers: bool = False  # a number with few values is read as an ordered item
    ranks_target: bool = False  # so the target may be infinite
    tolerance: float = 1e-12  # how far from R's its values may lie

    # Why a cell may be undefined.
    ranks_infinity: bool = False
    uncompared_groups: Callable[[Table], Ints] = lambda table: table.columns  # no cells within one
    on_uncompared: str = ""
    own_reason: str = ""

    @property
    def has_rows(self) -> bool:
        return self.measure_with_target is not None


def on_whole_columns(make: Callable[[MemoryTable, Settings], Measure]) -> MakeMeasure:
    """For a measure that is no sum over batches of rows."""
    return lambda table, settings: make(table.gathered(), settings)


def require_columns(table: Table, accepted: Mask, who_needs: str, orders: bool = False) -> Table:
    """`orders` says that the method could use labels if they had an order."""
    if not len(others := np.flatnonzero(~accepted)):
        return table
    named = listing(others, lambda column: f"{show(table.labels[column])} ({table.types[column]})")
    cures = list(dict.fromkeys(_CURES[table.types[column].storage] for column in others))
    if orders and _FOR_LABELS in cures:
        cures.insert(0, _FOR_SCALES)
    raise TypeError(
        f"{who_needs}, but `data` has {named}. {' '.join(cures)} "
        "Or leave them out with `ignore=[...]`."
    )


def are_numeric(table: Table) -> Mask:
    return np.array([type_.is_numeric for type_ in table.types], bool)


def have_an_order(table: Table) -> Mask:
    """Numbers, ordered categories, and labels with only two values."""
    return are_numeric(table) | table.of_kind(Kind.ORDERED)


def require_plain_values(who: str, table: Table) -> Table:
    odd = np.array([type_.storage is Storage.OTHER for type_ in table.types], bool)
    accepted = ~odd | table.of_kind(Kind.ORDERED)
    return require_columns(table, accepted, f"{who} needs numbers, dates or categories")
