"""method="polychoric": which columns are items, and which are continuous."""

import numpy as np

from fsel._base.messages import listing, show
from fsel._base.numerics import Floats
from fsel._measures.measure import Measure, Settings
from fsel._measures.method import ORDERING, have_an_order, require_columns
from fsel._measures.rank.spearman import Spearman
from fsel._tables.columns import Kind, Storage
from fsel._tables.statistics import MOST_CLASSES, distinct_values
from fsel._tables.table import MemoryTable, Table

_MOST_LEVELS = 500  # a pair's work grows with the product of its levels
_NO_ANSWER = (7, 8, 9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999)  # and anything negative


def _are_codes(distinct: Floats) -> bool:
    whole = np.isfinite(distinct) & (distinct == np.rint(distinct))
    return len(distinct) <= MOST_CLASSES and bool(whole.all())


def _may_hide_no_answer(codes: Floats) -> bool:
    """Whether some codes stand apart: by a long jump, or as is customary beside a scale."""
    steps = np.diff(codes)
    if len(codes) <= 2 or (steps == steps[0]).all():
        return False
    if steps.max() > 3:
        return True
    if (codes == -codes[::-1]).all():  # a two-sided scale without a middle
        return False
    consecutive = np.split(codes, np.flatnonzero(steps > 1) + 1)
    scale = max(consecutive, key=lambda run: (run[-1] >= 0 and run[0] < 7, len(run)))
    apart = np.setdiff1d(codes, scale)
    if len(scale) < 2 or (apart.tolist() == [7] and scale[-1] == 5):  # 1 to 7, with 6 unused
        return False
    return bool((((apart < 0) & (scale[0] >= 0)) | np.isin(apart, _NO_ANSWER)).all())


def read_items(table: Table) -> Table:
    need = 'method="polychoric" needs ordered, two-valued or numeric columns'
    require_columns(table, have_an_order(table), need, orders=True)
    many = [k for k, t in enumerate(table.types) if np.size(t.levels) > _MOST_LEVELS]
    levels = distinct_values(table, np.array(many, np.intp), _MOST_LEVELS)
    if many := [k for k, used in zip(many, levels, strict=True) if len(used) > _MOST_LEVELS]:
        raise TypeError(
            f'method="polychoric" takes ordered categories with at most {_MOST_LEVELS} levels, but '
            f"there are more in {listing(table.labels[many])}. Pass their `.cat.codes`, which "
            'count as continuous, or use method="spearman".'
        )

    numbers = np.flatnonzero(table.of_kind(Kind.NUMBER))
    distinct = zip(numbers.tolist(), distinct_values(table, numbers, MOST_CLASSES), strict=True)
    items = {column: codes for column, codes in distinct if _are_codes(codes)}
    if suspects := [column for column, codes in items.items() if _may_hide_no_answer(codes)]:
        named = listing(
            suspects, lambda c: f"{show(table.labels[c])} ({', '.join(f'{x:g}' for x in items[c])})"
        )
        raise ValueError(
            'method="polychoric" needs codes of which none stands apart, as one for "no answer" '
            f"would, but `data` has {named}. Set such a code to NaN, or state the true levels with "
            f"{ORDERING}."
        )
    return table.retyped(np.array(list(items), np.intp), kind=Kind.ORDERED)


def item_matrix(table: MemoryTable, settings: Settings) -> Measure:
    from fsel._measures.polychoric.measure import polychoric_matrix  # loads numba

    return polychoric_matrix(table, settings)


def items_with_target(table: MemoryTable, settings: Settings) -> Measure:
    """Spearman's correlation, unless the target is an item."""
    from fsel._measures.polychoric.measure import Polychoric

    target = table.columns[-1:]
    (values,) = distinct_values(table, target, _MOST_LEVELS)
    if table.types[-1].storage is Storage.NUMBER and len(values) > 2:
        is_item = _are_codes(values) and not _may_hide_no_answer(values)
    else:
        is_item = len(values) <= (2 if table.types[-1].storage is Storage.TIME else _MOST_LEVELS)
    if is_item:
        return Polychoric(table.retyped(target, kind=Kind.ORDERED), settings)
    return Spearman(table, settings)
