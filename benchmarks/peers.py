"""The other tools. Each gives (seconds, matrix or None), or raises Absent."""

import importlib
import itertools
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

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


_R_SCRIPT = """
if (!requireNamespace("{package}", quietly = TRUE)) quit(status = 3)
x <- matrix(readBin("in", "double", {size}), {n_rows})
x[is.nan(x)] <- NA
times <- c()
while (sum(times) < 1.5) times <- c(times, system.time(r <- {call})[["elapsed"]] + 1e-6)
writeBin(c(min(times), r), "out")
"""


def _in_r(package, call):
    def peer(data, method):
        if not shutil.which("Rscript"):
            raise Absent
        script = _R_SCRIPT.format(package=package, call=call, size=data.size, n_rows=len(data))
        with tempfile.TemporaryDirectory() as folder:
            data.to_numpy(float).T.tofile(Path(folder, "in"))
            Path(folder, "peer.R").write_text(script)
            run = subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, text=True)
            if run.returncode:
                raise Absent if run.returncode == 3 else RuntimeError(run.stderr)
            numbers = np.fromfile(Path(folder, "out"))
        return numbers[0], numbers[1:].reshape(data.shape[1], -1)

    return peer


PEERS = {
    "numpy.corrcoef": corrcoef,
    "pandas": pandas_corr,
    "scipy": spearmanr,
    "feature-engine": feature_engine,
    "ordinalcorr": ordinalcorr,
    "WGCNA::cor": _in_r("WGCNA", 'WGCNA::cor(x, use = "pairwise.complete.obs")'),
    "pcaPP::cor.fk": _in_r("pcaPP", "pcaPP::cor.fk(x)"),
    "lavaan::lavCor": _in_r("lavaan", "lavaan::lavCor(data.frame(x), ordered = TRUE)"),
}
