"""`threshold_path`."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import number, refusal
from fsel._base.messages import listing, progress, verbosity
from fsel._filters.correlation.function import fs_correlation
from fsel._filters.correlation.parameters import CorrelationParameters, named_rule
from fsel._filters.correlation.selection import correlate, warn_of_noise, warn_of_ties
from fsel._filters.inputs import Roles, read_inputs
from fsel._filters.parameters import argument_defaults

_USUAL_THRESHOLDS = [percent / 100 for percent in range(50, 100, 5)]


def threshold_path(
    data: Any, thresholds: Iterable[float] | None = None, **options: Any
) -> pd.DataFrame:
    """Count what `fs_correlation` selects at several thresholds, from one set of correlations.

    Each row of the result equals what a separate call would give.

    Parameters
    ----------
    data : DataFrame, dict or array
        Any table that `fs_correlation` takes.
    thresholds : list of float, optional
        Numbers from 0 to 1; by default 0.5, 0.55, ..., 0.95.
    **options : dict
        Any other arguments of `fs_correlation`, but not `prune=False`.

    Returns
    -------
    DataFrame
        A row for each `threshold`, with `n_selected` and `weakest`. The latter is the lowest
        absolute correlation in the result's `groups`, or NaN if nothing is dropped.

    Warns
    -----
    FselWarning
        As `fs_correlation` does at the lowest threshold.

    Examples
    --------
    >>> from fsel import threshold_path
    >>> data = {"a": [1, 2, 3, 4], "b": [1, 2, 4, 8], "c": [2, 1, 4, 3]}
    >>> threshold_path(data, [0.9, 0.99]).round(2)
       threshold  n_selected  weakest
    0       0.90           2     0.96
    1       0.99           3      NaN
    """
    limits = _read_thresholds(_USUAL_THRESHOLDS if thresholds is None else thresholds)
    roles, parameters = _read_options(options, min(limits))

    rows = []
    left_tied = False
    noise_decides = False
    with verbosity(parameters.verbose):
        inputs = read_inputs(data, roles, parameters.chosen_method, call="", fewest_columns=2)
        selection = correlate(inputs, parameters, limits)
        for threshold in progress(limits, "Thresholds"):
            pruned = selection.prune(threshold)
            left_tied |= pruned.left_tied
            noise_decides |= pruned.noise_decides
            n_selected = selection.table.n_columns - len(pruned.drops.columns)
            weakest = np.fmin.reduce(np.abs(pruned.groups.correlations), initial=np.nan)
            rows.append((threshold, n_selected, weakest))
    if left_tied:
        warn_of_ties()
    if noise_decides:
        warn_of_noise()
    return pd.DataFrame(rows, columns=["threshold", "n_selected", "weakest"])


def _read_thresholds(thresholds: object) -> list[float]:
    rule = "one or more numbers from 0 to 1, in a list"
    if isinstance(thresholds, str) or not isinstance(thresholds, Iterable):
        raise TypeError(refusal("thresholds", rule, thresholds))
    limits = [number("thresholds", value, rule, lambda x: 0 <= x <= 1) for value in thresholds]
    if not limits:
        raise ValueError(refusal("thresholds", rule, thresholds))
    return limits


def _read_options(options: dict[str, Any], lowest: float) -> tuple[Roles, CorrelationParameters]:
    """Sort the keyword arguments into roles and parameters, and check them."""
    known = argument_defaults(fs_correlation).keys() - {"threshold"}
    unknown = sorted(options.keys() - known)
    if unknown:
        raise TypeError(
            f"`threshold_path` takes `thresholds` and the other arguments of `fs_correlation`; got "
            f"{listing(unknown)}."
        )
    role_names = {field.name for field in fields(Roles)}
    roles = Roles(**{name: value for name, value in options.items() if name in role_names})

    others: dict[str, Any] = {"method": "pearson", "output_format": "none"}
    others |= {name: value for name, value in options.items() if name not in role_names}
    others["rule"] = named_rule(options.get("rule"), roles)
    parameters = CorrelationParameters(threshold=lowest, **others)
    if not parameters.prune:
        raise ValueError("`threshold_path` counts what pruning leaves. Leave out `prune`.")
    return roles, parameters
