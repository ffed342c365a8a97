"""`model_matrix`: turn the selected columns of any table into numbers, as the fit did."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.memory import chunks
from fsel._base.messages import UnseenLevelWarning, listing, show, warn
from fsel._base.numerics import Floats, Ints
from fsel._filters.vif.coding import SECONDS_IN, Coding, storable
from fsel._tables.columns import NAIVE_TIMES, as_series, kind_of_time, read_column, seconds_since
from fsel._tables.containers import Container

_ROWS_AT_ONCE = 2**14  # matching text takes several times the memory of its column of numbers


def model_matrix(codings: list[Coding], container: Container, columns: Ints) -> pd.DataFrame:
    """Return the model matrix of a table, with its names and without an intercept."""
    names = [name for coding in codings for name in coding.names]
    header = pd.Index(names, tupleize_cols=False)
    values = coded_values(codings, container, columns)
    return pd.DataFrame(values, index=container.index, columns=header, copy=False)


def coded_values(codings: list[Coding], container: Container, columns: Ints) -> Floats:
    """Return the values of the model matrix, as [row, design column].

    `columns` has the position in `container` of the column for each coding. A missing value gives
    NaN. So does a level that the fit did not see, with a warning.
    """
    width = sum(len(coding.names) for coding in codings)
    matrix = np.empty((width, container.n_rows))
    labels = container.labels[columns].tolist()

    start = 0
    unseen: dict[str, None] = {}  # an ordered set
    for label, coding, series in zip(labels, codings, container.columns(columns), strict=True):
        block = matrix[start : start + len(coding.names)]
        start += len(block)
        if coding.levels is None:
            _write_numbers(block[0], label, coding, series)
            continue
        for rows in chunks(container.n_rows, _ROWS_AT_ONCE):
            positions, new_levels = _match_levels(series.iloc[rows], coding.levels)
            unseen.update(dict.fromkeys(f"{show(level)} in {show(label)}" for level in new_levels))
            _write_levels(block[:, rows], coding, positions)

    if unseen:
        warn(
            f"The fit did not see the levels {listing(unseen, str)}, so their rows have NaN. "
            "Impute them, merge them with levels that it saw, or leave those rows out.",
            UnseenLevelWarning,
        )
    return matrix.T


def _write_numbers(out: Floats, label: Any, coding: Coding, series: "pd.Series[Any]") -> None:
    """Write a column of numbers or times into `out`, counted from the fit's origin."""
    values, type_ = read_column(series)
    held = "numbers" if coding.unit is None else kind_of_time(coding.origin)
    holds = "numbers" if type_.is_numeric else kind_of_time(type_.start)
    if coding.may_be_utc and str(getattr(type_.start, "tzinfo", None)) == "UTC":
        holds = NAIVE_TIMES

    if holds != held:
        if not series.isna().all():  # such a column may have any type
            found = type_ if holds is None else holds
            raise TypeError(f"{show(label)} held {held} in the fit; got {found}. Convert it first.")
        out[:] = np.nan
    elif coding.unit is None:
        out[:] = values
        out += float(type_.origin - coding.origin)
    else:
        out[:] = values
        out += seconds_since([type_.start], coding.origin)
        out /= SECONDS_IN[coding.unit]


def _write_levels(out: Floats, coding: Coding, positions: Ints) -> None:
    """Write a categorical column into `out`, given each row's position among the levels, or −1."""
    if coding.indicators is None:
        assert coding.level_values is not None
        out[0] = np.append(coding.level_values, np.nan)[positions]  # position -1 reads the NaN
        return
    is_unknown = positions < 0
    for indicator, position in zip(out, coding.indicators, strict=True):
        indicator[:] = positions == position
        indicator[is_unknown] = np.nan


def _match_levels(series: "pd.Series[Any]", levels: list[Any]) -> tuple[Ints, pd.Index]:
    """Return each row's position in `levels`, and the distinct values that are not among them.

    The position is -1 for such a value, and for a missing value.
    """
    codes, distinct = pd.factorize(as_series(series))
    positions = label_positions([storable(value) for value in distinct.tolist()], levels)
    by_row = np.append(positions, -1)[codes]  # a missing value has the code -1
    return by_row, distinct[positions < 0]
