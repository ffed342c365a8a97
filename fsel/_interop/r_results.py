"""Reading a result that featR saved."""

import os
import warnings
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import refusal
from fsel._base.extras import require_extra
from fsel._filters.correlation.result import reason_table
from fsel._results.result import CorrelationDetails, FsResult

_HOW = 'Save one in R with `saveRDS(fs_correlation(...), "result.rds")`.'


def read_r_result(path: str | os.PathLike[str]) -> FsResult[CorrelationDetails]:
    """Read the file that `saveRDS(featR::fs_correlation(...), path)` wrote. R is not needed.

    featR does not record how many rows it used, so `n_rows` is None and `shared_rows` is NaN.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(refusal("path", "the path of an .rds file", path))
    require_extra("r", "read_r_result")
    import rdata

    content = Path(path).expanduser().read_bytes()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # rdata warns of each R class that it does not know
            parsed = rdata.parser.parse_data(content, extension=".rds")
            saved = rdata.conversion.convert(parsed)
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise ValueError(
            f"{os.fspath(path)} is not a readable RDS file. {_HOW} If the result came from "
            "do.call(), first remove the function that it holds: `result$call <- NULL`."
        ) from error
    try:
        parts = dict(zip(saved, parsed.object.value, strict=True))
        return _as_result(saved, _call_parts(parts["call"]) if "call" in parts else {})
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{os.fspath(path)} holds R data, but not a result of featR::fs_correlation(). {_HOW}"
        ) from error


def _as_result(saved: Mapping[str, Any], arguments: dict[str, Any]) -> FsResult[CorrelationDetails]:
    details, method = saved["details"], str(saved["method"][0])
    if not method.startswith("correlation_"):
        raise ValueError(method)
    matrix = details["corr_matrix"]
    if isinstance(matrix, pd.DataFrame):
        matrix = _pair_table(matrix)
        labels = pd.Index(matrix["Var1"].unique())
    else:
        labels = pd.Index(_names(matrix.coords[matrix.dims[0]]))
        matrix = pd.DataFrame(_numbers(matrix), labels, labels)
    pairs, dropped = _pair_table(details["pairs"]), _names(details["dropped"])
    selected, threshold = _names(saved["selected"]), arguments.get("threshold")
    written = (
        f"{k} = {v:.15g}" if isinstance(v, float) else f"{k} = {v}" for k, v in arguments.items()
    )
    return FsResult(
        selected=selected,
        scores=pd.Series(_numbers(saved["scores"]), labels, name="score"),
        method=method,
        task=None,
        model=None,
        call=f"fs_correlation({', '.join(written)})",
        details=CorrelationDetails(
            corr_matrix=matrix,
            pairs=pairs,
            dropped=dropped,
            redundant=_names(details["redundant"]),
            reasons=_reasons(labels, pairs, dropped),
            n_features=len(labels),
            n_rows=None,
            columns=labels.tolist(),
            threshold=threshold if isinstance(threshold, float) else None,
            pruned=bool(dropped) or (pairs.empty and bool(selected)),
        ),
    )


def _names(vector: Any) -> list[Hashable]:
    return [] if vector is None else [str(name) for name in np.asarray(vector)]


def _numbers(vector: Any) -> Any:
    # R's NA is a signalling NaN, on which NumPy would warn at each use.
    values = np.ma.filled(np.ma.array(getattr(vector, "values", vector), np.float64), np.nan)
    return np.where(np.isnan(values), np.nan, values)


def _pair_table(frame: pd.DataFrame) -> pd.DataFrame:
    names = {name: _names(frame[name]) for name in ("Var1", "Var2")}
    return pd.DataFrame({**names, "Correlation": _numbers(frame["Correlation"])})


def _reasons(labels: pd.Index, pairs: pd.DataFrame, dropped: list[Hashable]) -> pd.DataFrame:
    """Each of featR's drops answers the first pair whose members were both still there."""
    columns = labels.get_indexer(pd.Index(dropped))
    first, second = (labels.get_indexer(pd.Index(pairs[name])) for name in ("Var1", "Var2"))
    gone: set[int] = set()
    causes = []
    for pair, members in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        if len(gone) < len(columns) and gone.isdisjoint(members):
            gone.add(int(columns[len(gone)]))
            causes.append(pair)
    partners = first[causes] + second[causes] - columns
    values = pairs["Correlation"].to_numpy()[causes]
    return reason_table(labels, columns, partners, values, np.full(len(columns), np.nan))


def _call_parts(call: Any) -> dict[str, Any]:
    """The arguments of R's recorded call, from the parser's tree: rdata's converter drops them."""
    arguments, node = {}, call.value[1]
    while node.info.type.name == "LIST":
        value, rest = node.value
        arguments[_symbol(node.tag)] = _literal(value)
        node = rest
    return arguments


def _symbol(node: Any) -> str:
    return str((node.referenced_object or node).value.value.decode(errors="replace"))


def _literal(node: Any) -> float | str:
    """A number, or R's way of writing a short argument."""
    kind = (node.referenced_object or node).info.type.name
    if kind == "SYM":
        return _symbol(node)
    if kind not in ("REAL", "INT", "LGL", "STR") or len(node.value) != 1:
        return "NULL" if kind == "NILVALUE" else "..."
    value = node.value[0].value if kind == "STR" else node.value[0]
    if value is None or value is np.ma.masked:
        return "NA"
    if kind == "STR":
        return f'"{value.decode(errors="replace")}"'
    return str(value).upper() if kind == "LGL" else float(value)
