"""Calling R through rpy2."""

import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd


@cache
def load():
    """rpy2's `robjects` with reference.R loaded, and a description; or None, and the reason."""
    library_path = os.environ.get("LD_LIBRARY_PATH", "")
    try:
        from rpy2 import robjects

        robjects.r.source(str(Path(__file__).with_name("reference.R")))
        robjects.r('loadNamespace("polycor"); find.package("caret")')
    except Exception as error:  # rpy2 fails in many ways without a working R
        return None, f"needs R with polycor and caret, and rpy2 ({type(error).__name__}: {error})"
    finally:
        # rpy2 sets R's own, with which a child process may load another Python's libraries.
        os.environ["LD_LIBRARY_PATH"] = library_path
    return robjects, robjects.r("reference_name()")[0]


def r(code):
    return load()[0].r(code)


def _vector(column):
    robjects = load()[0]
    if isinstance(column.dtype, pd.CategoricalDtype):
        make = r("function(x, k, ordered) factor(x, seq_len(k) - 1, ordered = ordered)")
        codes = robjects.IntVector(column.cat.codes.tolist())
        return make(codes, len(column.cat.categories), bool(column.cat.ordered))
    if pd.api.types.is_numeric_dtype(column):
        values = robjects.FloatVector(column.astype(float).tolist())
        return r("function(x) replace(x, is.nan(x), NA)")(values)
    return robjects.StrVector([robjects.NA_Character if pd.isna(x) else x for x in column])


def to_r(table):
    columns = load()[0].ListVector({name: _vector(table[name]) for name in table})
    return r("function(columns) data.frame(columns, check.names = FALSE)")(columns)


def to_array(matrix):
    return np.array(list(r("as.numeric")(matrix))).reshape(tuple(r("dim")(matrix)), order="F")


def caret_data(dataset, name):
    frame = r("caret_data")(dataset, name)
    return pd.DataFrame(to_array(r("as.matrix")(frame)), columns=list(frame.names))


def reference(table, **arguments):
    """What the reference returns for `fs_correlation(table, **arguments)`."""
    arguments = {k: v for k, v in arguments.items() if k not in ("output_format", "diag_value")}
    result = r("reference")(to_r(table), **arguments)
    details = result.rx2("details")
    matrix = to_array(details.rx2("corr_matrix"))
    np.fill_diagonal(matrix, 0)
    return SimpleNamespace(
        selected=list(result.rx2("selected")),
        dropped=list(details.rx2("dropped")),
        redundant=list(details.rx2("redundant")),
        pairs=list(zip(*(details.rx2("pairs").rx2(v) for v in ("Var1", "Var2")), strict=True)),
        matrix=matrix,
    )


def evaluate(code, table):
    """The value of R code in which `data` is the table."""
    return r(f"function(data) quietly({{{code}}})")(to_r(table))
