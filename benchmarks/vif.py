"""fs_vif beside the loops that people write, and what categoricals, an order and a screen add."""

from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd

from fsel import fs_correlation, fs_screen, fs_vif

from .report import best_time, best_times, in_turns, peak_bytes, shape
from .workloads import clustered

THRESHOLD = 5


def _stepwise(scores_of, table, threshold=THRESHOLD):
    kept = list(range(table.shape[1]))
    while (scores := scores_of(kept)).max() > threshold:
        del kept[np.flatnonzero(scores >= scores.max() * (1 - 1e-9))[-1]]
    return table.columns[kept].tolist()


def inverting_loop(table, threshold=THRESHOLD):
    matrix = np.corrcoef(table, rowvar=False)

    def scores(kept):
        return np.linalg.inv(matrix[np.ix_(kept, kept)]).diagonal()

    return _stepwise(scores, table, threshold)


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
        seconds, (theirs, kept) = in_turns(select, partial(best_time, partial(loop, table)))
        assert select().selected == kept
        label, peak = f"VIF, {shape(table)}", peak_bytes(select)
        limit = goal and 4 * 8 * table.shape[1] ** 2
        report.row(label, seconds, name, theirs, goal, peak, limit)
        if goal:
            report.publish(label, seconds, peak, name, theirs)


def categorical(n_rows, n_columns, n_levels):
    codes = np.random.default_rng(0).integers(n_levels, size=(n_rows, n_columns))
    return pd.DataFrame(codes).add_prefix("label").astype("category")


def additions(report):
    def beside(name, function, other_name, other, most):
        ours, theirs = best_times(function, other)
        report.row(name, ours, other_name, theirs, 1 / most)

    plain = partial(fs_vif, clustered(5000, 1000), THRESHOLD)
    beside("VIF in order, 5,000 × 1,000", partial(plain, priority=[]), "no order", plain, 2)
    tables = clustered(5000, 150).join(categorical(5000, 1, 400)), clustered(5000, 549)
    labelled, plain = (partial(fs_vif, table, THRESHOLD) for table in tables)
    beside(
        "VIF, a categorical column of 400 levels and 150 numbers", labelled, "549 numbers", plain, 2
    )
    tables = clustered(100_000, 20).join(categorical(100_000, 20, 3)), clustered(100_000, 60)
    labelled, plain = (partial(fs_vif, dd.from_pandas(table, 8)) for table in tables)
    beside("VIF on Dask, 20 categoricals and 20 numbers", labelled, "60 numbers", plain, 2)
    texts = tables[0].astype(dict.fromkeys(tables[0].columns[20:], str))
    labelled = partial(fs_vif, dd.from_pandas(texts, 8))
    beside("VIF on Dask, 20 columns of text and 20 numbers", labelled, "60 numbers", plain, 2)

    for table in (clustered(50_000, 200), clustered(5000, 100).join(categorical(5000, 20, 8))):
        rest = table[fs_correlation(table, 0.9, "mixed", rule="priority").selected]

        def steps(table=table, rest=rest):
            return fs_correlation(table, 0.9, "mixed", rule="priority"), fs_vif(rest)

        beside(f"screen, {shape(table)}", partial(fs_screen, table), "its two filters", steps, 1.2)
