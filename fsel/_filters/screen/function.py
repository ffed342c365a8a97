"""`fs_screen`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import Options, boolean, or_none, share
from fsel._base.labels import label_positions
from fsel._base.messages import counted, narrate_drops, verbosity
from fsel._base.numerics import Floats, Ints, Mask
from fsel._filters.correlation.function import correlate_and_prune, fs_correlation
from fsel._filters.correlation.options import WIDEST_STORED, checked, chosen_method
from fsel._filters.inputs import Inputs, read_inputs
from fsel._filters.screen.checks import missing_shares, near_constants
from fsel._filters.screen.details import ScreenDetails
from fsel._filters.vif.function import a_vif, fs_vif, select_by_vif
from fsel._measures.function import PairFunction
from fsel._measures.method import require_plain_values
from fsel._measures.methods import MethodName
from fsel._results.report import Verdict
from fsel._results.result import FsResult
from fsel._rules.preference import Preference
from fsel._tables.columns import Kind
from fsel._tables.rows import names_with_missing
from fsel._tables.statistics import count_values, is_identifier, level_sizes
from fsel._tables.table import Table

_FOR_ALL_STEPS = ("data", "priority", "target", "keep", "weights", "verbose")


def fs_screen(
    data: Any,
    *,
    max_missing: float | None = 0.5,
    near_constant: bool = False,
    correlation: float | None = 0.9,
    vif: float | None = 10,
    method: MethodName | PairFunction = "mixed",
    priority: Any = None,
    target: Any = None,
    keep: Any = (),
    ignore: Any = (),
    weights: Any = None,
    verbose: bool = False,
) -> FsResult[ScreenDetails]:
    """From a raw table to a model's predictors.

    Gappy columns go, then constant ones, identifiers, correlated ones, and those with a high VIF.
    The result's `report()` justifies each drop, and its `model_matrix` is ready for a fit.

    Parameters
    ----------
    data
        Any table that `fs_correlation` takes.
    max_missing
        A column with a larger share of gaps goes. None turns the step off, as for the thresholds.
    near_constant
        Also drop what R's `caret::nearZeroVar` names. Rare flags are among those.
    correlation, method
        The threshold and method of `fs_correlation`, which uses each pair's shared rows. With no
        `priority` or `target`, the fuller column stays, and then the earlier.
    vif
        The threshold of `fs_vif`, which uses the complete rows of the columns that are left.
    priority, target, keep, ignore, weights, verbose
        As for `fs_correlation`. They hold for all steps.

    Returns
    -------
    FsResult
        Its `details` is a `ScreenDetails`, whose `steps` has the two filters' own results.

    Examples
    --------
    >>> data = {"a": [1, 2, 3, 5], "same": [7, 7, 7, 7], "twice": [2, 4, 6, 10], "b": [1, 0, 0, 1]}
    >>> fs_screen(data).report()["step"].dropna().to_dict()
    {'same': 'constant', 'twice': 'correlation'}
    """
    return screen(Options.of(fs_screen, **locals()))


def screen(given: Options, in_pipeline: bool = False) -> FsResult[ScreenDetails]:
    shares = dict.fromkeys(["max_missing", "correlation"], or_none(share))
    options = given.checked(**shares, vif=or_none(a_vif), near_constant=boolean, verbose=boolean)
    if not (method := chosen_method(options.method)).has_rows:
        raise ValueError("`fs_screen` needs rows. For a matrix, use `fs_correlation`.")
    inputs = read_inputs(options, method, fewest_columns=1)
    table = require_plain_values("`fs_screen`", inputs.table)
    labels, missing = table.labels, missing_shares(table)
    n_values, n_levels = count_values(table, table.columns).n_values, np.zeros(len(labels), int)
    nominal = np.flatnonzero(table.of_kind(Kind.NOMINAL))
    n_levels[nominal] = list(map(np.count_nonzero, level_sizes(table, nominal)))
    drops, steps, names, left = [], {}, labels.tolist(), np.ones(len(labels), bool)
    for column, step, value, reason in _unfit(table, options, missing, n_values, n_levels):
        if left[column] and column not in inputs.keep:
            left[column] = False
            drops.append(Verdict(names[column], step, [], value, reason))
    with verbosity(options.verbose):
        narrate_drops([drop.dropped for drop in drops])

    shared = {name: getattr(options, name) for name in _FOR_ALL_STEPS}
    if options.correlation is not None and left.any():
        steps["correlation"] = _correlation_step(inputs, options, shared, left, missing)
        left &= label_positions(labels, steps["correlation"].selected) >= 0
    if options.vif is not None and left.any():
        own = Options.of(fs_vif, **shared, threshold=options.vif)
        rest = inputs.for_step(own, np.flatnonzero(left))
        if missing[left].any():
            _require_complete_rows(rest.table, np.maximum(n_levels - 1, 1)[left].sum())
        steps["vif"] = select_by_vif(own, in_pipeline, rest)

    drops += [drop for result in steps.values() for drop in result.details.explained(result)]
    facts = {"two_valued": n_values == 2, "missing": missing}
    found = {"reasons": pd.DataFrame(drops, columns=list(Verdict._fields)), "steps": steps}
    return inputs.result(ScreenDetails, "screen", table, missing, **found, _facts=facts)


def _unfit(
    table: Table, options: Options, missing: Floats, n_values: Ints, n_levels: Ints
) -> Iterator[tuple[int, str, float, str]]:
    """Each column that fails a step by itself, with the step, the deciding value and the reason."""
    limit = 1 if options.max_missing is None else options.max_missing
    for column in np.flatnonzero(missing > limit).tolist():
        reason = f"It is missing in {missing[column]:.1%} of the rows, more than {100 * limit:g}%."
        yield column, "missing", missing[column], reason
    for column in np.flatnonzero(n_values < 2).tolist():
        yield column, "constant", np.nan, "It is constant." if n_values[column] else "It is empty."
    for column, ratio in near_constants(table) if options.near_constant else ():
        reason = f"Its commonest value is {ratio:,.1f} times as frequent as the next."
        yield column, "constant", ratio, reason
    for column in np.flatnonzero(is_identifier(n_levels, table.n_rows)).tolist():
        reason = f"It identifies rows, with {n_levels[column]:,} levels in {table.n_rows:,}."
        yield column, "identifier", float(n_levels[column]), reason


def _correlation_step(
    inputs: Inputs, options: Options, shared: dict[str, Any], left: Mask, missing: Floats
) -> FsResult:
    if options.priority is None and options.target is None:
        inputs = replace(inputs, priority=Preference(-missing, np.empty(0, np.intp)))
        shared = shared | {"priority": -missing[left]}
    form = "none" if left.sum() > WIDEST_STORED else "matrix"
    shared = shared | {"threshold": options.correlation, "method": options.method}
    na_rm = bool(missing[left].any()) and "pairwise"
    own = checked(Options.of(fs_correlation, **shared, na_rm=na_rm, output_format=form))
    return correlate_and_prune(own, inputs.for_step(own, np.flatnonzero(left)))


def _require_complete_rows(table: Table, design_size: int) -> None:
    """Gaps must not make the design wide: its shape would then decide the drops."""
    n_complete = table.complete_rows(table.columns).n_rows
    if n_complete <= design_size and (design_size < table.n_rows or 2 * n_complete < table.n_rows):
        raise ValueError(
            f"The VIF step has only {n_complete:,} complete rows of {table.n_rows:,}, for a design "
            f"of {counted(design_size, 'column')}; values are missing mostly in "
            f"{names_with_missing(table)}. "
            "Impute them, lower `max_missing`, list those columns in `ignore`, or pass vif=None."
        )
