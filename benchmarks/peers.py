"""The other tools. Each gives (seconds, matrix or None), or raises Absent."""

import importlib
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, stats

from .report import best_time


class Absent(Exception):
    pass


def _module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Absent from None


def corrcoef(data, method):
    return best_time(lambda: np.corrcoef(data, rowvar=False))


def pandas_corr(data, method):
    return best_time(lambda: data.corr(method).to_numpy())


def spearmanr(data, method):
    return best_time(lambda: stats.spearmanr(data).statistic)


def feature_engine(data, method):
    selector = _module("feature_engine.selection").DropCorrelatedFeatures(threshold=0.8)
    return best_time(lambda: selector.fit(data))[0], None


def ordinalcorr(data, method):
    polychoric, codes = _module("ordinalcorr").polychoric, data.to_numpy(int).T

    def matrix():
        values = np.eye(len(codes))
        for i, j in itertools.combinations(range(len(codes)), 2):
            values[i, j] = values[j, i] = polychoric(codes[i], codes[j])
        return values

    return best_time(matrix)


def bincount_loop(data, method):
    """φ² and η² pair by pair, on columns that are coded already."""
    numbers = data.select_dtypes("number").to_numpy().T.copy()
    labels = [data[name].cat.codes.to_numpy(np.intp) for name in data.select_dtypes("category")]

    def matrix():
        found, centred = [np.corrcoef(numbers)], numbers - numbers.mean(axis=1, keepdims=True)
        squares, sizes = (centred**2).sum(axis=1), [np.bincount(x) for x in labels]
        for i, (x, rows) in enumerate(zip(labels, sizes, strict=True)):
            for y, columns in zip(labels[:i], sizes, strict=False):
                cells = np.bincount(x * len(columns) + y, minlength=len(rows) * len(columns))
                found.append((cells**2 / np.outer(rows, columns).ravel()).sum() - 1)
            for y, total in zip(centred, squares, strict=True):
                found.append((np.bincount(x, y) ** 2 / rows).sum() / total)
        return found

    return best_time(matrix)[0], None


def dython(data, method):
    associations = _module("dython.nominal").associations
    return best_time(lambda: associations(data, compute_only=True))[0], None


def sparse_product(data, method):
    return best_time(lambda: data.T @ data)[0], None


def plink2(data, method):
    """The whole pruning run, from its own binary format, with all columns in one window."""
    if not shutil.which("plink2"):
        raise Absent
    n_rows, n_columns = data.shape
    codes = np.array([3, 2, 0], np.uint8)[data.to_numpy(int).T].reshape(n_columns, -1, 4)
    with tempfile.TemporaryDirectory() as folder:
        packed = (codes << np.arange(0, 8, 2, dtype=np.uint8)).sum(axis=2, dtype=np.uint8)
        Path(folder, "in.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
        Path(folder, "in.bim").write_text(
            "".join(f"1 v{j} 0 {j + 1} A C\n" for j in range(n_columns))
        )
        Path(folder, "in.fam").write_text(
            "".join(f"{i} {i} 0 0 1 -9\n" for i in range(1, n_rows + 1))
        )
        command = f"plink2 --bfile in --indep-pairwise {n_columns} 1 0.64 --threads 2".split()
        return best_time(
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
        )[0], None


def _by_script(program, script, data):
    """The script reads doubles from `in`, and writes its time and any matrix to `out`."""
    if not program or not shutil.which(program):
        raise Absent
    values = np.column_stack(sparse.find(data)) if sparse.issparse(data) else _as_numbers(data)
    with tempfile.TemporaryDirectory() as folder:
        values.T.tofile(Path(folder, "in"))
        Path(folder, "peer").write_text(script.format(size=values.size, n_rows=len(values)))
        run = subprocess.run([program, "peer"], cwd=folder, capture_output=True, text=True)
        if run.returncode:
            raise Absent if run.returncode == 3 else RuntimeError(run.stderr)
        numbers = np.fromfile(Path(folder, "out"))
    return numbers[0], numbers[1:].reshape(data.shape[1], -1) if len(numbers) > 1 else None


def _as_numbers(data):
    return data.apply(
        lambda c: c.cat.codes if isinstance(c.dtype, pd.CategoricalDtype) else c
    ).to_numpy(float)


def _in_r(package, call, set_up="", matrix="r"):
    script = f"""
    if (!requireNamespace("{package}", quietly = TRUE)) quit(status = 3)
    x <- matrix(readBin("in", "double", {{size}}), {{n_rows}})
    x[is.nan(x)] <- NA
    {set_up}
    times <- c()
    while (sum(times) < 1.5) times <- c(times, system.time(r <- {call})[["elapsed"]] + 1e-3)
    writeBin(c(min(times) - 1e-3, {matrix}), "out")
    """
    return lambda data, method: _by_script("Rscript", script, data)


def napypi(data, method):
    """It pins old versions of NumPy and SciPy, so it runs in an environment of its own."""
    options = "axis=1, threads=2, use_numba=compiled"
    call = {
        "pearson": f"napypi.pearsonr(x, {options}, return_types=['r'])",
        "spearman": f"napypi.spearmanr(x, {options}, return_types=['rho'])",
        "mixed": f"(napypi.pearsonr(numbers, {options}, return_types=['r']), "
        f"napypi.chi_squared(labels, {options}, return_types=['cramers_v']), "
        f"napypi.anova(labels, numbers, {options}, return_types=['np2']))",
    }[method]
    script = f"""if True:
    import timeit, napypi, numpy as np
    x = np.nan_to_num(np.fromfile("in").reshape(-1, {{n_rows}}).T, nan=-999)
    numbers, labels, times = x[:, ::2].copy(), x[:, 1::2].copy(), []
    for compiled in (True, False):
        times += timeit.repeat(lambda: {call}, number=1, repeat=3)
    np.array([min(times)]).tofile("out")
    """
    return _by_script(os.environ.get("NAPYPI_PYTHON"), script, data)


_ITEMS = "d <- data.frame(x); items <- names(Filter(function(v) length(unique(v)) <= 20, d))"
_SPARSE = "m <- Matrix::sparseMatrix(x[, 1] + 1, x[, 2] + 1, x = x[, 3])"

PEERS = {
    "numpy.corrcoef": corrcoef,
    "pandas": pandas_corr,
    "scipy": spearmanr,
    "feature-engine": feature_engine,
    "ordinalcorr": ordinalcorr,
    "a numpy.bincount loop": bincount_loop,
    "dython": dython,
    "napypi": napypi,
    "plink2": plink2,
    "X.T @ X": sparse_product,
    "cor": _in_r("stats", "cor(x)"),
    "WGCNA::cor": _in_r("WGCNA", 'WGCNA::cor(x, use = "pairwise.complete.obs", nThreads = 2)'),
    "pcaPP::cor.fk": _in_r("pcaPP", "pcaPP::cor.fk(x)"),
    "lavaan::lavCor": _in_r("lavaan", "lavaan::lavCor(d, ordered = items)", _ITEMS),
    "qlcMatrix::corSparse": _in_r("qlcMatrix", "qlcMatrix::corSparse(m)", _SPARSE, matrix="NULL"),
}
BOUNDS = {"X.T @ X"}  # a part of the job, and so no peer
