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


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to measure the association of two columns."""

    name: str
    in_words: str = "a user-defined measure of association"  # for a methods section
    # What to add to those words if the table has a column of some kind.
    words_for_kind: tuple[Kind, str] | None = None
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
    is_semi_definite: bool = False  # so is its matrix on complete rows, which needs no repair
    has_em_estimate: bool = False  # its matrix can be estimated by EM from incomplete rows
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

    cures: dict[Storage, str] = {}  # for the first refused column of each storage
    for column in refused.tolist():
        storage = table.types[column].storage
        if storage is Storage.CATEGORY:
            storage = Storage.TEXT  # they have the same cure
        if storage not in cures:
            cures[storage] = _cure(table, column, orders)
    raise TypeError(
        f"{who_needs}, but `data` has {listing(refused, with_type)}. {' '.join(cures.values())} "
        "Or leave them out with `ignore=[...]`."
    )


def _cure(table: Table, column: int, orders: bool) -> str:
    """Return what to do about a column that a method cannot use."""
    storage = table.types[column].storage
    if storage is Storage.ORDERED:
        return 'Ordered categories work with method="mixed", "spearman", "kendall" or "polychoric".'
    if storage is Storage.TIME:
        return 'Times work with method="mixed", or as numbers, such as the days since a start.'
    if storage is Storage.OTHER:
        return PLAIN_VALUES

    to_number = table.cures.to_number.format(name=show(table.labels[column]))
    cure = (
        'Categorical columns work with method="mixed". Convert numbers stored as text or '
        f"categories with `{to_number}`, if their decimal mark is a point."
    )
    if not orders:
        return cure
    return (
        f"If the levels are a scale, order them with {how_to_order(table, column)}; from "
        f"`read_spss` or `read_stata`, get the codes with `convert_categoricals=False`. {cure}"
    )


def how_to_order(table: Table, column: int) -> str:
    """Return the words that say how to give a column ordered levels."""
    code = table.cures.to_ordered.format(name=show(table.labels[column]))
    return f"`{code}`, listing the levels in order"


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
