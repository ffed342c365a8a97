"""fs_principal beside the matrix alone, and beside another selection of columns."""

from functools import partial

import numpy as np

from fsel import fs_principal

from .report import best_time, best_times, in_turns, peak_bytes, shape
from .workloads import clustered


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
