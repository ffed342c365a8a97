"""`read_r_result`, which turns the fields of featR's saved result into an `FsResult`."""

import os
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.extras import require_extra
from fsel._base.labels import label_positions
from fsel._base.numerics import Floats, Ints
from fsel._filters.correlation.details import CorrelationDetails, matrix_table
from fsel._interop.rds import Arguments, RefusedFileError, read_fields_and_arguments
from fsel._measures.measure import Stored
from fsel._pairs.groups import find_groups
from fsel._pairs.pairs import Pairs
from fsel._results.result import FsResult
from fsel._results.saving import as_path
from fsel._rules.rule import Drops

_HOW_TO_SAVE = 'Save one in R with `saveRDS(fs_correlation(...), "result.rds")`.'


def read_r_result(path: str | os.PathLike[str]) -> FsResult[CorrelationDetails]:
    """Read the file that `saveRDS(featR::fs_correlation(...), path)` wrote.

    R is not needed, but the extra `fsel[r]` is.

    Parameters
    ----------
    path : str or path-like
        The path of the .rds file.

    Returns
    -------
    FsResult
        The result that featR computed. It does not record how many rows it used, so
        `details.n_rows` is None and the `shared_rows` in `reasons` are NaN.

    Raises
    ------
    ValueError
        If the file is damaged, holds something else, or inflates to more than 256 MiB. That is
        the size of the matrix of some 5,500 columns.

    Examples
    --------
    >>> import fsel
    >>> result = fsel.read_r_result("vignettes/data/mtcars_pearson.rds")
    >>> result.method
    'correlation_pearson'
    >>> result.dropped
    ['cyl', 'disp', 'mpg']
    """
    source = as_path(path, "the path of an .rds file")
    require_extra("read_r_result", "r", "rdata")
    try:
        fields, arguments = read_fields_and_arguments(source)
    except (FileNotFoundError, IsADirectoryError, PermissionError, RefusedFileError):
        raise
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise ValueError(f"{source} is not a readable RDS file. {_HOW_TO_SAVE}") from error

    try:
        return _as_result(fields, arguments)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{source} holds R data, but not a result of featR::fs_correlation(). {_HOW_TO_SAVE}"
        ) from error


def _as_result(saved: Mapping[str, Any], arguments: Arguments) -> FsResult[CorrelationDetails]:
    """Build a result from featR's fields and the arguments of its call."""
    method = str(saved["method"][0])
    if not method.startswith("correlation_"):
        raise ValueError(method)

    labels = pd.Index(_names(saved["labels"]))
    selected = _names(saved["selected"])
    return FsResult(
        selected=selected,
        scores=pd.Series(_numbers(saved["scores"]), labels, name="score"),
        method=method,
        task=None,
        model=None,
        call=_call_text(arguments),
        details=_as_details(saved["details"], labels, selected, arguments),
    )


def _as_details(
    saved: Mapping[str, Any], labels: pd.Index, selected: list[Hashable], arguments: Arguments
) -> CorrelationDetails:
    """Build the details from featR's, working out the reasons and groups that it lacks."""
    n_columns = len(labels)
    saved_matrix = saved.get("corr_matrix")
    if saved_matrix is None:
        correlations = np.broadcast_to(np.nan, (n_columns, n_columns))
        corr_matrix = None
    else:
        is_long = isinstance(saved_matrix, pd.DataFrame)
        cells = saved_matrix["Correlation"] if is_long else saved_matrix
        correlations = _numbers(cells).reshape(n_columns, n_columns)
        corr_matrix = matrix_table(labels, correlations, is_long)

    saved_pairs = saved["pairs"]
    first = label_positions(_names(saved_pairs["Var1"]), labels)
    second = label_positions(_names(saved_pairs["Var2"]), labels)
    pairs = Pairs(first, second, _numbers(saved_pairs["Correlation"]))

    dropped = _names(saved["dropped"])
    drops = _infer_drops(pairs, label_positions(dropped, labels), n_columns)
    no_pairs = pairs[:0]
    groups = find_groups(Stored(correlations), pairs, drops.survivors(n_columns), no_pairs)

    # Under prune=FALSE nothing is dropped, and only members of flagged pairs are selected.
    selects_without_pairs = len(pairs) == 0 and len(selected) > 0
    pruned = len(dropped) > 0 or selects_without_pairs
    threshold = arguments.get("threshold")  # text, if the call gave a variable or an expression
    return CorrelationDetails.of(
        labels,
        pairs,
        drops,
        shared_rows=np.full(len(dropped), np.nan),
        corr_matrix=corr_matrix,
        n_rows=None,
        columns=labels.tolist(),
        threshold=threshold if isinstance(threshold, float) else None,
        pruned=pruned,
        _software="featR",
        _groups=groups,
    )


def _infer_drops(pairs: Pairs, dropped: Ints, n_columns: int) -> Drops:
    """Return the drops with their causes, given the dropped columns' positions in drop order.

    A column's cause is the first flagged pair in which it was dropped before its partner.
    """
    drop_rank = np.full(n_columns, n_columns)  # the kept columns tie for last
    drop_rank[dropped] = np.arange(len(dropped))

    pairs = pairs[drop_rank[pairs.first] != drop_rank[pairs.second]]  # unless both were kept
    first_is_earlier = drop_rank[pairs.first] < drop_rank[pairs.second]
    dropped_earlier = np.where(first_is_earlier, pairs.first, pairs.second)
    return Drops.first_of_each(pairs, dropped_earlier).sorted_by(drop_rank)


def _call_text(arguments: Arguments) -> str:
    """Return the call as R would print it."""
    written = []
    for name, value in arguments.items():
        text = f"{value:.15g}" if isinstance(value, float) else value
        written.append(f"{name} = {text}")
    return f"fs_correlation({', '.join(written)})"


def _names(vector: Any) -> list[Hashable]:
    """Return an R character vector or factor as a list of strings, which is empty for NULL."""
    if vector is None:
        return []
    return [str(name) for name in np.asarray(vector)]


def _numbers(vector: Any) -> Floats:
    """Return an R numeric vector or matrix as floats, with NaN for NA."""
    unwrapped = getattr(vector, "values", vector)  # from a pandas or xarray object
    values = np.ma.filled(np.ma.array(unwrapped, np.float64), np.nan)
    # R's NA is a signalling NaN, on which NumPy would warn at each use.
    return np.where(np.isnan(values), np.nan, values)
