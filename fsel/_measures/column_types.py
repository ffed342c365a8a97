"""Which columns each method accepts, and how to mend the others."""

import numpy as np
import pandas as pd

from fsel._base.messages import listing, show
from fsel._base.types import Floats
from fsel._measures.pearson.pointbiserial import count_values
from fsel._tables.columns import PLAIN_VALUES, Kind
from fsel._tables.table import Table

_MOST_CODES = 20
_MOST_LEVELS = 500  # a pair's work grows with the product of its levels
_ORDERING = "`.astype(pd.CategoricalDtype([...], ordered=True))`, listing the levels in order"
_LEAVE_OUT = "Or leave them out with `ignore=[...]`."


def check_column_types(table: Table, method: str) -> None:
    if method == "polychoric":
        return _check_items(table)
    accepted = [Kind.NUMBER, Kind.ORDERED] if method in ("spearman", "kendall") else [Kind.NUMBER]
    others = np.flatnonzero([kind not in accepted for kind in table.kinds])
    need = "numeric or ordered columns" if len(accepted) > 1 else "numeric columns"
    if method == "pointbiserial" and len(others):
        others = others[count_values(table.take_columns(others))[0] != 2]
        need = "columns that are numeric or have exactly two values"
    if len(others):
        cures = dict.fromkeys(_cure(table.kinds[column], method) for column in others)
        raise TypeError(
            f"{_fault(table, method, need, list(others))} {' '.join(cures)} {_LEAVE_OUT}"
        )


def _fault(table: Table, method: str, need: str, columns: list[int]) -> str:
    named = listing(columns, lambda c: f"{show(table.labels[c])} ({table.kinds[c].value})")
    return f'method="{method}" needs {need}, but `data` has {named}.'


def _cure(kind: Kind, method: str) -> str:
    if kind is Kind.OTHER:
        return PLAIN_VALUES
    if kind is Kind.TIME:
        return "Convert dates and times to numbers, such as days since a start."
    if kind is Kind.ORDERED:
        return 'Ordered categories work with method="spearman", "kendall" or "polychoric".'
    numbers = (
        "Convert numbers stored as text or categories with `pd.to_numeric` "
        '(read "1,5" with `decimal=","`).'
    )
    if method in ("spearman", "kendall"):
        return f"{numbers} Order labels with {_ORDERING}."
    return f"{numbers} Turn labels into 0/1 columns with `pd.get_dummies`."


def _distinct(values: Floats) -> Floats:
    distinct = pd.unique(values)
    return np.sort(distinct[~np.isnan(distinct)])


def _are_codes(distinct: Floats) -> bool:
    whole = np.isfinite(distinct) & (distinct == np.rint(distinct))
    return len(distinct) <= _MOST_CODES and bool(whole.all())


def is_item(values: Floats, kind: Kind) -> bool:
    return _item_fault(values, kind) is None


def _item_fault(values: Floats, kind: Kind) -> str | None:
    if kind not in (Kind.NUMBER, Kind.ORDERED):
        return "unordered"
    distinct = _distinct(values)
    if kind is Kind.ORDERED:
        return "continuous" if len(distinct) > _MOST_LEVELS else None
    if not _are_codes(distinct):
        return "continuous"
    return "skipping" if len(distinct) > 2 and np.diff(distinct).max() > 3 else None


def _check_items(table: Table) -> None:
    faults = [_item_fault(table.read_one(column), kind) for column, kind in enumerate(table.kinds)]
    fault = next(filter(None, faults), None)
    columns = [column for column, found in enumerate(faults) if found == fault]
    if fault == "unordered":
        problem = _fault(table, "polychoric", "ordered columns", columns)
        raise TypeError(f"{problem} Order them with {_ORDERING}. {_LEAVE_OUT}")
    if fault == "continuous":
        need = (
            f"whole-number codes with at most {_MOST_CODES} values, "
            f"or ordered categories with at most {_MOST_LEVELS}"
        )
        raise TypeError(
            f"{_fault(table, 'polychoric', need, columns)} Cut them into levels with `pd.cut`, "
            f'or use method="spearman". {_LEAVE_OUT}'
        )
    if fault == "skipping":

        def with_codes(column: int) -> str:
            codes = _distinct(table.read_one(column))
            return f"{show(table.labels[column])} ({', '.join(f'{code:g}' for code in codes)})"

        raise ValueError(
            'method="polychoric" needs codes without long jumps, which may hide a code for '
            f'"no answer", but `data` has {listing(columns, with_codes)}. Set such a code to NaN, '
            f"or state the true levels with {_ORDERING}."
        )
