"""The steps of `fs_screen` that compare columns: correlation, VIF, and the restoration."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fsel._base.labels import label_list
from fsel._base.messages import counted
from fsel._base.numerics import Floats
from fsel._filters.correlation.function import correlation_result
from fsel._filters.correlation.parameters import CorrelationParameters, format_for_width
from fsel._filters.correlation.selection import Selection, correlate
from fsel._filters.inputs import Inputs
from fsel._filters.screen.parameters import ScreenParameters
from fsel._filters.screen.restoration import Model, Restoration
from fsel._filters.vif.design import Terms
from fsel._filters.vif.function import VIF_METHOD, rank_by_target, search_by_vif, vif_result
from fsel._filters.vif.model import ModelFields, model_of, model_without_vifs
from fsel._pairs.pairs import Pairs
from fsel._results.result import FsResult
from fsel._rules.preference import Preference
from fsel._tables.rows import names_with_missing
from fsel._tables.table import Table


class Pruning(NamedTuple):
    """What these steps give."""

    steps: dict[str, FsResult]
    restored: list[Any]
    model: ModelFields
    associations: Floats | None  # with the target


def prune(inputs: Inputs, parameters: ScreenParameters, missing: Floats) -> Pruning:
    """Run the steps that are turned on. `missing` has each column's share of missing values."""
    table = inputs.table
    selected = np.ones(table.n_columns, bool)
    if not table.n_columns:
        return Pruning({}, [], model_without_vifs(inputs, selected), None)
    if parameters.chosen_method is VIF_METHOD:  # one ranking then serves all steps
        inputs = replace(inputs, by_target=rank_by_target(table))
    preference = _preference(inputs, missing)

    steps: dict[str, FsResult] = {}
    conflicts = Pairs(table.columns[:0], table.columns[:0], np.empty(0))
    if parameters.correlation is not None:
        selection = _correlate(inputs, parameters, preference, has_missing=bool(missing.any()))
        pruned = selection.prune(parameters.correlation)
        steps["correlation"] = correlation_result(selection, pruned)
        selected = pruned.drops.survivors(table.n_columns)
        conflicts = selection.conflicts(pruned)
        preference = selection.preference
        del selection, pruned  # they may hold a copy of the table

    model = None
    vif_parameters = parameters.of_vif_step
    may_return = ~selected
    if vif_parameters is not None:
        columns = np.flatnonzero(selected)
        rest = inputs.restricted_to(columns)
        if vif_parameters.na_rm == "complete" and missing[columns].any():
            _require_complete_rows(rest.table)
        outcome = search_by_vif(rest, vif_parameters)
        steps["vif"] = vif_result(rest, vif_parameters, outcome)
        model = Model(outcome.search, columns)
        selected[columns] = outcome.search.retained
        if not outcome.search.has_preference:  # with one, the search has tried its own drops again
            may_return = ~selected

    order = preference.order()
    restoration = Restoration(inputs, selected, conflicts, model, vif_parameters)
    restoration.run(order[may_return[order]])
    restored = label_list(table.labels, np.array(restoration.restored, np.intp))
    if restoration.model is None:
        fields = model_without_vifs(inputs, restoration.selected)
    elif restored:
        fields = model_of(inputs, restoration.model.search)
    else:
        fields = steps["vif"].details.model_fields()
    return Pruning(steps, restored, fields, None if table.target is None else preference.scores)


def _preference(inputs: Inputs, missing: Floats) -> Preference:
    """Return the user's preference, or else one for columns with fewer missing values."""
    if inputs.by_target is not None:
        return inputs.by_target
    if inputs.priority is not None:
        return inputs.priority
    return Preference(-missing, np.empty(0, np.intp))


def _correlate(
    inputs: Inputs, parameters: ScreenParameters, preference: Preference, has_missing: bool
) -> Selection:
    """Return the correlations, ready to be pruned by the target or by `preference`."""
    assert parameters.correlation is not None
    has_target = inputs.table.target is not None
    own_parameters = CorrelationParameters(
        threshold=parameters.correlation,
        method=parameters.method,
        rule="target" if has_target else "priority",
        na_rm="pairwise" if has_missing else False,
        output_format=format_for_width(inputs.table.n_columns),
        verbose=parameters.verbose,
        warns_of_unjudged_pairs=parameters.vif is None,
    )
    if not has_target:
        inputs = replace(inputs, priority=preference)
    return correlate(inputs, own_parameters, [parameters.correlation])


def _require_complete_rows(table: Table) -> None:
    """Refuse a design that missing values make wide: its shape would then decide the drops."""
    design_size = Terms.of(table, np.ones(table.n_columns, bool)).sizes.sum()
    n_complete = table.complete_rows(table.columns).n_rows
    is_wide = n_complete <= design_size
    is_due_to_missing = design_size < table.n_rows or 2 * n_complete < table.n_rows
    if is_wide and is_due_to_missing:
        raise ValueError(
            f"The VIF step has only {n_complete:,} complete rows of {table.n_rows:,}, for a design "
            f"of {counted(design_size, 'column')}; values are missing mostly in "
            f'{names_with_missing(table)}. Pass na_rm="em" to use all the rows, lower '
            "`max_missing`, list those columns in `ignore`, or pass vif=None."
        )
