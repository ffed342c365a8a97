"""`threshold_path`."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import number, refusal
from fsel._base.messages import listing, progress, verbosity
from fsel._filters.correlation.diagnostics import warn_of_ties
from fsel._filters.correlation.options import Options
from fsel._filters.correlation.selection import correlate

_USUAL_THRESHOLDS = [percent / 100 for percent in range(50, 100, 5)]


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
    if unknown := sorted(options.keys() - {field.name for field in fields(Options)[1:]}):
        raise TypeError(
            f"`threshold_path` takes `thresholds` and the other arguments of `fs_correlation`; got "
            f"{listing(unknown)}."
        )
    checked = Options(min(limits), **{"output_format": "none"} | options).checked()  # type: ignore[arg-type]
    if not checked.prune:
        raise ValueError("`threshold_path` counts what pruning leaves. Leave out `prune`.")

    rows, left_tied = [], False
    with verbosity(checked.verbose):
        selection = correlate(data, checked, limits)
        for threshold in progress(limits, "Thresholds"):
            _, _, drops, groups, is_tied = selection.prune(threshold)
            left_tied |= is_tied
            weakest = np.fmin.reduce(np.abs(groups.correlations), initial=np.nan)
            rows.append((threshold, selection.table.n_columns - len(drops.columns), weakest))
    if left_tied:
        warn_of_ties()
    return pd.DataFrame(rows, columns=["threshold", "n_selected", "weakest"])


def _read_thresholds(thresholds: object) -> list[float]:
    rule = "one or more numbers from 0 to 1, in a list"
    if isinstance(thresholds, str) or not isinstance(thresholds, Iterable):
        raise TypeError(refusal("thresholds", rule, thresholds))
    if not (limits := [number("thresholds", x, rule, lambda x: 0 <= x <= 1) for x in thresholds]):
        raise ValueError(refusal("thresholds", rule, thresholds))
    return limits
