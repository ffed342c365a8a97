"""The warning that some correlations are undefined, with the likely causes."""

import numpy as np

from fsel._base.messages import UndefinedCorrelationWarning, listing, warn
from fsel._base.numerics import Ints, Mask
from fsel._measures.measure import Settings
from fsel._measures.method import Method
from fsel._tables.statistics import profile
from fsel._tables.table import Table


def warn_of_undefined(n_undefined: Ints, table: Table, method: Method, settings: Settings) -> None:
    """Warn if there are any. `n_undefined` counts each column's undefined correlations."""
    if not n_undefined.any():
        return
    causes = [method.on_uncompared] if method.on_uncompared else []
    if not method.has_rows:
        causes.append(f"The matrix has missing values in {listing(table.labels[n_undefined > 0])}.")
    elif table.n_rows < settings.fewest_rows(table.n_rows):
        causes.append(f"A pair needs {settings.fewest_rows(0):,} rows; got {table.n_rows:,}.")
    else:
        n_defined = table.n_columns - 1 - n_undefined
        causes += _causes_in_columns(table, n_defined, method, settings)
    warn(
        f"{n_undefined.sum()} off-diagonal correlations are undefined, and those pairs are not "
        f"flagged. {' '.join(causes)}",
        UndefinedCorrelationWarning,
    )


def _causes_in_columns(
    table: Table, n_defined: Ints, method: Method, settings: Settings
) -> list[str]:
    """Return a sentence for each kind of column that has undefined correlations."""
    groups = method.uncompared_groups(table)

    def lacks_correlations(among: Mask) -> Mask:
        """Return which of these columns have fewer correlations than possible partners there."""
        group_sizes = np.bincount(groups[among], minlength=groups.max() + 1)
        n_possible: Ints = among.sum() - group_sizes[groups]
        return among & (n_defined < n_possible)

    def names(which: Mask) -> str:
        return listing(table.labels[which])

    incomplete, constant, infinite = np.zeros((3, table.n_columns), bool)
    suspects = np.flatnonzero(lacks_correlations(np.ones(table.n_columns, bool)))
    if len(suspects):
        found = profile(table, suspects)
        constant[suspects] = ~found.varies & ~found.infinite
        if not settings.pairwise:
            incomplete[suspects] = (found.count > 0) & (found.count < table.n_rows)
        if not method.ranks_infinity:
            infinite[suspects] = found.infinite
    unexplained = lacks_correlations(~(incomplete | constant | infinite))

    causes = []
    if incomplete.any():
        cure = "pass na_rm=True to use the rows that each pair shares"
        causes.append(f"Missing values in {names(incomplete)}: {cure}.")
    if constant.any():
        causes.append(f"Constant or empty: {names(constant)}.")
    if infinite.any():
        causes.append(f"Infinite values in {names(infinite)}.")
    if unexplained.any():
        also = f" or {method.own_reason}," if method.own_reason else ""
        causes.append(
            f"Too few shared rows, or no variation on them,{also} in pairs among "
            f"{names(unexplained)}."
        )
    return causes
