"""Explaining statistical trouble: which columns, why, and what to do."""

import numpy as np
import pandas as pd

from fsel._base.messages import counted, listing, show
from fsel._base.types import Ints, Mask
from fsel._base.warnings import (
    FewSharedRowsWarning,
    NothingToCompareWarning,
    UndefinedCorrelationWarning,
    warn,
)
from fsel._measures.measure import Gaps
from fsel._measures.pearson.pointbiserial import PointBiserial
from fsel._pairs.scan import Correlations
from fsel._tables.profile import profile
from fsel._tables.table import Table, runs


def too_few_rows(counts: Ints, n_rows: int) -> Mask:
    return (counts < 10) & (2 * counts < n_rows)


def warn_of_thin_drops(reasons: pd.DataFrame, n_rows: int) -> None:
    thin = reasons[too_few_rows(reasons["shared_rows"].to_numpy(), n_rows)]
    if len(thin):
        drops = listing(
            list(zip(thin["dropped"], thin["because_of"], thin["shared_rows"], strict=True)),
            lambda drop: f"{show(drop[0])} for {show(drop[1])} ({counted(drop[2], 'row')})",
        )
        warn(
            f"Dropped on so few shared rows that the correlation may be chance: {drops}. "
            "Set `min_overlap=10` to leave such pairs undefined.",
            FewSharedRowsWarning,
        )


def warn_of_undefined(correlations: Correlations, table: Table, method: str, gaps: Gaps) -> None:
    undefined, measure = correlations.undefined, correlations.measure
    if not undefined.any():
        return
    causes = []
    kinds = np.arange(table.n_columns)  # columns are compared if their kinds differ
    if isinstance(measure, PointBiserial):
        _warn_of_missing_kind(measure)
        kinds = measure.two_valued.astype(int)
        causes.append(
            "Point-biserial compares a continuous column with a two-valued one, so columns of the "
            'same kind were not compared; method="pearson" compares them all.'
        )
    if method == "precomputed":
        causes.append(f"The matrix has gaps in {listing(table.labels[undefined > 0])}.")
    elif table.n_rows < gaps.fewest_rows(table.n_rows):
        causes.append(f"A pair needs {gaps.fewest_rows(0):,} rows; got {table.n_rows:,}.")
    else:
        causes += _causes_in_columns(table, table.n_columns - 1 - undefined, kinds, method, gaps)
    warn(
        f"{undefined.sum()} off-diagonal correlations are undefined, and those pairs are not "
        f"flagged. {' '.join(causes)}",
        UndefinedCorrelationWarning,
    )


def _causes_in_columns(
    table: Table, defined: Ints, kinds: Ints, method: str, gaps: Gaps
) -> list[str]:
    def lacks_cells(among: Mask) -> Mask:
        sizes = np.bincount(kinds[among], minlength=kinds.max() + 1)
        possible: Ints = among.sum() - sizes[kinds]
        return among & (defined < possible)

    gappy, flat, infinite = np.zeros((3, table.n_columns), bool)
    suspects = np.flatnonzero(lacks_cells(np.ones(table.n_columns, bool)))
    for strip in runs(len(suspects), 512):
        columns = suspects[strip]
        facts = profile(table.read, columns, table.n_rows)
        gappy[columns] = (facts.count < table.n_rows) & (facts.count > 0) & (not gaps.pairwise)
        flat[columns] = ~facts.varies & ~facts.infinite
        infinite[columns] = facts.infinite & (method in ("pearson", "pointbiserial"))
    found = {
        "Missing values in {}: pass na_rm=True to use the rows that each pair shares.": gappy,
        "Constant or empty: {}.": flat,
        "Infinite values in {}.": infinite,
        "Too few shared rows, or no variation on them, in pairs among {}.": lacks_cells(
            ~(gappy | flat | infinite)
        ),
    }
    return [
        text.format(listing(table.labels[which])) for text, which in found.items() if which.any()
    ]


def _warn_of_missing_kind(measure: PointBiserial) -> None:
    for kind, columns in (("two-valued", measure.two_valued), ("continuous", measure.continuous)):
        if not columns.any():
            return warn(
                f"Point-biserial needs continuous and two-valued columns, but `data` has no {kind} "
                'one, so nothing was compared. Use method="pearson".',
                NothingToCompareWarning,
            )
