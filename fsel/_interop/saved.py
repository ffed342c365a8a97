"""`read_result`."""

import json
import os
from typing import Any

import pandas as pd

from fsel._base.labels import label_list, label_positions
from fsel._base.version import __version__
from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.correlation.details import CorrelationDetails
from fsel._filters.principal.details import PrincipalDetails
from fsel._filters.screen.details import ScreenDetails
from fsel._filters.vif.details import VifDetails
from fsel._results.result import FsResult
from fsel._results.saving import (
    FORMAT,
    FORMAT_VERSION,
    Reader,
    as_path,
    decode,
    decode_list,
    decode_numbers,
)

_FILTERS = (CorrelationDetails, VifDetails, BinRedundancyDetails, ScreenDetails, PrincipalDetails)
_BY_NAME = {details.filter_name: details for details in _FILTERS}
# What decoding raises when a value is not what it should be.
_FAULTS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def read_result(path: str | os.PathLike[str]) -> FsResult:
    """Read the file that `FsResult.save` wrote, with this or any earlier version of fsel.

    Reading runs no code. A damaged file, or one in a newer format, is a `ValueError`.

    Returns
    -------
    FsResult
        As it was saved. It has a matrix only if it was saved with `matrix=True`.
    """
    source = as_path(path, "the path of a file that `FsResult.save` wrote")
    content, cure = source.read_bytes(), "Restore it from a copy, or run the selection again."
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{source} is damaged, or is not JSON ({error}). {cure} For a file that R saved, use "
            "`read_r_result`."
        ) from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f"{source} is JSON, but not a result that `FsResult.save` wrote.")
    version, name = saved.get("format_version"), saved.get("filter")
    is_valid = type(version) is int and version >= 1 and isinstance(name, str)
    if is_valid and (saved["format_version"] > FORMAT_VERSION or name not in _BY_NAME):
        raise ValueError(
            f"{source} is from a newer fsel ({saved.get('fsel_version')}; format version "
            f"{version}, filter {name!r}). This one, {__version__}, reads format version "
            f"{FORMAT_VERSION}. Upgrade fsel."
        )
    try:
        if not is_valid:
            raise ValueError("its format version or filter is not stated")
        return _rebuilt(saved)
    except _FAULTS as error:
        fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"{source} is damaged: {fault}. {cure}") from error


def _rebuilt(saved: dict[str, Any]) -> FsResult:
    labels, levels = decode_list(saved["features"]), decode_list(saved["label_levels"])
    if len(levels) > 1:
        features: pd.Index = pd.MultiIndex.from_tuples(labels, names=levels)
    else:
        dtype: Any = object if len(set(map(type, labels))) > 1 else None
        features = pd.Index(labels, dtype, name=levels[0], tupleize_cols=False)

    read, kind = Reader(saved["details"], features, _rebuilt), _BY_NAME[saved["filter"]]
    common: dict[str, Any] = {"columns": decode_list(saved["columns"]), "n_features": len(labels)}
    for name in ("selected", "dropped", "redundant"):
        common[name] = label_list(features, read.positions(saved[name]))
    selected, dropped, columns = common.pop("selected"), common["dropped"], common["columns"]
    common["n_rows"] = None if saved["n_rows"] is None else int(saved["n_rows"])
    common["n_incomplete"] = int(saved.get("n_incomplete", 0))
    common["_software"] = str(saved.get("software", f"fsel {saved.get('fsel_version')}"))
    facts = saved.get("facts", {})
    common["_facts"] = {k: decode_numbers(v).reshape(len(labels)) for k, v in facts.items()}
    details = kind(**common, **kind.read_fields(read, common))
    is_split = sorted(label_positions(selected + dropped, labels)) == list(range(len(labels)))
    is_listed = labels and features.is_unique and label_positions(labels, columns).min() >= 0
    if not (is_listed and (is_split or not details.selects_survivors)):
        raise ValueError("its lists of columns contradict each other")
    if details.pairs.iloc[:, :-1].duplicated().any():
        raise ValueError("it lists a pair twice")
    scores = pd.Series(decode_numbers(saved["scores"]), features, name="score")
    options = {name: decode(value) for name, value in saved["options"].items()}
    method, call = str(saved["method"]), str(saved["call"])
    return FsResult(selected, scores, method, saved["task"], None, call, details, options)
