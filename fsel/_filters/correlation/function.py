"""`fs_correlation`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.messages import counted, narrate_drops, say, verbosity
from fsel._base.numerics import Floats, Ints
from fsel._filters.correlation.details import CorrelationDetails, matrix_table
from fsel._filters.correlation.parameters import (
    CorrelationParameters,
    OutputFormat,
    named_rule,
    refuse_rules_without_pruning,
)
from fsel._filters.correlation.selection import (
    Pruned,
    Selection,
    correlate,
    warn_of_noise,
    warn_of_ties,
)
from fsel._filters.inputs import Inputs, Roles, read_inputs
from fsel._filters.outputs import build_result, facts_of, kinds_of
from fsel._filters.parameters import MissingPolicy, describe_call
from fsel._measures.function import PairFunction
from fsel._measures.measure import Stored
from fsel._measures.methods import MethodName
from fsel._measures.presence import shared_rows
from fsel._pairs.pairs import Pairs
from fsel._results.result import FsResult
from fsel._rules.rule import Drops
from fsel._rules.rules import RuleName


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
    data : DataFrame, dict or array
        A pandas, polars, pyarrow or Dask table, a dict of columns, or a 2-D array: NumPy (also
        masked or memory-mapped), Dask or SciPy sparse. It needs a row, two columns and unique
        column names. An array's columns are named 0, 1, and so on. It is never modified.
    threshold : float
        From 0 to 1. A pair is flagged if its absolute correlation is strictly greater.
    method : str or callable, default="pearson"
        One of "pearson", "spearman", "kendall" (tau-b), "pointbiserial" (continuous columns
        against binary ones), "polychoric" (ordered items [1]_, beside any continuous columns
        [2]_), "mixed" (numeric and categorical columns [3]_), or "precomputed" if `data` is a
        symmetric matrix of associations. Or a function that takes a pair's shared rows as two
        arrays, and returns a number from -1 to 1, or NaN.
    prune : bool, default=True
        If False, nothing is dropped, and `selected` holds the columns that are in a flagged pair,
        as in featR.
    na_rm : bool or {"pairwise", "complete"}, default=False
        If False, the correlations of a column with a missing value are undefined; under
        polychoric, such a column is an error. "pairwise" uses the rows that each pair shares, and
        "complete" the rows without any missing value. True means "complete" under polychoric,
        and "pairwise" otherwise.
    sample_frac : float, default=1.0
        The share of the rows to use. Their number is rounded up.
    output_format : {"matrix", "data.frame", "none"}, default="matrix"
        The form of `details.corr_matrix`: square, long, or not stored, which suits very wide
        tables.
    diag_value : float or None, default=0.0
        What the diagonal of that matrix shows; None for NaN. It plays no part in the selection.
    seed : int, optional
        A whole number within ±(2³¹ − 1), which picks the same rows as it does in R. By default
        the sample is drawn afresh.
    verbose : bool, default=False
        Report the steps on stderr, with a progress bar for long ones.
    parallel : bool, default=False
        Spread the work over joblib workers.
    n_cores : int, default=2
        The number of those workers, if so many are available.
    rule : str, optional
        Which member of a flagged pair is dropped: "featr" (the one with the larger mean absolute
        correlation), "priority", "target", "caret", "caret_exact", "caret_fast" or "max_kept".
        The default is "priority" or "target" if that argument is given, and otherwise "featr".
    priority : list, mapping, Series or callable, optional
        Column names, the most wanted first. Or scores, of which the highest is the most wanted:
        a Series, a mapping, or floats in column order. Or a function of `data` that returns one
        of these.
    target : column name or array-like of shape (n_rows,), optional
        An outcome. Columns that are more associated with it are preferred.
    keep : column name, list or callable, default=()
        Columns that are never dropped; their flagged partners are dropped first. A function of
        `data` may return the names, or a mask of the columns.
    ignore : column name, list or callable, default=()
        Columns of any type, such as IDs, that are neither examined nor selected. A column that is
        named as `target` or `weights` is ignored too. A function is as for `keep`.
    min_overlap : int, default=2
        The correlation of a pair that shares fewer rows is undefined.
    weights : column name or array-like of shape (n_rows,), optional
        A weight for each row: finite, from 0, and not all 0. Kendall's tau and a function as
        `method` take no weights.
    as_in_r : bool, default=False
        Give R's result even where it is wrong, or where repeating R's rounding takes long.

    Returns
    -------
    FsResult
        Its `selected` and `dropped` list the columns, `groups` says which kept column stands for
        each dropped one, and `details` is a `CorrelationDetails`.

    Warns
    -----
    DiffersFromRWarning
        R's result is wrong here, or near-ties could not be settled as R settles them. Without
        this warning, `as_in_r=True` would change nothing.
    UndefinedCorrelationWarning
        Some pairs could not be compared.
    NothingToCompareWarning
        Point-biserial found no continuous column, or no binary one.
    RowLossWarning
        Fewer than half of the rows are complete.
    RepairedMatrixWarning
        The polychoric matrix was made positive definite.
    SearchLimitWarning
        The rule "max_kept" stopped at its limit.

    See Also
    --------
    threshold_path : Count the selected columns at several thresholds.
    CorrelationSelector : The same filter as a step in a scikit-learn pipeline.

    References
    ----------
    .. [1] Olsson (1979), Psychometrika 44, 443-460.
    .. [2] Olsson, Drasgow and Dorans (1982), Psychometrika 47, 337-347.
    .. [3] Bergsma (2013), Journal of the Korean Statistical Society 42, 323-328.

    Examples
    --------
    >>> from fsel import fs_correlation
    >>> data = {"a": [1, 2, 3, 4], "b": [2, 4, 6, 8], "c": [1.5, 0.9, 2.1, 0.4]}
    >>> fs_correlation(data, 0.9).selected
    ['a', 'c']
    """
    call = describe_call(fs_correlation, locals())
    roles = Roles(priority=priority, target=target, keep=keep, ignore=ignore, weights=weights)
    parameters = CorrelationParameters(
        threshold=threshold,
        method=method,
        rule=named_rule(rule, roles),
        prune=prune,
        na_rm=na_rm,
        sample_frac=sample_frac,
        output_format=output_format,
        diag_value=diag_value,
        seed=seed,
        verbose=verbose,
        parallel=parallel,
        n_cores=n_cores,
        min_overlap=min_overlap,
        as_in_r=as_in_r,
        announces_no_pairs=True,
    )
    refuse_rules_without_pruning(parameters, roles)
    with verbosity(parameters.verbose):
        inputs = read_inputs(data, roles, parameters.chosen_method, call, fewest_columns=2)
        return select_by_correlation(inputs, parameters)


def select_by_correlation(
    inputs: Inputs, parameters: CorrelationParameters
) -> FsResult[CorrelationDetails]:
    """Correlate the columns, and prune them at the threshold."""
    selection = correlate(inputs, parameters, [parameters.threshold])
    return correlation_result(selection, selection.prune(parameters.threshold))


def correlation_result(selection: Selection, pruned: Pruned) -> FsResult[CorrelationDetails]:
    """Return the result, with the warnings and messages that go with it."""
    parameters = selection.parameters
    if pruned.left_tied:
        warn_of_ties()
    if pruned.noise_decides:
        warn_of_noise()
    result = build_result(
        fs_correlation,
        selection.inputs,
        parameters,
        _details(selection, pruned),
        method=f"correlation_{parameters.chosen_method.name}",
        scores=_largest_correlations(selection, pruned.revised),
    )
    if parameters.announces_no_pairs and not len(pruned.flagged):
        _say_that_none_is_flagged(selection)
    elif parameters.prune:
        narrate_drops(result.dropped)
    return result


def _details(selection: Selection, pruned: Pruned) -> CorrelationDetails:
    parameters = selection.parameters
    method = parameters.chosen_method
    table = selection.table
    return CorrelationDetails.of(
        table.labels,
        pruned.flagged,
        pruned.drops,
        _rows_shared_with_partners(selection, pruned.drops),
        corr_matrix=_shown_matrix(selection, pruned.revised),
        n_rows=table.n_rows if method.has_rows else None,
        n_incomplete=selection.n_incomplete,
        columns=selection.inputs.container.labels.tolist(),
        threshold=parameters.threshold,
        pruned=parameters.prune,
        departures=_departures_from_r(selection, pruned),
        kinds=kinds_of(table),
        _facts=facts_of(table, selection.by_target, method.orders_numbers),
        _groups=pruned.groups,
    )


def _rows_shared_with_partners(selection: Selection, drops: Drops) -> Ints | Floats:
    """Return the number of rows on which each drop rests; NaN for a precomputed matrix."""
    if selection.settings.pairwise:
        return shared_rows(selection.table, drops.columns, drops.partners)
    has_rows = selection.parameters.chosen_method.has_rows
    return np.full(len(drops.columns), selection.table.n_rows if has_rows else np.nan)


def _largest_correlations(selection: Selection, revised: Pairs) -> Floats:
    """Return each column's largest |r|, which is R's value where that was replayed."""
    fast = selection.correlations.statistics.largest
    replayed = np.full(len(fast), np.nan)
    for members in (revised.first, revised.second):
        np.fmax.at(replayed, members, np.abs(revised.values))
    is_largest = replayed >= fast - selection.correlations.measure.tolerance
    return np.where(is_largest, replayed, fast)


def _shown_matrix(selection: Selection, revised: Pairs) -> pd.DataFrame | None:
    """Return the matrix in the format asked for. This overwrites the selection's own."""
    parameters = selection.parameters
    matrix = selection.correlations.matrix
    if matrix is None or parameters.output_format == "none":
        return None
    matrix[revised.first, revised.second] = revised.values
    matrix[revised.second, revised.first] = revised.values
    np.fill_diagonal(matrix, np.nan if parameters.diag_value is None else parameters.diag_value)
    return matrix_table(selection.table.labels, matrix, parameters.output_format == "data.frame")


def _departures_from_r(selection: Selection, pruned: Pruned) -> tuple[str, ...]:
    """Return the parts of the result that `as_in_r=True` would change."""
    measure = selection.correlations.measure
    departures = []
    if isinstance(measure, Stored) and measure.departs_from_r:
        departures.append("values")
    if len(selection.thin):
        departures.append("pairs")
    if pruned.left_tied:
        departures.append("ties")
    return tuple(departures)


def _say_that_none_is_flagged(selection: Selection) -> None:
    n_pairs = math.comb(selection.table.n_columns, 2)
    n_undefined = int(selection.correlations.statistics.n_undefined.sum()) // 2
    n_compared = n_pairs - n_undefined - len(selection.thin)
    say(
        f"No pair of columns has a correlation above {selection.parameters.threshold:g} "
        f"({n_compared:,} of {counted(n_pairs, 'pair')} compared)."
    )
