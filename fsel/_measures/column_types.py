"""Refusing the columns that a method cannot use, and saying how to mend them."""

import numpy as np

from fsel._base.messages import listing, show
from fsel._base.types import Mask
from fsel._tables.columns import PLAIN_VALUES, Kind, Storage
from fsel._tables.table import Table

ORDERING = "`.astype(pd.CategoricalDtype([...], ordered=True))`, listing the levels in order"

_FOR_LABELS = (
    'Labels work with method="mixed". Convert numbers stored as text or categories with '
    '`pd.to_numeric` (read "1,5" with `decimal=","`).'
)
_FOR_SCALES = (
    f"If labels are a scale, order them with {ORDERING}; from `read_spss` or `read_stata`, get "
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


def require_plain_values(table: Table, who: str) -> Table:
    odd = np.array([type_.storage is Storage.OTHER for type_ in table.types], bool)
    accepted = ~odd | table.of_kind(Kind.ORDERED)
    return require_columns(table, accepted, f"{who} needs numbers, dates or labels")
