"""`CorrelationDetails` in a saved file."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._filters.correlation.details import (
    CorrelationDetails,
    matrix_table,
    pair_table,
    reason_table,
)
from fsel._pairs.groups import Groups
from fsel._pairs.pairs import Pairs
from fsel._results.json_values import (
    decode_list,
    decode_numbers,
    decode_positions,
    encode_labels,
    encode_numbers,
)

_LABELS = ("Var1", "Var2", "kept", "dropped", "because_of")


def to_saved(details: CorrelationDetails, with_matrix: bool) -> dict[str, Any]:
    def table(frame: pd.DataFrame) -> dict[str, list[Any]]:
        def column(name: object, values: "pd.Series[Any]") -> list[Any]:
            if name in _LABELS:
                return encode_labels(values)
            return encode_numbers(values) if values.dtype.kind == "f" else values.tolist()

        return {str(name): column(name, values) for name, values in frame.items()}

    saved: dict[str, Any] = {
        "threshold": details.threshold,
        "pruned": details.pruned,
        "departures": list(details.departures),
        "kinds": None if details.kinds is None else details.kinds.tolist(),
        "pairs": table(details.pairs),
        "reasons": table(details.reasons),
        "groups": table(details.groups),
        "matrix": None,
    }
    if with_matrix:
        if details.corr_matrix is None:
            raise ValueError(
                'This result has no matrix to save. Select again with output_format="matrix", or '
                "leave out matrix=True."
            )
        is_long = details.corr_matrix.shape != (details.n_features,) * 2
        saved["matrix"] = encode_numbers(details.square_matrix())
        saved["matrix_format"] = "data.frame" if is_long else "matrix"
    return saved


def from_saved(
    saved: dict[str, Any], features: pd.Index, common: dict[str, Any]
) -> CorrelationDetails:
    labels = features.tolist()

    def columns(table: str, *names: str) -> list[Any]:
        read = [
            decode_positions(saved[table][name], [None] * (name == "kept") + labels)
            - (name == "kept")
            if name in _LABELS
            else decode_numbers(saved[table][name])
            for name in names
        ]
        if len(set(map(len, read))) > 1:
            raise ValueError(f"the columns of {table!r} differ in length")
        return read

    pairs = Pairs(*columns("pairs", "Var1", "Var2", "Correlation"))
    *drops, shared_rows = columns("reasons", "dropped", "because_of", "correlation", "shared_rows")
    shared_rows = pd.Series(shared_rows).astype(float if common["n_rows"] is None else "int64")
    kept, dropped, correlations = columns("groups", "kept", "dropped", "correlation")
    selected = np.bincount(dropped, minlength=len(features)) == 0
    n_unmatched = len(dropped) - len(np.unique(pairs.across(selected)[1]))
    matrix, kinds, threshold = saved["matrix"], saved["kinds"], saved["threshold"]
    if not len(drops[0]) == len(dropped) == len(common["dropped"]):
        raise ValueError("its tables contradict its list of dropped columns")
    if kinds is not None and len(kinds) != len(features):
        raise ValueError("'kinds' has the wrong length")
    if matrix is not None:
        values = decode_numbers(matrix, 2).reshape(len(features), len(features))
        matrix = matrix_table(features, values, saved["matrix_format"] == "data.frame")
    return CorrelationDetails(
        pairs=pair_table(features, pairs),
        reasons=reason_table(features, *drops, shared_rows),  # type: ignore[call-arg]
        corr_matrix=matrix,
        threshold=None if threshold is None else float(threshold),
        pruned=bool(saved["pruned"]),
        departures=tuple(decode_list(saved["departures"], str)),
        _features=features,
        _groups=Groups(kept, dropped, correlations, n_unmatched),
        _kinds=kinds,
        **common,
    )
