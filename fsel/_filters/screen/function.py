"""`fs_screen`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.labels import label_key, label_positions
from fsel._base.messages import narrate_drops, verbosity
from fsel._filters.inputs import Inputs, Roles, read_inputs
from fsel._filters.outputs import build_result, shared_details
from fsel._filters.parameters import describe_call
from fsel._filters.screen.checks import (
    Failure,
    Summary,
    constants,
    identifiers,
    mostly_missing,
    near_constants,
)
from fsel._filters.screen.cost import cost_of_drops, warn_of_cost
from fsel._filters.screen.details import ScreenDetails
from fsel._filters.screen.parameters import ScreenParameters
from fsel._filters.screen.pruning import prune
from fsel._filters.vif.function import VifMissingPolicy
from fsel._measures.function import PairFunction
from fsel._measures.method import require_plain_values
from fsel._measures.methods import MethodName
from fsel._results.report import Verdict
from fsel._results.result import FsResult
from fsel._tables.misread import refuse_misread_text
from fsel._tables.rows import rows_with_target
from fsel._tables.table import Table


def fs_screen(
    data: Any,
    *,
    max_missing: float | None = 0.5,
    near_constant: bool = False,
    correlation: float | None = 0.9,
    vif: float | None = 10,
    method: MethodName | PairFunction = "mixed",
    na_rm: VifMissingPolicy = "em",
    priority: Any = None,
    target: Any = None,
    keep: Any = (),
    ignore: Any = (),
    weights: Any = None,
    verbose: bool = False,
) -> FsResult[ScreenDetails]:
    """Choose a model's predictors from a raw table.

    The screen drops columns with many missing values, then constant columns, identifiers,
    correlated columns, and those with a high variance inflation factor (VIF). Last, it restores
    any column that now fits both limits. The result's `report()` justifies each drop, and its
    `model_matrix` is ready for a fit.

    Parameters
    ----------
    data : DataFrame, dict or array
        Any table that `fs_correlation` takes. One column is enough.
    max_missing : float or None, default=0.5
        A column with a larger share of missing values is dropped. None turns the step off.
    near_constant : bool, default=False
        Also drop the columns that R's `caret::nearZeroVar` names. Binary columns with one rare
        value are among those.
    correlation : float or None, default=0.9
        The threshold of `fs_correlation`, which uses each pair's shared rows. With no `priority`
        or `target`, the column with fewer missing values is kept, and then the earlier one. None
        turns the step off.
    vif : float or None, default=10
        The threshold of `fs_vif`. None turns the step off.
    method : str or callable, default="mixed"
        The method of the correlation step, as in `fs_correlation`.
    na_rm : {"em", "complete"}, default="em"
        How the VIF step treats missing values, as in `fs_vif`. Under "em" it uses all rows, and
        missing values never cause an error.
    priority : list, mapping, Series or callable, optional
        An order of preference for all steps, as in `fs_correlation`.
    target : column name or array-like of shape (n_rows,), optional
        An outcome. Columns that are more associated with it are preferred. Rows that lack it are
        left out.
    keep : column name, list or callable, default=()
        Columns that no step drops.
    ignore : column name, list or callable, default=()
        Columns that are neither examined nor selected.
    weights : column name or array-like of shape (n_rows,), optional
        A weight for each row, which also counts in shares and frequencies.
    verbose : bool, default=False
        Report the steps on stderr, with a progress bar for long ones.

    Returns
    -------
    FsResult
        Its `details` is a `ScreenDetails`, whose `steps` has the two filters' own results.

    Warns
    -----
    InformationLossWarning
        The drops make a linear model of the target more than a tenth worse.

    See Also
    --------
    ScreenSelector : The same filter as a step in a scikit-learn pipeline.

    Examples
    --------
    >>> from fsel import fs_screen
    >>> data = {"a": [1, 2, 3, 5], "same": [7, 7, 7, 7], "twice": [2, 4, 6, 10], "b": [1, 0, 0, 1]}
    >>> fs_screen(data).report()["step"].dropna().to_dict()
    {'same': 'constant', 'twice': 'correlation'}
    """
    call = describe_call(fs_screen, locals())
    roles = Roles(priority=priority, target=target, keep=keep, ignore=ignore, weights=weights)
    parameters = ScreenParameters(
        max_missing=max_missing,
        near_constant=near_constant,
        correlation=correlation,
        vif=vif,
        method=method,
        na_rm=na_rm,
        verbose=verbose,
    )
    with verbosity(parameters.verbose):
        inputs = read_inputs(data, roles, parameters.chosen_method, call, checks_text=False)
        return select_by_screen(inputs, parameters)


def select_by_screen(inputs: Inputs, parameters: ScreenParameters) -> FsResult[ScreenDetails]:
    """Run the steps, each on the columns that the ones before it left."""
    all_rows = require_plain_values("`fs_screen`", inputs.table)
    table = rows_with_target(all_rows)
    summary = Summary.of(table)
    names = table.labels.tolist()

    unfit: dict[int, Verdict] = {}
    for column, step, value, reason in _failures(table, all_rows, summary, parameters):
        if column not in inputs.keep:
            unfit.setdefault(column, Verdict(names[column], step, [], value, reason))
    refuse_misread_text("data", names, table.types, table.cures, may_hold_dates=unfit)
    drops = list(unfit.values())
    narrate_drops([drop.dropped for drop in drops])

    left = np.delete(table.columns, list(unfit))
    rest = replace(inputs, table=table).restricted_to(left)
    pruning = prune(rest, parameters, summary.missing[left])
    restored = set(map(label_key, pruning.restored))
    for result in pruning.steps.values():
        verdicts = result.details.explained(result)
        drops += [drop for drop in verdicts if label_key(drop.dropped) not in restored]

    dropped = label_positions([drop.dropped for drop in drops], names)
    may_predict = [drop.step != "identifier" for drop in drops]
    selected = ~np.isin(table.columns, dropped)
    cost = cost_of_drops(table, selected, np.isin(table.columns, dropped[may_predict]))
    warn_of_cost(cost)

    facts = {"two_valued": summary.n_values == 2, "missing": summary.missing}
    if pruning.associations is not None:
        facts["association"] = np.full(table.n_columns, np.nan)
        facts["association"][left] = pruning.associations
    reasons = pd.DataFrame(drops, columns=list(Verdict._fields))
    details = ScreenDetails(
        **shared_details(inputs, table, reasons, ScreenDetails.pair_value),
        **pruning.model,
        n_rows=table.n_rows,
        n_incomplete=all_rows.n_rows - table.n_rows,
        steps=pruning.steps,
        restored=pruning.restored,
        error_ratio=cost.error_ratio,
        add_back=cost.add_back,
        _facts=facts,
    )
    scores = summary.missing
    return build_result(fs_screen, inputs, parameters, details, method="screen", scores=scores)


def _failures(
    table: Table, all_rows: Table, summary: Summary, parameters: ScreenParameters
) -> Iterator[Failure]:
    """Yield each column that fails a check by itself, in the order of the checks."""
    if parameters.max_missing is not None:
        yield from mostly_missing(summary, parameters.max_missing)
    yield from constants(table, summary)
    if parameters.near_constant:
        yield from near_constants(table)
    yield from identifiers(table, summary, all_rows)
