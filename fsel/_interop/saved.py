"""`read_result`."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from fsel._base.labels import label_list, label_positions
from fsel._base.version import __version__
from fsel._filters.filters import FILTERS
from fsel._interop.migration import migrate_from_format_1
from fsel._results.result import Details, FsResult
from fsel._results.saving import (
    FORMAT,
    FORMAT_VERSION,
    Reader,
    as_path,
    decode,
    decode_list,
    decode_numbers,
)

# What decoding raises when a value is not what it should be.
_FAULTS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_CURE = "Restore it from a copy, or run the selection again."


def read_result(path: str | os.PathLike[str]) -> FsResult:
    """Read the file that `FsResult.save` wrote, with this or any earlier version of fsel.

    Reading runs no code. A damaged file, or one in a newer format, is a `ValueError`.

    Parameters
    ----------
    path : str or path-like
        The JSON file.

    Returns
    -------
    FsResult
        The result as it was saved. It has a matrix only if it was saved with `matrix=True`.

    Examples
    --------
    >>> import fsel
    >>> fsel.fs_correlation({"a": [1, 2, 4], "b": [2, 4, 8]}, 0.9).save("result.json")
    >>> fsel.read_result("result.json").dropped
    ['b']
    """
    source = as_path(path, "the path of a file that `FsResult.save` wrote")
    try:
        saved = json.loads(source.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{source} is damaged, or is not JSON ({error}). {_CURE} For a file that R saved, use "
            "`read_r_result`."
        ) from None
    _check_format(source, saved)
    try:
        if saved["format_version"] == 1:
            migrate_from_format_1(saved)
        return _rebuilt(saved)
    except _FAULTS as error:
        fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"{source} is damaged: {fault}. {_CURE}") from error


def _check_format(source: Path, saved: Any) -> None:
    """Refuse a file that is not fsel's, or that this version of fsel is too old for."""
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f"{source} is JSON, but not a result that `FsResult.save` wrote.")
    version = saved.get("format_version")
    name = saved.get("filter")
    if type(version) is not int or version < 1 or not isinstance(name, str):
        raise ValueError(
            f"{source} is damaged: its format version or filter is not stated. {_CURE}"
        )
    if version > FORMAT_VERSION or name not in FILTERS:
        raise ValueError(
            f"{source} is from a newer fsel ({saved.get('fsel_version')}; format version "
            f"{version}, filter {name!r}). This one, {__version__}, reads formats up to "
            f"{FORMAT_VERSION}. Upgrade fsel."
        )


def _rebuilt(saved: dict[str, Any]) -> FsResult:
    """Return the result that a file holds, or that one of a screen's steps does."""
    features = _feature_index(saved)
    read = Reader(saved["details"], features, _rebuilt)
    selected = label_list(features, read.positions(saved["selected"]))

    facts = {
        name: decode_numbers(values).reshape(len(features))
        for name, values in saved["facts"].items()
    }
    common: dict[str, Any] = {
        "dropped": label_list(features, read.positions(saved["dropped"])),
        "redundant": label_list(features, read.positions(saved["redundant"])),
        "columns": decode_list(saved["columns"]),
        "n_features": len(features),
        "n_rows": None if saved["n_rows"] is None else int(saved["n_rows"]),
        "n_incomplete": int(saved["n_incomplete"]),
        "_software": str(saved["software"]),
        "_facts": facts,
    }
    details_class = FILTERS[saved["filter"]].details
    details = details_class(**common, **details_class.read_fields(read, common))
    _check_consistency(features, selected, details)
    return FsResult(
        selected=selected,
        scores=pd.Series(decode_numbers(saved["scores"]), features, name="score"),
        method=str(saved["method"]),
        task=saved["task"],
        model=None,
        call=str(saved["call"]),
        details=details,
        options={name: decode(value) for name, value in saved["options"].items()},
    )


def _feature_index(saved: dict[str, Any]) -> pd.Index:
    """Return the labels of the columns that were examined, each with its own type."""
    labels = decode_list(saved["features"])
    level_names = decode_list(saved["label_levels"])
    if len(level_names) > 1:
        return pd.MultiIndex.from_tuples(labels, names=level_names)
    has_mixed_types = len({type(label) for label in labels}) > 1
    dtype: Any = object if has_mixed_types else None
    index: pd.Index = pd.Index(labels, dtype, name=level_names[0], tupleize_cols=False)
    return index


def _check_consistency(features: pd.Index, selected: list[Any], details: Details) -> None:
    are_columns = len(features) > 0 and label_positions(features, details.columns).min() >= 0
    accounted_for = sorted(label_positions(selected + details.dropped, features))
    is_split = accounted_for == list(range(len(features))) or not details.selects_survivors
    if not (are_columns and features.is_unique and is_split):
        raise ValueError("its lists of columns contradict each other")
    if details.pairs.iloc[:, :-1].duplicated().any():
        raise ValueError("it lists a pair twice")
