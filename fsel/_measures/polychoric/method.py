"""method="polychoric": which columns are ordered items, and which are continuous."""

import numpy as np

from fsel._base.messages import listing, show
from fsel._base.numerics import Floats
from fsel._measures.measure import Measure, Settings
from fsel._measures.method import have_an_order, how_to_order, require_columns
from fsel._measures.rank.spearman import Spearman
from fsel._tables.columns import Kind, Storage
from fsel._tables.statistics import MOST_CLASSES, distinct_values
from fsel._tables.table import MemoryTable, Table

_MOST_LEVELS = 500  # a pair's work grows with the product of its levels
# The codes that surveys customarily use for "no answer", besides negative numbers.
_NO_ANSWER_CODES = (7, 8, 9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999)


def read_items(table: Table) -> Table:
    """Check the columns, and return the table with its numeric items marked as ordered.

    A numeric column is an item if it holds only a few distinct values, all of them whole.
    """
    need = 'method="polychoric" needs ordered, two-valued or numeric columns'
    require_columns(table, have_an_order(table), need, orders=True)
    _require_few_levels(table)

    numeric = np.flatnonzero(table.of_kind(Kind.NUMBER))
    distinct = distinct_values(table, numeric, MOST_CLASSES)
    item_codes = {
        column: values
        for column, values in zip(numeric.tolist(), distinct, strict=True)
        if _are_item_codes(values)
    }
    _require_plain_scales(table, item_codes)
    return table.retyped(np.array(list(item_codes), np.intp), kind=Kind.ORDERED)


def item_matrix(table: MemoryTable, settings: Settings) -> Measure:
    """Return the measure for all pairs of columns, which holds their whole matrix."""
    from fsel._measures.polychoric.measure import polychoric_matrix  # loads numba

    return polychoric_matrix(table, settings)


def items_with_target(table: MemoryTable, settings: Settings) -> Measure:
    """Return the measure against the target, which is the table's last column.

    It is polychoric if the target is an item, and otherwise Spearman's.
    """
    from fsel._measures.polychoric.measure import Polychoric  # loads numba

    target = table.columns[-1:]
    storage = table.types[-1].storage
    (values,) = distinct_values(table, target, _MOST_LEVELS)
    if len(values) <= 2:
        is_item = True
    elif storage is Storage.NUMBER:
        is_item = _are_item_codes(values) and not _may_include_no_answer(values)
    elif storage is Storage.TIME:
        is_item = False
    else:
        is_item = len(values) <= _MOST_LEVELS

    if is_item:
        return Polychoric(table.retyped(target, kind=Kind.ORDERED), settings)
    return Spearman(table, settings)


def _require_few_levels(table: Table) -> None:
    """Raise a TypeError if a categorical column uses too many levels."""
    candidates = [
        column
        for column, column_type in enumerate(table.types)
        if np.size(column_type.levels) > _MOST_LEVELS
    ]
    used_levels = distinct_values(table, np.array(candidates, np.intp), _MOST_LEVELS)
    offending = [
        column
        for column, levels in zip(candidates, used_levels, strict=True)
        if len(levels) > _MOST_LEVELS
    ]
    if offending:
        raise TypeError(
            f'method="polychoric" takes ordered categories with at most {_MOST_LEVELS} levels, but '
            f"there are more in {listing(table.labels[offending])}. Pass their `.cat.codes`, which "
            'count as continuous, or use method="spearman".'
        )


def _require_plain_scales(table: Table, item_codes: dict[int, Floats]) -> None:
    """Raise a ValueError if one of an item's codes seems to mean "no answer"."""

    def described(column: int) -> str:
        codes = ", ".join(f"{code:g}" for code in item_codes[column])
        return f"{show(table.labels[column])} ({codes})"

    offending = [column for column, codes in item_codes.items() if _may_include_no_answer(codes)]
    if offending:
        raise ValueError(
            'method="polychoric" needs codes of which none stands apart, as one for "no answer" '
            f"would, but `data` has {listing(offending, described)}. Set such a code to NaN, or "
            f"state the true levels with {how_to_order(table, offending[0])}."
        )


def _are_item_codes(distinct: Floats) -> bool:
    """Return whether a numeric column's distinct values are few, and all whole."""
    is_whole = np.isfinite(distinct) & (distinct == np.rint(distinct))
    return len(distinct) <= MOST_CLASSES and bool(is_whole.all())


def _may_include_no_answer(codes: Floats) -> bool:
    """Return whether some of these ascending codes stand apart from the scale.

    They do if a long jump separates them from it, or if they customarily mean "no answer".
    """
    steps = np.diff(codes)
    if len(codes) <= 2 or (steps == steps[0]).all():
        return False
    if steps.max() > 3:
        return True
    if (codes == -codes[::-1]).all():  # a two-sided scale without a middle
        return False

    # The scale is the longest run of consecutive codes, preferably one that reaches into 0 to 6.
    runs = np.split(codes, np.flatnonzero(steps > 1) + 1)
    usual_runs = [run for run in runs if run[-1] >= 0 and run[0] < 7]
    scale = max(usual_runs, key=len) if usual_runs else max(runs, key=len)
    if len(scale) < 2:
        return False

    apart = np.setdiff1d(codes, scale)
    if apart.tolist() == [7] and scale[-1] == 5:  # a scale up to 7, with 6 unused
        return False
    is_negative_code = (apart < 0) & (scale[0] >= 0)
    return bool((is_negative_code | np.isin(apart, _NO_ANSWER_CODES)).all())
