"""`fs_correlation` and `threshold_path`."""

import math
from collections.abc import Iterable
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import Options, number, refusal
from fsel._base.labels import label_list
from fsel._base.messages import (
    DiffersFromRWarning,
    counted,
    listing,
    narrate_drops,
    progress,
    say,
    verbosity,
    warn,
)
from fsel._filters.correlation.details import CorrelationDetails, matrix_table
from fsel._filters.correlation.options import MissingPolicy, OutputFormat, checked, chosen_method
from fsel._filters.correlation.selection import Pruned, Selection, correlate
from fsel._filters.inputs import Inputs, facts_of, kinds_of
from fsel._measures.function import PairFunction
from fsel._measures.measure import Stored
from fsel._measures.methods import MethodName
from fsel._measures.presence import shared_rows
from fsel._results.result import FsResult
from fsel._rules.rules import RuleName

_USUAL_THRESHOLDS = [percent / 100 for percent in range(50, 100, 5)]


def fs_correlation(
    data: Any,
    threshold: float,
    method: MethodName | PairFunction = "pearson",
    prune: bool = True,
    na_rm: bool | MissingPolicy = False,
    sample_frac: float = 1.0,
    output_format: OutputFormat = "matrix",
    diag_value: float | None = 0.0,
    seed: int | None = None,
    verbose: bool = False,
    parallel: bool = False,
    n_cores: int = 2,
    *,
    rule: RuleName | None = None,
    priority: Any = None,
    target: Any = None,
    keep: Any = (),
    ignore: Any = (),
    min_overlap: int = 2,
    weights: Any = None,
    as_in_r: bool = False,
) -> FsResult[CorrelationDetails]:
    """Flag pairs of columns whose correlation exceeds a threshold, and drop one of each pair.

    With the arguments before `rule` alone, the result is that of R's `featR::fs_correlation()`,
    except in a few corners where R's is wrong. The filter sees pairs only; `fs_vif` finds a column
    that several others explain together.

    Parameters
    ----------
    data
        A pandas, polars, pyarrow or Dask table, a dict of columns, or a 2-D NumPy, Dask or SciPy
        sparse array. Never modified.
    threshold
        From 0 to 1. A pair is flagged if its absolute correlation is strictly greater.
    method
        "pearson", "spearman", "kendall" (tau-b), "pointbiserial" (continuous columns against
        two-valued ones), "polychoric" (ordered items [1]_, beside any continuous columns [2]_),
        "mixed" (numbers, scales and labels [3]_), or "precomputed" if `data` is a symmetric matrix
        of associations. Or a function of a pair's shared rows, as two arrays, that returns a number
        from -1 to 1, or NaN.
    prune
        If False, nothing is dropped and `selected` is the columns that are in a flagged pair.
    na_rm
        If False, a column with a gap is undefined against all others (under polychoric, an error).
        "pairwise" uses the rows that each pair shares, and "complete" the rows without any gap.
        True means "complete" under polychoric and "pairwise" otherwise.
    sample_frac, seed
        The share of the rows to use. A seed picks the same rows as it does in R.
    output_format
        The form of `details.corr_matrix`: "matrix", "data.frame" (long), or "none", which does
        not store the matrix and so suits very wide tables.
    diag_value
        What the diagonal of that matrix shows; None for NaN. It plays no part in the selection.
    verbose
        Report the steps on stderr, with a progress bar for long ones.
    parallel, n_cores
        Spread the work over this many joblib workers, or as many as there are.
    rule
        Which member of a flagged pair goes: "featr" (the one with the larger mean absolute
        correlation), "priority", "target", "caret", "caret_exact", "caret_fast" or "max_kept".
        By default "priority" or "target" if that argument is given, and otherwise "featr".
    priority
        Column names, the most wanted first; or scores, the highest first, as a Series, a mapping
        or floats in column order.
    target
        A column's name or a value for each row. Columns more associated with it are preferred.
    keep
        Columns that are never dropped.
    ignore
        Columns of any type, such as IDs, that are neither examined nor selected.
    min_overlap
        A pair that shares fewer rows is undefined.
    weights
        A column's name, or a weight for each row. Not for Kendall or a function.
    as_in_r
        Give R's result even where it is wrong, or where repeating R's rounding takes long.

    `priority`, `keep` and `ignore` may also be functions of the table that return such a value.

    Returns
    -------
    FsResult
        `selected` and `dropped` list the columns, `groups` says which kept column stands for each
        dropped one, and `details` is a `CorrelationDetails`.

    Warns
    -----
    DiffersFromRWarning
        R's result is wrong here, or near-ties were too many to settle as R does. Without this
        warning, `as_in_r=True` would change nothing.
    UndefinedCorrelationWarning, NothingToCompareWarning
        Some pairs, or all, could not be compared.
    RowLossWarning, RepairedMatrixWarning, SearchLimitWarning
        Most rows are incomplete; the polychoric matrix was made positive definite; "max_kept"
        stopped at its limit.

    References
    ----------
    .. [1] Olsson (1979), Psychometrika 44, 443-460.
    .. [2] Olsson, Drasgow and Dorans (1982), Psychometrika 47, 337-347.
    .. [3] Bergsma (2013), Journal of the Korean Statistical Society 42, 323-328.

    Examples
    --------
    >>> data = {"a": [1, 2, 3, 4], "b": [2, 4, 6, 8], "c": [1.5, 0.9, 2.1, 0.4]}
    >>> fs_correlation(data, 0.9).selected
    ['a', 'c']
    """
    return correlate_and_prune(checked(Options.of(fs_correlation, **locals())))


def correlate_and_prune(
    options: Options, inputs: Inputs | None = None
) -> FsResult[CorrelationDetails]:
    with verbosity(options.verbose):
        selection = correlate(options, [options.threshold], inputs)
        pruned = selection.prune(options.threshold)
        if pruned.left_tied:
            _warn_of_ties()
        result = _result(selection, pruned)
        if not (len(pruned.flagged) or inputs):
            _say_that_none_is_flagged(selection)
        elif options.prune:
            narrate_drops(result.dropped)
    return result


def _result(selection: Selection, pruned: Pruned) -> FsResult[CorrelationDetails]:
    """From positions and arrays to labels."""
    options, table, correlations = selection.options, selection.table, selection.correlations
    (flagged, revised, drops, groups, left_tied), labels = pruned, table.labels
    method, matrix = chosen_method(options.method), correlations.matrix
    shared: Any = np.full(len(drops.columns), table.n_rows if method.has_rows else np.nan)
    if selection.settings.pairwise:
        shared = shared_rows(table, drops.columns, drops.partners)

    fast, in_r, shown = correlations.statistics.largest, np.full(len(labels), np.nan), None
    for members in (revised.first, revised.second):
        np.fmax.at(in_r, members, np.abs(revised.values))
    scores = np.where(in_r >= fast - correlations.measure.tolerance, in_r, fast)
    if matrix is not None and options.output_format != "none":
        first, second = revised.first, revised.second
        matrix[first, second] = matrix[second, first] = revised.values
        np.fill_diagonal(matrix, np.nan if options.diag_value is None else options.diag_value)
        shown = matrix_table(labels, matrix, options.output_format == "data.frame")

    mended = isinstance(correlations.measure, Stored) and correlations.measure.departs_from_r
    departs = {"values": mended, "pairs": len(selection.thin), "ties": left_tied}
    details = CorrelationDetails.of(
        labels,
        flagged,
        drops,
        shared,
        corr_matrix=shown,
        n_rows=table.n_rows if method.has_rows else None,
        n_incomplete=selection.n_drawn - table.n_rows,
        columns=selection.inputs.container.labels.tolist(),
        threshold=options.threshold,
        pruned=options.prune,
        departures=tuple(where for where, found in departs.items() if found),
        kinds=kinds_of(table),
        _facts=facts_of(table, selection.by_target, method.orders_numbers),
        _groups=groups,
    )
    selected = label_list(labels, drops.survivors(len(labels)))
    selected = selected if options.prune else details.redundant.copy()
    recorded = selection.inputs.recorded | {"na_rm": options.na_rm}
    by_label, name = pd.Series(scores, labels.copy(), name="score"), f"correlation_{method.name}"
    return FsResult(selected, by_label, name, None, None, options.call, details, recorded)


def threshold_path(
    data: Any, thresholds: Iterable[float] | None = None, **options: Any
) -> pd.DataFrame:
    """What `fs_correlation` selects at each of several thresholds, from one set of correlations.

    Parameters
    ----------
    data
        As for `fs_correlation`.
    thresholds
        Numbers from 0 to 1; by default 0.5, 0.55, ..., 0.95.
    **options
        Any other arguments of `fs_correlation`, but not `prune=False`.

    Returns
    -------
    DataFrame
        A row for each `threshold`, with `n_selected` and `weakest`: the lowest absolute correlation
        in the result's `groups`, or NaN if nothing is dropped.

    Warns
    -----
    FselWarning
        As `fs_correlation` does at the lowest threshold.

    Examples
    --------
    >>> data = {"a": [1, 2, 3, 4], "b": [1, 2, 4, 8], "c": [2, 1, 4, 3]}
    >>> threshold_path(data, [0.9, 0.99]).round(2)
       threshold  n_selected  weakest
    0       0.90           2     0.96
    1       0.99           3      NaN
    """
    limits = _read_thresholds(_USUAL_THRESHOLDS if thresholds is None else thresholds)
    if unknown := sorted(options.keys() - list(signature(fs_correlation).parameters)[2:]):
        raise TypeError(
            f"`threshold_path` takes `thresholds` and the other arguments of `fs_correlation`; got "
            f"{listing(unknown)}."
        )
    given = {"data": data, "threshold": min(limits), "output_format": "none"} | options
    if not (chosen := checked(Options.of(fs_correlation, **given))).prune:
        raise ValueError("`threshold_path` counts what pruning leaves. Leave out `prune`.")

    rows, left_tied = [], False
    with verbosity(chosen.verbose):
        selection = correlate(chosen, limits, None)
        for threshold in progress(limits, "Thresholds"):
            _, _, drops, groups, is_tied = selection.prune(threshold)
            left_tied |= is_tied
            weakest = np.fmin.reduce(np.abs(groups.correlations), initial=np.nan)
            rows.append((threshold, selection.table.n_columns - len(drops.columns), weakest))
    if left_tied:
        _warn_of_ties()
    return pd.DataFrame(rows, columns=["threshold", "n_selected", "weakest"])


def _read_thresholds(thresholds: object) -> list[float]:
    rule = "one or more numbers from 0 to 1, in a list"
    if isinstance(thresholds, str) or not isinstance(thresholds, Iterable):
        raise TypeError(refusal("thresholds", rule, thresholds))
    if not (limits := [number("thresholds", x, rule, lambda x: 0 <= x <= 1) for x in thresholds]):
        raise ValueError(refusal("thresholds", rule, thresholds))
    return limits


def _say_that_none_is_flagged(selection: Selection) -> None:
    n_pairs, threshold = math.comb(selection.table.n_columns, 2), selection.options.threshold
    n_undefined = int(selection.correlations.statistics.n_undefined.sum()) // 2
    n_compared = n_pairs - n_undefined - len(selection.thin)
    say(
        f"No pair of columns has a correlation above {threshold:g} "
        f"({n_compared:,} of {counted(n_pairs, 'pair')} compared)."
    )


def _warn_of_ties() -> None:
    warn(
        "Some correlations or their means agree to the last digits, as among copies, complementary "
        "dummies and unit conversions. R's rounding errors then pick the column, and repeating "
        "them on this table would take long, so fsel took them as ties. Either choice is sound; "
        "pass as_in_r=True for R's.",
        DiffersFromRWarning,
    )
