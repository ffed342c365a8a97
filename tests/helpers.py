import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from fsel import fs_correlation
from fsel._measures import measure, methods
from fsel._measures.tiles import Tile
from fsel._tables.containers import in_memory_container

MOMENT_AND_RANK = ("pearson", "spearman", "kendall", "pointbiserial")
METHODS = (*MOMENT_AND_RANK, "polychoric", "mixed")
RULES = ("featr", "priority", "target", "caret", "caret_exact", "caret_fast", "max_kept")


def correlation(x, y, method="pearson", **arguments):
    result = fs_correlation({"x": x, "y": y}, 1, method, **arguments)
    return result.details.corr_matrix.loc["x", "y"]


def grouped(n_rows, n_columns, method="pearson", seed=0, missing=0.0):
    """Columns in correlated groups, of the types that the method needs."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n_rows, max(1, n_columns // 4)))
    values = factors[:, rng.integers(factors.shape[1], size=n_columns)]
    values += rng.uniform(0.2, 1, n_columns) * rng.standard_normal(values.shape)
    if method == "pointbiserial":
        values[:, ::2] = values[:, ::2] > 0
    if method == "polychoric":
        values = np.digitize(values, [-0.9, 0, 0.9]) * 1.0
    values[rng.random(values.shape) < missing] = np.nan
    return pd.DataFrame(values, columns=[f"v{j}" for j in range(n_columns)])


def with_categorical(data):
    """With every third column cut into four unordered labels."""
    labels = {
        name: pd.qcut(data[name], 4, list("dacb")).astype(object) for name in data.columns[::3]
    }
    return data.assign(**labels)


def with_correlations(names, upper):
    """A table whose Pearson correlations are these, given row by row above the diagonal."""
    matrix = np.eye(len(names))
    matrix[np.triu_indices(len(names), 1)] = upper
    matrix = matrix + np.triu(matrix, 1).T
    noise = np.random.default_rng(0).standard_normal((50, len(names)))
    basis = np.linalg.qr(noise - noise.mean(axis=0))[0]
    return pd.DataFrame(basis @ np.linalg.cholesky(matrix).T, columns=list(names))


def decisions(result):
    pairs = list(zip(result.pairs["Var1"], result.pairs["Var2"], strict=True))
    return result.selected, result.dropped, result.redundant, pairs


def table_of(columns):
    return in_memory_container(np.asarray(columns, float).T).table(np.arange(len(columns)))


def measure_of(name, data, pairwise):
    """For the few tests of the last bit, which no result shows for every cell."""
    method, table = methods.METHODS[name], table_of(np.asarray(data).T)
    return method.measure(method.read_rows(table), measure.Settings(pairwise))


def replayed_matrix(name, data, pairwise):
    """Every defined cell as R has it, and 0 on the diagonal."""
    measure = measure_of(name, data, pairwise)
    matrix = measure.block(Tile.square(np.arange(data.shape[1])))
    np.fill_diagonal(matrix, 0)
    first, second = np.nonzero(np.triu(~np.isnan(matrix), 1))
    if measure.tolerance and len(first):
        matrix[first, second] = matrix[second, first] = measure.replay(first, second)
    return matrix


@contextmanager
def local_cluster(**options):
    options |= {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def peak_bytes(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def matrix_of(data, method="pearson", **arguments):
    return fs_correlation(data, 1, method, **arguments).details.corr_matrix
