"""From positions and arrays to the labelled result of `fs_correlation`."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._base.messages import show
from fsel._filters.correlation.details import (
    CorrelationDetails,
    matrix_table,
    pair_table,
    reason_table,
)
from fsel._filters.correlation.selection import Pruned, Selection
from fsel._filters.inputs import kinds_of
from fsel._pairs.shared_rows import shared_rows
from fsel._results.result import FsResult


def correlation_result(
    selection: Selection, pruned: Pruned, call: str
) -> FsResult[CorrelationDetails]:
    options, table, correlations = selection.options, selection.table, selection.correlations
    flagged, revised, drops, groups, left_tied = pruned
    labels, all_labels = table.labels, selection.inputs.container.labels
    n_rows = table.n_rows if selection.method.has_rows else None
    shared: Any = np.full(len(drops.columns), np.nan if n_rows is None else n_rows)
    if selection.settings.pairwise:
        shared = shared_rows(table, drops.columns, drops.partners)

    matrix = None
    if correlations.matrix is not None and options.output_format != "none":
        diagonal = np.nan if options.diag_value is None else options.diag_value
        for cells in ((revised.first, revised.second), (revised.second, revised.first)):
            correlations.matrix[cells] = revised.values
        np.fill_diagonal(correlations.matrix, diagonal)
        matrix = matrix_table(labels, correlations.matrix, options.output_format == "data.frame")

    names, redundant = labels.to_numpy(object), flagged.members(len(labels))
    departs = {
        "values": getattr(correlations.measure, "departs_from_r", False),
        "pairs": len(selection.thin),
        "ties": left_tied,
    }
    fast, in_r = correlations.margins.largest, np.full(len(labels), np.nan)
    for members in (revised.first, revised.second):
        np.fmax.at(in_r, members, np.abs(revised.values))
    scores = np.where(in_r >= fast - correlations.measure.tolerance, in_r, fast)
    details = CorrelationDetails(
        corr_matrix=matrix,
        pairs=pair_table(labels, flagged),
        dropped=names[drops.columns].tolist(),
        redundant=names[redundant].tolist(),
        n_features=len(labels),
        n_rows=n_rows,
        n_incomplete=selection.n_incomplete,
        reasons=reason_table(labels, drops.columns, drops.partners, drops.causes.values, shared),
        columns=(names if all_labels is labels else all_labels).tolist(),
        threshold=options.threshold,
        pruned=options.prune,
        departures=tuple(where for where, found in departs.items() if found),
        _features=labels.copy(),
        _groups=groups,
        _kinds=kinds_of(table),
    )
    method = f"<function {show(options.method)}>" if callable(options.method) else options.method
    return FsResult(
        selected=names[drops.survivors(len(labels)) if options.prune else redundant].tolist(),
        scores=pd.Series(scores, labels.copy(), name="score"),
        method=f"correlation_{selection.method.name}",
        task=None,
        model=None,
        call=call,
        details=details,
        options=vars(options) | selection.inputs.recorded | {"method": method},
    )
