"""The rows that `fs_correlation` works on: the sample, and of that the complete ones if asked."""

import math

import numpy as np

from fsel._base.messages import listing, narrate
from fsel._base.warnings import RowLossWarning, warn
from fsel._filters.correlation.options import Options
from fsel._tables.profile import profile
from fsel._tables.sampling import sample_rows
from fsel._tables.table import Table


def rows_in_use(table: Table, options: Options) -> Table:
    if options.sample_frac < 1:
        size = math.ceil(options.sample_frac * table.n_rows)
        narrate(f"Sampling {size:,} of {table.n_rows:,} rows.")
        # No measure depends on the order of the rows, and in order they are read faster.
        table = table.take_rows(np.sort(sample_rows(table.n_rows, size, options.seed)))

    must_be_complete = options.method == "polychoric" and options.na_rm is None
    if options.na_rm != "complete" and not must_be_complete:
        return table
    complete = np.flatnonzero(table.complete_rows())
    if len(complete) == table.n_rows:
        return table

    def gappiest() -> str:
        counts = profile(table.read, table.columns, table.n_rows).count
        order = np.argsort(counts, kind="stable")
        return listing(table.labels[order[counts[order] < table.n_rows]])

    pairwise = 'na_rm="pairwise" to use the rows that each pair shares.'
    if must_be_complete:
        raise ValueError(
            f'method="polychoric" cannot use missing values, and `data` has them in {gappiest()}. '
            f"Pass na_rm=True to use the complete rows, or {pairwise}"
        )
    if not len(complete):
        raise ValueError(
            f"`data` has no complete rows; values are missing in {gappiest()}. Pass {pairwise}"
        )
    if 2 * len(complete) < table.n_rows:
        warn(
            f"Only {len(complete):,} of {table.n_rows:,} rows are complete, and the rest are not "
            f"used; values are missing in {gappiest()}. Pass {pairwise}",
            RowLossWarning,
        )
    return table.take_rows(complete)
