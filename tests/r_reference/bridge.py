"""Calling R through rpy2."""

import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

PACKAGES = (
    "polycor",
    "caret",
    "car",
    "jsonlite",
    "lavaan",
    "mlbench",
    "modeldata",
    "psych",
    "psychTools",
    "survey",
)


@cache
def load():
    """rpy2's `robjects` with reference.R loaded, and a description; or None, and the reason."""
    library_path = os.environ.get("LD_LIBRARY_PATH", "")
    try:
        from rpy2 import robjects

        robjects.r(f"find.package(c({', '.join(map(repr, PACKAGES))}))")
        robjects.r.source(str(Path(__file__).with_name("reference.R")), chdir=True)
    except Exception as error:  # rpy2 fails in many ways without a working R
        return None, f"needs rpy2, and R with {', '.join(PACKAGES)} ({error!r})"
    finally:
        # rpy2 sets R's own, with which a child process may load another Python's libraries.
        os.environ["LD_LIBRARY_PATH"] = library_path
    return robjects, robjects.r("reference_name()")[0]


def needs_r(test):
    return pytest.mark.skipif(load()[0] is None, reason=f"the live layer {load()[1]}")(test)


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


@cache
def _package_data(package, dataset, name):
    frame, columns = r("package_data")(package, dataset, name), {}
    for label, column in zip(frame.names, frame, strict=True):
        column = r("function(x) if (is.character(x)) factor(x) else x")(column)
        columns[label] = values = np.array(r("as.numeric")(column))
        values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN
        if r("is.factor")(column)[0]:
            codes, ordered = np.nan_to_num(values).astype(int) - 1, r("is.ordered")(column)[0]
            columns[label] = pd.Categorical.from_codes(codes, list(r("levels")(column)), ordered)
    return pd.DataFrame(columns)


def package_data(package, dataset, name=None):
    """A data set of an R package, with its factors as categoricals."""
    return _package_data(package, dataset, name or dataset).copy()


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


def numbers(code, table):
    return np.array(r("as.numeric")(evaluate(code, table)))


def evaluate(code, table):
    """The value of R code in which `data` is the table."""
    return r(f"function(data) quietly({{{code}}})")(to_r(table))
