"""`fs_correlation`: arguments → table → rows → measure → flagged pairs → rule → result."""

from typing import Any

import numpy as np

from fsel._base.arguments import describe_call, positions
from fsel._base.messages import counted, listing, narrate, say, verbosity
from fsel._base.workers import Workers
from fsel._filters.correlation.diagnostics import warn_of_undefined
from fsel._filters.correlation.options import GapPolicy, Method, OutputFormat, Rule, read_options
from fsel._filters.correlation.result import correlation_result, require_room_for_matrix
from fsel._measures import matrix_measure
from fsel._measures.column_types import check_column_types
from fsel._measures.measure import Measure
from fsel._measures.stored import read_precomputed
from fsel._pairs.scan import scan
from fsel._results.result import CorrelationDetails, FsResult
from fsel._rules import apply_rule
from fsel._rules.drops import Drops
from fsel._rules.preference import read_priority
from fsel._rules.target import Target
from fsel._tables.containers import examined_table, open_container
from fsel._tables.rows import rows_in_use


def fs_correlation(
    data: Any,
    threshold: float,
    method: Method = "pearson",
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
    rule: Rule | None = None,
    priority: Any = None,
    target: Any = None,
    keep: Any = (),
    ignore: Any = (),
    min_overlap: int = 2,
) -> FsResult[CorrelationDetails]:
    """Flag pairs of columns whose correlation exceeds a threshold, and drop one of each pair.

    With the arguments before `rule` alone, the result is that of R's `featR::fs_correlation()`.
    The filter sees pairs only: it cannot tell that a column is the sum of several others.

    Parameters
    ----------
    data
        A pandas, polars or pyarrow table, a dict of columns, or a 2-D NumPy array. Never modified.
    threshold
        From 0 to 1. A pair is flagged if its absolute correlation is strictly greater.
    method
        "pearson", "spearman", "kendall" (tau-b), "pointbiserial" (continuous columns against
        two-valued ones), "polychoric" (ordered items; Olsson 1979), or "precomputed" if `data`
        is a symmetric matrix of associations.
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

    Examples
    --------
    >>> data = {"a": [1, 2, 3, 4], "b": [2, 4, 6, 8], "c": [1.5, 0.9, 2.1, 0.4]}
    >>> fs_correlation(data, 0.9).selected
    ['a', 'c']
    """
    return correlate_and_prune(locals(), fewest_columns=2)


def correlate_and_prune(given: dict[str, Any], fewest_columns: int) -> FsResult[CorrelationDetails]:
    """`fs_correlation`, from its arguments by name. A pipeline may hand it a single column."""
    options = read_options(given)
    method, gaps = options.method, options.gaps
    container = open_container(given["data"])
    ignored = positions("ignore", given["ignore"], container.labels)
    target = preference = None
    if options.rule == "target":
        values, own_column = container.vector("target", given["target"])
        target, ignored = Target.read(values, method), np.union1d(ignored, own_column)
    elif options.rule == "priority":
        preference = read_priority(given["priority"], container.labels, ignored)
    table = examined_table(container, ignored, fewest_columns)
    keep = positions("keep", given["keep"], table.labels, "of `data` that are not ignored")
    check_column_types(table, method)
    require_room_for_matrix(table.labels, options.output_format)

    with verbosity(options.verbose):
        workers = Workers.requested(options.parallel, options.n_cores)
        table = rows_in_use(table, options)
        narrate(f"Computing {method} correlations of {counted(table.n_columns, 'column')}.")
        measure: Measure
        if method == "precomputed":
            measure = read_precomputed(container, table, ignored)
        else:
            measure = matrix_measure(method, table, gaps, workers)
        correlations = scan(measure, options.threshold, options.output_format != "none", workers)
        warn_of_undefined(correlations, table, method, gaps)

        flagged = correlations.flagged
        drops = Drops.of([], flagged, [])
        if not len(flagged):
            say(f"No pair of columns has a correlation above {options.threshold:g}.")
        elif options.prune:
            if target:
                contenders = np.flatnonzero(flagged.members(table.n_columns))
                preference = target.preference(table, contenders, options.min_overlap)
            order = preference.order(table, gaps.pairwise) if preference else None
            drops = apply_rule(options.rule, correlations, keep, order, workers)
            if options.verbose:
                dropped = table.labels[drops.columns]
                say(f"Dropping {counted(len(dropped), 'column')}: {listing(dropped, most=20)}.")

    call = describe_call(fs_correlation, given)
    return correlation_result(correlations, drops, table, container.labels, options, call)
