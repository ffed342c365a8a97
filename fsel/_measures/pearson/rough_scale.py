"""Where to centre each column for the fast sums."""

import numpy as np

from fsel._base.blocks import WIDEST_STRIP, runs
from fsel._measures.pearson.deviations import Scale, all_whole
from fsel._tables.batch import Batch
from fsel._tables.profile import profile, profile_of, safe_exponents
from fsel._tables.table import Table


@np.errstate(all="ignore")
def rough_scale(table: Table) -> Scale:
    """A point near the middle of each column, mostly found without reading all the rows."""
    low, high, centres = np.empty((3, table.n_columns))
    looks_whole = not table.is_weighted
    for strip in runs(table.n_columns, WIDEST_STRIP):
        glanced = np.sort(table.glance(table.columns[strip]))
        facts = profile_of(Batch(glanced))
        low[strip], high[strip] = facts.low, facts.high
        # The median is a rare flag's usual value, so rows without the flag sum to exactly 0.
        first, median, third = (
            glanced[np.arange(len(glanced)), facts.count * k // 4] for k in (1, 2, 3)
        )
        # Zero will do where it lies near most values, and it spares a subtraction.
        centres[strip] = np.where(np.abs(median) <= third - first, 0, median)
        looks_whole = looks_whole and all_whole(glanced)
    if len(unknown := np.flatnonzero(~(low < high) | ~np.isfinite(centres))):
        facts = profile(table, unknown)
        low[unknown], high[unknown] = facts.low, facts.high
        middles = np.rint(facts.middle) if looks_whole else facts.middle
        centres[unknown] = np.where(np.isfinite(centres[unknown]), centres[unknown], middles)
    exponents = safe_exponents(low, high)
    centres = np.nan_to_num(np.ldexp(centres, exponents)) * table.may_be_shifted(table.columns)
    return Scale(exponents, centres, low < high, looks_whole=looks_whole and not exponents.any())
