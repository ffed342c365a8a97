"""`read_r_result`: featR's saved result as an `FsResult`."""

import bz2
import gzip
import lzma
import os
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.extras import require_extra
from fsel._base.labels import label_positions
from fsel._filters.correlation.details import CorrelationDetails, matrix_table
from fsel._measures.measure import Stored
from fsel._pairs.groups import find_groups
from fsel._pairs.pairs import Pairs
from fsel._results.result import FsResult
from fsel._results.saving import as_path
from fsel._rules.rule import Drops

_HOW = 'Save one in R with `saveRDS(fs_correlation(...), "result.rds")`.'
LARGEST_INFLATED = 2**28  # bytes: the matrix of some 5,500 columns

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_FIELDS = ("selected", "scores", "method", "task", "model", "details", "call")  # in featR's order


def read_r_result(path: str | os.PathLike[str]) -> FsResult[CorrelationDetails]:
    """Read the file that `saveRDS(featR::fs_correlation(...), path)` wrote. R is not needed.

    A file that inflates to more than 256 MiB is refused.

    Returns
    -------
    FsResult
        featR does not record how many rows it used, so `n_rows` is None and `shared_rows` is NaN.
    """
    source = as_path(path, "the path of an .rds file")
    require_extra("read_r_result", "r", "rdata")
    try:
        fields, arguments = _read_fields(source)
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

    first, second = (label_positions(_names(details["pairs"][v]), labels) for v in ("Var1", "Var2"))
    pairs = Pairs(first, second, _numbers(details["pairs"]["Correlation"]))
    selected, dropped = _names(saved["selected"]), _names(details["dropped"])
    drops = _drops(pairs, label_positions(dropped, labels), len(labels))
    threshold = arguments.get("threshold")
    groups = find_groups(Stored(values), pairs, drops.survivors(len(labels)), pairs[:0])
    found = CorrelationDetails.of(
        labels,
        pairs,
        drops,
        np.full(len(dropped), np.nan),
        corr_matrix=None if matrix is None else matrix_table(labels, values, is_long),
        n_rows=None,
        columns=labels.tolist(),
        threshold=threshold if isinstance(threshold, float) else None,
        pruned=bool(dropped) or (not len(pairs) and bool(selected)),
        _software="featR",
        _groups=groups,
    )
    written = (
        f"{k} = {v:.15g}" if isinstance(v, float) else f"{k} = {v}" for k, v in arguments.items()
    )
    call = f"fs_correlation({', '.join(written)})"
    scores = pd.Series(_numbers(scores), labels, name="score")
    return FsResult(selected, scores, method, None, None, call, found)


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


class TooLargeError(ValueError):
    pass


def _read_fields(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields and the columns' `labels`; and the call's arguments, if they can be read."""
    import rdata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rdata warns of each R class that it does not know
        nodes, parsed = _parse(_inflated(path))
        arguments = _call_parts(nodes.pop("call")) if "call" in nodes else {}
        if "scores" in nodes:  # older rdata drops a vector's names
            nodes["labels"] = _tagged(nodes["scores"].attributes)["names"]
        # Files of version 2 do not say what their text is in.
        convert = rdata.conversion.SimpleConverter(
            default_encoding=parsed.extra.encoding or "utf-8"
        )
        return {k: convert.convert(replace(parsed, object=v)) for k, v in nodes.items()}, arguments


def _inflated(path: Path) -> bytes:
    # rdata would inflate the file too, but without a limit.
    with path.open("rb") as file:
        opener = _OPENERS.get(file.read(2), open)
    with opener(path, "rb") as file:
        content: bytes = file.read(LARGEST_INFLATED + 1)
    if len(content) > LARGEST_INFLATED:
        raise TooLargeError(
            f"{path} holds more than the {LARGEST_INFLATED >> 20} MiB that `read_r_result` reads. "
            "In R, set `result$call` and `result$details$corr_matrix` to NULL, and save again."
        )
    if content[:2] not in (b"X\n", b"A\n", b"A\r", b"B\n"):
        raise ValueError("no serialised R object")
    return content


def _parse(content: bytes) -> tuple[dict[str, Any], Any]:
    import rdata

    try:
        parsed = rdata.parser.parse_data(content, extension=".rds")
    except Exception:  # a function in the call can hold anything, and rdata does not know it all
        return _fields_before_the_call(content)
    if parsed.object.info.type.name != "VEC":
        return {}, parsed
    names = _tagged(parsed.object.attributes)["names"].value
    return dict(zip(map(_text, names), parsed.object.value, strict=True)), parsed


def _fields_before_the_call(content: bytes) -> tuple[dict[str, Any], Any]:
    from rdata.parser import DEFAULT_ALTREP_MAP, RData
    from rdata.parser._xdr import ParserXDR

    parser = ParserXDR(
        memoryview(content)[2:], expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
    )
    versions = parser.parse_versions()
    extra, _, n_fields = parser.parse_extra_info(versions), parser.parse_int(), parser.parse_int()
    if n_fields != len(_FIELDS):
        raise ValueError("not a list of featR's fields")
    references: list[Any] = []
    nodes = {name: parser.parse_R_object(references) for name in _FIELDS[:-1]}
    return nodes, RData(versions, extra, nodes["details"])


def _tagged(node: Any) -> dict[str, Any]:
    """The named items of one of R's pair lists."""
    items = {}
    while node is not None and node.info.type.name == "LIST":
        if node.tag is not None:
            items[_symbol(node.tag)] = node.value[0]
        node = node.value[1]
    return items


def _call_parts(call: Any) -> dict[str, Any]:
    """From the parser's tree, since rdata's converter drops the arguments' names."""
    arguments = _tagged(call.value[1]) if call.info.type.name == "LANG" else {}
    return {name: _literal(node) for name, node in arguments.items()}


def _text(node: Any) -> str:
    return str(node.value.decode(errors="replace"))


def _symbol(node: Any) -> str:
    return _text((node.referenced_object or node).value)


def _literal(node: Any) -> float | str:
    """A number, or R's way of writing a short argument."""
    kind = (node.referenced_object or node).info.type.name
    if kind == "SYM":
        return _symbol(node)
    if kind not in ("REAL", "INT", "LGL", "STR") or len(node.value) != 1:
        return "NULL" if kind == "NILVALUE" else "..."
    if kind == "STR":
        return "NA" if node.value[0].value is None else f'"{_text(node.value[0])}"'
    (value,) = node.value.tolist()
    if value is None or value != value:
        return "NA"
    return str(value).upper() if kind == "LGL" else float(value)
