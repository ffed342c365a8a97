"""`read_r_result`: featR's saved result as an `FsResult`."""

import os
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.extras import require_extra
from fsel._filters.correlation.details import (
    CorrelationDetails,
    matrix_table,
    pair_table,
    reason_table,
)
from fsel._interop.rds import TooLargeError, read_fields
from fsel._measures.measure import Stored
from fsel._pairs.groups import find_groups
from fsel._pairs.pairs import Pairs
from fsel._results.result import FsResult
from fsel._results.saving import as_path
from fsel._rules.rule import Drops

_HOW = 'Save one in R with `saveRDS(fs_correlation(...), "result.rds")`.'


def read_r_result(path: str | os.PathLike[str]) -> FsResult[CorrelationDetails]:
    """Read the file that `saveRDS(featR::fs_correlation(...), path)` wrote. R is not needed.

    A file that inflates to more than 256 MiB is refused.

    Returns
    -------
    FsResult
        featR does not record how many rows it used, so `n_rows` is None and `shared_rows` is NaN.
    """
    source = as_path(path, "the path of an .rds file")
    require_extra("r", "read_r_result")
    try:
        fields, arguments = read_fields(source)
    except (FileNotFoundError, IsADirectoryError, PermissionError, TooLargeError):
        raise
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise ValueError(f"{source} is not a readable RDS file. {_HOW}") from error
    try:
        return _as_result(fields, arguments)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{source} holds R data, but not a result of featR::fs_correlation(). {_HOW}"
        ) from error


def _as_result(saved: Mapping[str, Any], arguments: dict[str, Any]) -> FsResult[CorrelationDetails]:
    details, method = saved["details"], str(saved["method"][0])
    if not method.startswith("correlation_"):
        raise ValueError(method)
    scores, matrix = saved["scores"], details.get("corr_matrix")
    labels = pd.Index(_names(saved["labels"]))
    is_long = isinstance(matrix, pd.DataFrame)
    values = np.broadcast_to(np.nan, (len(labels), len(labels)))
    if matrix is not None:
        values = _numbers(matrix["Correlation"] if is_long else matrix).reshape(values.shape)

    first, second = (
        labels.get_indexer(pd.Index(_names(details["pairs"][v]))) for v in ("Var1", "Var2")
    )
    pairs = Pairs(first, second, _numbers(details["pairs"]["Correlation"]))
    selected, dropped = _names(saved["selected"]), _names(details["dropped"])
    drops, threshold = (
        _drops(pairs, labels.get_indexer(pd.Index(dropped)), len(labels)),
        arguments.get("threshold"),
    )
    unknown_rows = np.full(len(dropped), np.nan)
    written = (
        f"{k} = {v:.15g}" if isinstance(v, float) else f"{k} = {v}" for k, v in arguments.items()
    )
    return FsResult(
        selected=selected,
        scores=pd.Series(_numbers(scores), labels, name="score"),
        method=method,
        task=None,
        model=None,
        call=f"fs_correlation({', '.join(written)})",
        details=CorrelationDetails(
            corr_matrix=None if matrix is None else matrix_table(labels, values, is_long),
            pairs=pair_table(labels, pairs),
            dropped=dropped,
            redundant=_names(details["redundant"]),
            reasons=reason_table(
                labels, drops.columns, drops.partners, drops.causes.values, unknown_rows
            ),
            n_features=len(labels),
            n_rows=None,
            columns=labels.tolist(),
            threshold=threshold if isinstance(threshold, float) else None,
            pruned=bool(dropped) or (not len(pairs) and bool(selected)),
            departures=(),
            _features=labels,
            _groups=find_groups(Stored(values), pairs, drops.survivors(len(labels)), pairs[:0]),
            _kinds=None,
        ),
    )


def _names(vector: Any) -> list[Hashable]:
    return [] if vector is None else [str(name) for name in np.asarray(vector)]


def _numbers(vector: Any) -> Any:
    # R's NA is a signalling NaN, on which NumPy would warn at each use.
    values = np.ma.filled(np.ma.array(getattr(vector, "values", vector), np.float64), np.nan)
    return np.where(np.isnan(values), np.nan, values)


def _drops(pairs: Pairs, dropped: Any, n_columns: int) -> Drops:
    """Each drop answers the first pair in which that column went before its partner."""
    turns = np.full(n_columns, n_columns)
    turns[dropped] = np.arange(len(dropped))
    pairs = pairs[turns[pairs.first] != turns[pairs.second]]
    losers = np.where(turns[pairs.first] < turns[pairs.second], pairs.first, pairs.second)
    return Drops.first_of_each(pairs, losers).sorted_by(turns)
