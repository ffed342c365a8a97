"""fs_principal beside the matrix alone, and beside another selection of columns."""

from functools import partial

import numpy as np

from fsel import fs_principal

from .report import best_time, best_times, in_turns, peak_bytes, shape
from .workloads import clustered, likert, with_missing


def run(report):
    table = clustered(2500, 2000)
    select, matrix = partial(fs_principal, table, 200), partial(np.corrcoef, table, rowvar=False)
    name, peak = f"200 principal variables, {shape(table)}", peak_bytes(select)
    seconds, theirs = best_times(select, matrix)
    limit = peak_bytes(matrix) + 2 * 8 * table.shape[1] ** 2
    report.row(name, seconds, "numpy.corrcoef", theirs, 1 / 2.5, peak, limit)
    try:
        from skmatter.feature_selection import CUR
    except ImportError:
        report.absent.add("skmatter")
        return
    peer = partial(CUR(n_to_select=200).fit, ((table - table.mean()) / table.std()).to_numpy())
    seconds, (theirs, _) = in_turns(select, partial(best_time, peer))
    report.row(name, seconds, "skmatter's CUR", theirs, 2)
    report.publish(name, seconds, peak, "skmatter's CUR", theirs)


def missing_values(report):
    """A pairwise matrix needs a repair, which must not dwarf the rest."""
    numbers = clustered(50, 800)
    for method, table, na_rm in (
        ("pearson", numbers, True),
        ("pearson", numbers, "pairwise"),
        ("spearman", numbers, "pairwise"),
        ("polychoric", likert(50, 200), "pairwise"),
    ):
        incomplete = partial(fs_principal, with_missing(table, 0.01), 10, method, na_rm=na_rm)
        ours, theirs = best_times(incomplete, partial(fs_principal, table, 10, method))
        name = f"principal variables, {method}, 1% missing, {na_rm=}, {shape(table)}"
        report.row(name, ours, "the complete table", theirs, 1 / 40)
