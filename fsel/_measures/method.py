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

_FOR_CATEGORICAL = (
    'Categorical columns work with method="mixed". Convert numbers stored as text or categories '
    'with `pd.to_numeric` (read "1,5" with `decimal=","`).'
)
_FOR_SCALES = (
    f"If the levels are a scale, order them with {ORDERING}; from `read_spss` or `read_stata`, get "
    "the codes with `convert_categoricals=False`."
)
_CURES = {
    Storage.TEXT: _FOR_CATEGORICAL,
    Storage.CATEGORY: _FOR_CATEGORICAL,
    Storage.ORDERED: (
        'Ordered categories work with method="mixed", "spearman", "kendall" or "polychoric".'
    ),
    Storage.TIME: (
        'Dates and times work with method="mixed", or as numbers, such as days since a start.'
    ),
    Storage.OTHER: PLAIN_VALUES,
}


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to measure the association of two columns."""

    name: str
    # Refuses the columns that the method cannot use, and settles the kinds of the others.
    read_columns: Callable[[Table], Table]
    # Settles what depends on the rows in use.
    read_rows: Callable[[Table], Table] = lambda table: table
    measure: MakeMeasure
    # The measure for a table whose last column is the target. None if the method has no rows.
    measure_with_target: MakeMeasure | None

    takes_weights: bool = False  # its measures read the table's weights; otherwise they are refused
    instead_for_weights: str = (
        'Compute the weighted matrix yourself, and pass method="precomputed".'
    )
    needs_complete_rows: bool = False  # na_rm=True means "complete", and False refuses any NaN
    orders_numbers: bool = False  # a number with few values is read as an ordered item
    ranks_target: bool = False  # so the target may be infinite
    tolerance: float = 1e-12  # how far from R's its values may lie

    # For the warning that says why correlations are undefined.
    ranks_infinity: bool = False  # so an infinite value is no cause
    # A number for each column; those with the same number are not compared.
    uncompared_groups: Callable[[Table], Ints] = lambda table: table.columns
    on_uncompared: str = ""  # a sentence that says so
    own_reason: str = ""  # a cause that only this method has

    @property
    def has_rows(self) -> bool:
        """Whether the data are a table of rows, and not a matrix of associations."""
        return self.measure_with_target is not None

    @property
    def title(self) -> str:
        """The method as the subject of a message."""
        return "A function as `method`" if self.name == "function" else f'method="{self.name}"'

    @property
    def lacks_rows(self) -> str:
        """The reason for refusing an argument that needs rows."""
        return f"Under {self.title} there are no rows"


def on_whole_columns(make: Callable[[MemoryTable, Settings], Measure]) -> MakeMeasure:
    """Adapt a measure that needs whole columns in memory, since it is no sum over rows."""
    return lambda table, settings: make(table.gathered(), settings)


def require_columns(table: Table, accepted: Mask, who_needs: str, orders: bool = False) -> Table:
    """Return the table if all columns are accepted; otherwise name the others, and the cures.

    `orders` says that the method could use categorical columns if their levels had an order.
    """
    refused = np.flatnonzero(~accepted)
    if not len(refused):
        return table

    def with_type(column: int) -> str:
        return f"{show(table.labels[column])} ({table.types[column]})"

    cures = list(dict.fromkeys(_CURES[table.types[column].storage] for column in refused))
    if orders and _FOR_CATEGORICAL in cures:
        cures.insert(0, _FOR_SCALES)
    raise TypeError(
        f"{who_needs}, but `data` has {listing(refused, with_type)}. {' '.join(cures)} "
        "Or leave them out with `ignore=[...]`."
    )


def are_numeric(table: Table) -> Mask:
    """Return which columns hold numbers or booleans."""
    return np.array([type_.is_numeric for type_ in table.types], bool)


def have_an_order(table: Table) -> Mask:
    """Return which columns are numeric, ordered or binary."""
    return are_numeric(table) | table.of_kind(Kind.ORDERED)


def require_plain_values(who: str, table: Table) -> Table:
    """Refuse columns of arbitrary objects, unless they are binary."""
    is_plain = np.array([type_.storage is not Storage.OTHER for type_ in table.types], bool)
    accepted = is_plain | table.of_kind(Kind.ORDERED)
    return require_columns(table, accepted, f"{who} needs numbers, dates or categories")
