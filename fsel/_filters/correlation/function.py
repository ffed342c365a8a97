"""`fs_correlation`."""

from typing import Any

from fsel._base.arguments import describe_call
from fsel._base.messages import counted, listing, narrate, verbosity
from fsel._filters.correlation.details import CorrelationDetails
from fsel._filters.correlation.diagnostics import say_that_none_is_flagged, warn_of_ties
from fsel._filters.correlation.options import GapPolicy, Options, OutputFormat
from fsel._filters.correlation.result import correlation_result
from fsel._filters.correlation.selection import correlate
from fsel._measures.function import PairFunction
from fsel._measures.methods import MethodName
from fsel._results.result import FsResult
from fsel._rules.rules import RuleName


def fs_correlation(
    data: Any,
    threshold: float,
    method: MethodName | PairFunction = "pearson",
    prune: bool = True,
    na_rm: bool | GapPolicy = False,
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
    options = Options(
        threshold, method, prune, na_rm, sample_frac, output_format, diag_value, seed, verbose,
        parallel, n_cores, rule, priority, target, keep, ignore, min_overlap, weights, as_in_r,
    )  # fmt: skip
    return correlate_and_prune(data, options)


def correlate_and_prune(
    data: Any, given: Options, fewest_columns: int = 2, only_if_gappy: bool = False
) -> FsResult[CorrelationDetails]:
    options = given.checked()
    with verbosity(options.verbose):
        selection = correlate(data, options, [options.threshold], fewest_columns, only_if_gappy)
        pruned = selection.prune(options.threshold)
        if pruned.left_tied:
            warn_of_ties()
        call = describe_call("fs_correlation", data, given)
        result = correlation_result(selection, pruned, call)
        if not len(pruned.flagged):
            say_that_none_is_flagged(selection.correlations, len(selection.thin), options.threshold)
        elif options.prune:
            dropped = result.dropped
            narrate(f"Dropping {counted(len(dropped), 'column')}: {listing(dropped, most=20)}.")
    return result
