"""What a script pays, from the start of Python to the result."""

import compileall
import os
import subprocess
import sys
import tempfile
from functools import partial

import fsel

from .report import best_time, best_times

_TABLE = (
    "import numpy as np, pandas as pd; "
    "table = pd.DataFrame(np.random.default_rng(0).integers(5, size=(32, 11)) * 1.0); "
)


def _script(code, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-c", _TABLE + code]
    return partial(subprocess.run, command, env=environment, check=True, capture_output=True)


def run(report):
    compileall.compile_dir(fsel.__path__[0], quiet=1)  # as pip does, and has done for pandas
    with tempfile.TemporaryDirectory() as cache:
        codes = "import fsel; fsel.fs_correlation(table, 0.8)", "table.corr()"
        pearson, pandas = best_times(*(_script(code, cache) for code in codes))
        report.row("a script: Pearson 32 × 11", pearson, "DataFrame.corr()", pandas, 1 / 1.25)
        for method in ("spearman", "kendall", "polychoric"):
            call = f"fsel.fs_correlation(table, 0.8, {method!r}, na_rm=True)"
            script = _script(f"import fsel; table.iloc[0, 0] = None; {call}", cache)
            first, later = best_time(script, 1e-9)[0], best_time(script)[0]
            limit = pearson + 3 if method == "polychoric" else 5
            report.row(f"a script: {method}, the very first", first, "the limit", limit, 1)
            report.row(f"a script: {method}, later", later, "Pearson's + 1 s", pearson + 1, 1)
