"""From positions and arrays to the labelled result of `fs_correlation`."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._base.memory import require_memory
from fsel._base.types import Floats, Ints
from fsel._filters.correlation.diagnostics import warn_of_thin_drops
from fsel._filters.correlation.options import Options, OutputFormat
from fsel._pairs.scan import Correlations
from fsel._results.result import CorrelationDetails, FsResult
from fsel._rules.drops import Drops
from fsel._tables.table import Table


def require_room_for_matrix(labels: pd.Index, output_format: OutputFormat) -> None:
    # The long form also holds two labels for each cell, which take some 20 bytes each.
    bytes_per_cell = {"matrix": 8, "data.frame": 64, "none": 0}[output_format]
    require_memory(
        bytes_per_cell * len(labels) ** 2,
        f"The correlation matrix of {len(labels):,} columns",
        'Pass output_format="none" to get the same selection without storing it.',
    )


def pair_table(labels: pd.Index, first: Ints, second: Ints, values: Floats) -> pd.DataFrame:
    names = _names(labels)
    columns = {"Var1": names.take(first), "Var2": names.take(second), "Correlation": values}
    return pd.DataFrame(columns, copy=False)


def reason_table(
    labels: pd.Index, dropped: Ints, partners: Ints, values: Floats, shared_rows: Ints | Floats
) -> pd.DataFrame:
    kept = np.ones(len(labels), bool)
    kept[dropped] = False
    columns = {
        "dropped": _names(labels).take(dropped),
        "because_of": _names(labels).take(partners),
        "correlation": values,
        "shared_rows": shared_rows,
        "partner_kept": kept[partners],
    }
    return pd.DataFrame(columns, copy=False)


def _names(labels: pd.Index) -> Any:
    return labels.to_flat_index().array


def correlation_result(
    correlations: Correlations,
    drops: Drops,
    table: Table,
    all_labels: pd.Index,
    options: Options,
    call: str,
) -> FsResult:
    labels, flagged = table.labels, correlations.flagged
    n_rows = None if options.method == "precomputed" else table.n_rows
    redundant = flagged.members(len(labels))
    retained = np.ones(len(labels), bool)
    retained[drops.columns] = False

    shared_rows: Any = np.full(len(drops.columns), np.nan if n_rows is None else n_rows)
    if options.gaps.pairwise:
        shared_rows = table.shared_rows(drops.columns, drops.partners)
    reasons = reason_table(labels, drops.columns, drops.partners, drops.causes.values, shared_rows)
    if options.gaps.pairwise:
        warn_of_thin_drops(reasons, table.n_rows)

    names = labels.to_numpy(object)
    details = CorrelationDetails(
        corr_matrix=_labelled_matrix(correlations.matrix, labels, options),
        pairs=pair_table(labels, flagged.first, flagged.second, flagged.values),
        dropped=names[drops.columns].tolist(),
        redundant=names[redundant].tolist(),
        n_features=len(labels),
        n_rows=n_rows,
        reasons=reasons,
        columns=(names if all_labels is labels else all_labels).tolist(),
        threshold=options.threshold,
        pruned=options.prune,
    )
    return FsResult(
        selected=names[retained if options.prune else redundant].tolist(),
        scores=pd.Series(correlations.largest, labels.copy(), name="score"),
        method=f"correlation_{options.method}",
        task=None,
        model=None,
        call=call,
        details=details,
    )


def _labelled_matrix(matrix: Floats | None, labels: pd.Index, options: Options) -> Any:
    if matrix is None or options.output_format == "none":
        return None
    np.fill_diagonal(matrix, options.diag_value)
    if options.output_format == "matrix":
        return pd.DataFrame(matrix, labels.copy(), labels.copy(), copy=False)
    columns = np.arange(len(labels))
    first, second = np.tile(columns, len(labels)), np.repeat(columns, len(labels))
    return pair_table(labels, first, second, matrix.reshape(-1))
