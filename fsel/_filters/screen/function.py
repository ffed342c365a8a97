"""`fs_screen`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.arguments import boolean, or_none, share
from fsel._base.labels import label_positions
from fsel._base.messages import counted, narrate_drops, verbosity
from fsel._base.numerics import Floats, Ints
from fsel._filters.correlation.function import select_by_correlation
from fsel._filters.correlation.parameters import CorrelationParameters, format_for_width
from fsel._filters.inputs import Inputs, Roles, read_inputs
from fsel._filters.outputs import build_result, shared_details
from fsel._filters.parameters import Parameters, chosen_method, describe_call
from fsel._filters.screen.checks import missing_shares, near_constants
from fsel._filters.screen.details import ScreenDetails
from fsel._filters.vif.function import (
    VIF_METHOD,
    VifParameters,
    rank_by_target,
    select_by_vif,
    vif_threshold,
)
from fsel._measures.function import PairFunction
from fsel._measures.method import Method, require_plain_values
from fsel._measures.methods import MethodName
from fsel._results.report import Verdict
from fsel._results.result import FsResult
from fsel._rules.preference import Preference
from fsel._tables.columns import Kind
from fsel._tables.rows import names_with_missing
from fsel._tables.statistics import count_values, is_identifier
from fsel._tables.table import Table


@dataclass(frozen=True, kw_only=True)
class ScreenParameters(Parameters):
    """As in `fs_screen`."""

    max_missing: Annotated[float | None, or_none(share)]
    near_constant: Annotated[bool, boolean]
    correlation: Annotated[float | None, or_none(share)]
    vif: Annotated[float | None, or_none(vif_threshold)]
    method: MethodName | PairFunction
    allows_wide: bool = False  # as in `VifParameters`

    def __post_init__(self) -> None:
        super().__post_init__()
        if not chosen_method(self.method).has_rows:
            raise ValueError("`fs_screen` needs rows. For a matrix, use `fs_correlation`.")

    @cached_property
    def chosen_method(self) -> Method:
        """The method that first uses the target and the weights."""
        return VIF_METHOD if self.correlation is None else chosen_method(self.method)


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
    """Choose a model's predictors from a raw table.

    The screen drops columns with many missing values, then constant columns, identifiers,
    correlated columns, and those with a high variance inflation factor (VIF). The result's
    `report()` justifies each drop, and its `model_matrix` is ready for a fit.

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
        The threshold of `fs_vif`, which uses the complete rows of the columns that are left. None
        turns the step off.
    method : str or callable, default="mixed"
        The method of the correlation step, as in `fs_correlation`.
    priority : list, mapping, Series or callable, optional
        An order of preference for all steps, as in `fs_correlation`.
    target : column name or array-like of shape (n_rows,), optional
        An outcome. Columns that are more associated with it are preferred.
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
        verbose=verbose,
    )
    with verbosity(parameters.verbose):
        inputs = read_inputs(data, roles, parameters.chosen_method, call)
        return select_by_screen(inputs, parameters)


class _Summary(NamedTuple):
    """What the checks of single columns go by."""

    missing: Floats  # the share of the rows
    n_values: Ints  # up to 3
    n_levels: Ints  # 0 unless the column is nominal

    @classmethod
    def of(cls, table: Table) -> "_Summary":
        missing = missing_shares(table)
        n_values = count_values(table, table.columns).n_values
        nominal = np.flatnonzero(table.of_kind(Kind.NOMINAL))
        n_levels = np.zeros(table.n_columns, int)
        n_levels[nominal] = [np.count_nonzero(sizes) for sizes in table.level_sizes(nominal)]
        return cls(missing, n_values, n_levels)


def select_by_screen(inputs: Inputs, parameters: ScreenParameters) -> FsResult[ScreenDetails]:
    """Run the steps, each on the columns that the ones before it left."""
    table = require_plain_values("`fs_screen`", inputs.table)
    summary = _Summary.of(table)
    names = table.labels.tolist()
    unfit: dict[int, Verdict] = {}
    for column, step, value, reason in _failed_checks(table, parameters, summary):
        if column not in inputs.keep:
            unfit.setdefault(column, Verdict(names[column], step, [], value, reason))
    drops = list(unfit.values())
    narrate_drops([drop.dropped for drop in drops])

    steps: dict[str, FsResult] = {}
    left = np.delete(table.columns, list(unfit))
    rest = inputs.restricted_to(left)
    if parameters.correlation is not None and len(left):
        if parameters.chosen_method is VIF_METHOD:  # one ranking then serves both steps
            rest = replace(rest, by_target=rank_by_target(rest.table))
        steps["correlation"] = _correlation_step(rest, parameters, summary.missing[left])
        survivors = label_positions(steps["correlation"].selected, rest.table.labels)
        left = left[survivors]
        rest = rest.restricted_to(survivors)
    if parameters.vif is not None and len(left):
        if summary.missing[left].any():
            design_size = np.maximum(summary.n_levels[left] - 1, 1).sum()
            _require_complete_rows(rest.table, design_size)
        vif_parameters = VifParameters(
            threshold=parameters.vif, allows_wide=parameters.allows_wide, verbose=parameters.verbose
        )
        steps["vif"] = select_by_vif(rest, vif_parameters)

    for result in steps.values():
        drops += result.details.explained(result)
    reasons = pd.DataFrame(drops, columns=list(Verdict._fields))
    details = ScreenDetails(
        **shared_details(inputs, table, reasons, ScreenDetails.pair_value),
        n_rows=table.n_rows,
        steps=steps,
        _facts={"two_valued": summary.n_values == 2, "missing": summary.missing},
    )
    scores = summary.missing
    return build_result(fs_screen, inputs, parameters, details, method="screen", scores=scores)


def _failed_checks(
    table: Table, parameters: ScreenParameters, summary: _Summary
) -> Iterator[tuple[int, str, float, str]]:
    """Yield each column that fails a step by itself, with the step, the value and the reason."""
    missing, n_values, n_levels = summary
    limit = 1 if parameters.max_missing is None else parameters.max_missing
    for column in np.flatnonzero(missing > limit).tolist():
        reason = f"It is missing in {missing[column]:.1%} of the rows, more than {100 * limit:g}%."
        yield column, "missing", missing[column], reason
    for column in np.flatnonzero(n_values < 2).tolist():
        yield column, "constant", np.nan, "It is constant." if n_values[column] else "It is empty."
    if parameters.near_constant:
        for column, ratio in near_constants(table):
            reason = f"Its commonest value is {ratio:,.1f} times as frequent as the next."
            yield column, "constant", ratio, reason
    for column in np.flatnonzero(is_identifier(n_levels, table.n_rows)).tolist():
        reason = f"It identifies rows, with {n_levels[column]:,} levels in {table.n_rows:,}."
        yield column, "identifier", float(n_levels[column]), reason


def _correlation_step(inputs: Inputs, parameters: ScreenParameters, missing: Floats) -> FsResult:
    """Prune by the user's preference; without one, prefer columns with fewer missing values."""
    assert parameters.correlation is not None
    has_target = inputs.table.target is not None
    if inputs.priority is None and not has_target:
        inputs = replace(inputs, priority=Preference(-missing, np.empty(0, np.intp)))
    own_parameters = CorrelationParameters(
        threshold=parameters.correlation,
        method=parameters.method,
        rule="target" if has_target else "priority",
        na_rm="pairwise" if missing.any() else False,
        output_format=format_for_width(inputs.table.n_columns),
        verbose=parameters.verbose,
    )
    return select_by_correlation(inputs, own_parameters)


def _require_complete_rows(table: Table, design_size: int) -> None:
    """Refuse a design that missing values make wide: its shape would then decide the drops."""
    n_complete = table.complete_rows(table.columns).n_rows
    is_wide = n_complete <= design_size
    is_due_to_missing = design_size < table.n_rows or 2 * n_complete < table.n_rows
    if is_wide and is_due_to_missing:
        raise ValueError(
            f"The VIF step has only {n_complete:,} complete rows of {table.n_rows:,}, for a design "
            f"of {counted(design_size, 'column')}; values are missing mostly in "
            f"{names_with_missing(table)}. Impute them, lower `max_missing`, list those columns "
            "in `ignore`, or pass vif=None."
        )
