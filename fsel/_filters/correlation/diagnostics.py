"""Explaining statistical trouble: which columns, why, and what to do."""

import numpy as np

from fsel._base.messages import (
    DiffersFromRWarning,
    UndefinedCorrelationWarning,
    counted,
    listing,
    say,
    warn,
)
from fsel._base.types import Ints, Mask
from fsel._measures.measure import Settings
from fsel._measures.method import Method
from fsel._pairs.scan import Correlations
from fsel._tables.statistics import profile
from fsel._tables.table import Table


def say_that_none_is_flagged(correlations: Correlations, n_thin: int, threshold: float) -> None:
    n_columns = correlations.measure.n_columns
    n_pairs = n_columns * (n_columns - 1) // 2
    n_compared = n_pairs - int(correlations.margins.n_undefined.sum()) // 2 - n_thin
    say(
        f"No pair of columns has a correlation above {threshold:g} "
        f"({n_compared:,} of {counted(n_pairs, 'pair')} compared)."
    )


def warn_of_ties() -> None:
    warn(
        "Some correlations or their means agree to the last digits, as among copies, complementary "
        "dummies and unit conversions. R's rounding errors then pick the column, and repeating "
        "them on this table would take long, so fsel took them as ties. Either choice is sound; "
        "pass as_in_r=True for R's.",
        DiffersFromRWarning,
    )


def warn_of_undefined(
    correlations: Correlations, table: Table, method: Method, settings: Settings
) -> None:
    undefined = correlations.margins.n_undefined.astype(np.int64)
    if not undefined.any():
        return
    causes = [method.on_uncompared] if method.on_uncompared else []
    if not method.has_rows:
        causes.append(f"The matrix has gaps in {listing(table.labels[undefined > 0])}.")
    elif table.n_rows < settings.fewest_rows(table.n_rows):
        causes.append(f"A pair needs {settings.fewest_rows(0):,} rows; got {table.n_rows:,}.")
    else:
        causes += _causes_in_columns(table, table.n_columns - 1 - undefined, method, settings)
    warn(
        f"{undefined.sum()} off-diagonal correlations are undefined, and those pairs are not "
        f"flagged. {' '.join(causes)}",
        UndefinedCorrelationWarning,
    )


def _causes_in_columns(
    table: Table, defined: Ints, method: Method, settings: Settings
) -> list[str]:
    groups = method.uncompared_groups(table)

    def lacks_cells(among: Mask) -> Mask:
        sizes = np.bincount(groups[among], minlength=groups.max() + 1)
        possible: Ints = among.sum() - sizes[groups]
        return among & (defined < possible)

    gappy, flat, infinite = np.zeros((3, table.n_columns), bool)
    if len(suspects := np.flatnonzero(lacks_cells(np.ones(table.n_columns, bool)))):
        facts = profile(table, suspects)
        gappy[suspects] = (facts.count < table.n_rows) & (facts.count > 0) & (not settings.pairwise)
        flat[suspects] = ~facts.varies & ~facts.infinite
        infinite[suspects] = facts.infinite & (not method.ranks_infinity)
    also = f" or {method.own_reason}," if method.own_reason else ""
    found = {
        "Missing values in {}: pass na_rm=True to use the rows that each pair shares.": gappy,
        "Constant or empty: {}.": flat,
        "Infinite values in {}.": infinite,
        f"Too few shared rows, or no variation on them,{also} in pairs among {{}}.": (
            lacks_cells(~(gappy | flat | infinite))
        ),
    }
    return [
        text.format(listing(table.labels[which])) for text, which in found.items() if which.any()
    ]
