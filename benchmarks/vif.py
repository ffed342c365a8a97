"""fs_vif beside the loops that people write."""

from functools import partial

import numpy as np

from fsel import fs_vif

from .report import best_time, peak_bytes, shape
from .workloads import clustered

THRESHOLD = 5


def _stepwise(scores_of, table):
    kept = list(range(table.shape[1]))
    while (scores := scores_of(kept)).max() > THRESHOLD:
        del kept[np.flatnonzero(scores >= scores.max() * (1 - 1e-9))[-1]]
    return table.columns[kept].tolist()


def inverting_loop(table):
    matrix = np.corrcoef(table, rowvar=False)
    return _stepwise(lambda kept: np.linalg.inv(matrix[np.ix_(kept, kept)]).diagonal(), table)


def statsmodels_loop(table):
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    def scores(kept):
        design = np.c_[table.to_numpy()[:, kept], np.ones(len(table))]
        return np.array([variance_inflation_factor(design, k) for k in range(len(kept))])

    return _stepwise(scores, table)


def run(report):
    for table, name, loop, goal in (
        (clustered(5000, 1000), "a NumPy loop", inverting_loop, 20),
        (clustered(5000, 50), "a statsmodels loop", statsmodels_loop, None),
    ):
        select = partial(fs_vif, table, THRESHOLD)
        (seconds, result), (theirs, kept) = best_time(select), best_time(partial(loop, table))
        assert result.selected == kept
        label, peak = f"VIF, {shape(table)}", peak_bytes(select)
        limit = goal and 4 * 8 * table.shape[1] ** 2
        report.row(label, seconds, name, theirs, goal, peak, limit)
        if goal:
            report.publish(label, seconds, peak, name, theirs)
