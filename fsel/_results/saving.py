"""The saved form of a result, which the manual's reference describes.

Every later release must read what any earlier one wrote. New keys may be added; any other change
raises `FORMAT_VERSION`, and brings a migration.
"""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from fsel._base.arguments import refusal
from fsel._base.labels import places
from fsel._base.version import __version__
from fsel._results.details import Details
from fsel._results.json_values import (
    decode,
    decode_labels,
    decode_list,
    decode_numbers,
    decode_positions,
    encode,
    encode_numbers,
)
from fsel._results.result import FsResult

FORMAT = "fsel-result"
FORMAT_VERSION = 1


def as_path(path: object, expected: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(refusal("path", expected, path))
    return Path(path).expanduser()


def save(result: FsResult, path: object, matrix: bool) -> None:
    target, details = as_path(path, "the path of a file").resolve(), result.details
    features = result.scores.index
    saved = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "fsel_version": __version__,
        "filter": details.filter_name,
        "method": result.method,
        "task": result.task,
        "call": result.call,
        "options": {name: encode(value) for name, value in result.options.items()},
        "selected": encode(result.selected),
        "dropped": encode(details.dropped),
        "redundant": encode(details.redundant),
        "columns": encode(details.columns),
        "features": encode(features.tolist()),
        "label_levels": encode(list(features.names)),
        "scores": encode_numbers(result.scores),
        "n_rows": details.n_rows,
        "n_incomplete": details.n_incomplete,
        "details": details.to_saved(features, matrix),
    }
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in saved.items()
    )
    _replace_file(target, "{\n" + ",\n".join(lines) + "\n}\n")


def _replace_file(target: Path, text: str) -> None:
    draft = target.with_name(f".fsel-{uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(target)) from error
    finally:
        draft.unlink(missing_ok=True)


def load(path: object, filters: Iterable[type[Details]]) -> FsResult:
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
    known = {details.filter_name: details for details in filters}
    version, name = saved.get("format_version"), saved.get("filter")
    is_valid = type(version) is int and version >= 1 and isinstance(name, str)
    if is_valid and (saved["format_version"] > FORMAT_VERSION or name not in known):
        raise ValueError(
            f"{source} is from a newer fsel ({saved.get('fsel_version')}; format version "
            f"{version}, filter {name!r}). This one, {__version__}, reads format version "
            f"{FORMAT_VERSION}. Upgrade fsel."
        )
    try:
        if not is_valid:
            raise ValueError("its format version or filter is not stated")
        return _rebuilt(saved, known[saved["filter"]])
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"{source} is damaged: {fault}. {cure}") from error


def _rebuilt(saved: dict[str, Any], kind: type[Details]) -> FsResult:
    labels, levels, columns = (
        decode_list(saved[k]) for k in ("features", "label_levels", "columns")
    )
    if len(levels) > 1:
        features: pd.Index = pd.MultiIndex.from_tuples(labels, names=levels)
    else:
        dtype: Any = object if len(set(map(type, labels))) > 1 else None
        features = pd.Index(labels, dtype, name=levels[0], tupleize_cols=False)

    decode_positions(saved["features"], columns)
    selected, dropped = (decode_labels(saved[key], features) for key in ("selected", "dropped"))
    details = kind.from_saved(
        saved["details"],
        features,
        dropped=dropped,
        redundant=decode_labels(saved["redundant"], features),
        n_features=len(features),
        n_rows=None if saved["n_rows"] is None else int(saved["n_rows"]),
        n_incomplete=int(saved.get("n_incomplete", 0)),
        columns=columns,
    )
    is_split = sorted(places(selected + dropped, labels)) == list(range(len(labels)))
    if not (labels and features.is_unique and (is_split or not details.selects_survivors)):
        raise ValueError("its lists of columns contradict each other")
    if details.pairs.iloc[:, :-1].duplicated().any():
        raise ValueError("it lists a pair twice")
    scores = pd.Series(decode_numbers(saved["scores"]), features, name="score")
    options = {name: decode(value) for name, value in saved["options"].items()}
    return FsResult(
        selected,
        scores,
        str(saved["method"]),
        saved["task"],
        None,
        str(saved["call"]),
        details,
        options,
    )
