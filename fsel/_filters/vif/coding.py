"""`model_matrix`: turn the selected columns of any table into numbers, as the fit did."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.messages import UnseenLevelWarning, listing, show, warn
from fsel._base.numerics import Floats, Ints
from fsel._filters.vif.design import Design
from fsel._filters.vif.relations import AliasedLevel
from fsel._results.saving import encode
from fsel._tables.columns import Kind, Storage, as_series, read_column, seconds_since
from fsel._tables.containers import Container


class Coding(NamedTuple):
    """How the fit turned one column into numbers. Saved files hold the fields in this order.

    Attributes
    ----------
    levels : list or None
        The levels that the fit knew. None for numbers and times.
    level_values : list of float or None
        For an ordered or binary column, the number that stands for each of `levels`.
    indicators : list of int or None
        For a nominal column, the positions in `levels` of those that get an indicator.
    origin : int or time
        The time, or the huge whole number, from which values are counted. Otherwise 0.
    """

    levels: list[Any] | None = None
    level_values: list[float] | None = None
    indicators: list[int] | None = None
    origin: Any = 0

    @classmethod
    def of(cls, design: Design, term: int, aliased: list[AliasedLevel]) -> "Coding":
        """Return the coding of a selected term, given the aliased levels of all terms."""
        type_ = design.table.types[term]
        if type_.levels is None:
            return cls(origin=type_.origin if type_.start is None else type_.start)

        if type_.storage is Storage.ORDERED:
            codes = np.arange(len(type_.levels))  # even an unused level has a position on the scale
        else:
            codes = design.terms.seen[term]
        levels = [storable(level) for level in type_.levels[codes].tolist()]

        if type_.kind is Kind.NOMINAL:
            reference = design.terms.levels[term][-1]
            aliased_codes = [level.code for level in aliased if level.term == term]
            has_indicator = ~np.isin(codes, [*aliased_codes, reference])
            return cls(levels, indicators=np.flatnonzero(has_indicator).tolist())

        # If zero weights leave a column only two of its levels, the fit reads it as the indicator
        # of one of them. Their codes need not be 0 and 1.
        values = codes if type_.indicated is None else codes == type_.indicated
        return cls(levels, level_values=values.astype(float).tolist())

    def numbers(self, label: Any, series: "pd.Series[Any]") -> Floats:
        """Return a column of numbers or times as floats, counted from the fit's origin."""
        values, type_ = read_column(series)
        was_numeric = isinstance(self.origin, int)
        if was_numeric and type_.is_numeric:
            return np.asarray(values + float(type_.origin - self.origin), float)
        if not was_numeric and type_.start is not None:
            return np.asarray(values + seconds_since([type_.start], self.origin))
        if series.isna().all():  # such a column may have any type
            return np.full(len(series), np.nan)
        held = "numbers" if was_numeric else "dates or times"
        raise TypeError(f"{show(label)} held {held} in the fit; got {type_}. Convert it first.")


def storable(level: Any) -> Any:
    """Return the level, or its text if a saved file cannot hold it."""
    try:
        encode(level)
    except TypeError:
        return str(level)
    return level


def model_matrix(
    labels: list[Any], codings: list[Coding], container: Container, columns: Ints
) -> pd.DataFrame:
    """Return the model matrix of a table, without an intercept.

    `labels` and `codings` describe the selected columns, and `columns` has their positions in
    `container`. A missing value gives NaN. So does a level that the fit did not see, with a
    warning.
    """
    names = []
    blocks = [np.empty((0, container.n_rows))]  # each of shape (n_design_columns, n_rows)
    unseen = []
    for label, coding, series in zip(labels, codings, container.columns(columns), strict=True):
        if coding.levels is None:
            names.append(label)
            blocks.append(coding.numbers(label, series)[None])
            continue

        positions, new_levels = _match_levels(series, coding.levels)
        unseen += [f"{show(level)} in {show(label)}" for level in new_levels]
        if coding.indicators is None:
            assert coding.level_values is not None
            values = np.append(coding.level_values, np.nan)  # position -1 reads the NaN
            names.append(label)
            blocks.append(values[positions][None])
        else:
            indicated = np.array(coding.indicators)[:, None]
            names += [f"{label}[{coding.levels[position]}]" for position in coding.indicators]
            blocks.append(np.where(positions < 0, np.nan, positions == indicated))

    if unseen:
        warn(
            f"The fit did not see the levels {listing(unseen, str)}, so their rows have NaN. "
            "Merge them with levels that it saw, or leave those rows out.",
            UnseenLevelWarning,
        )
    header = pd.Index(names, tupleize_cols=False)
    return pd.DataFrame(np.vstack(blocks).T, index=container.index, columns=header, copy=False)


def _match_levels(series: "pd.Series[Any]", levels: list[Any]) -> tuple[Ints, pd.Index]:
    """Return each row's position in `levels`, and the distinct values that are not among them.

    The position is -1 for such a value, and for a missing value.
    """
    codes, distinct = pd.factorize(as_series(series))
    positions = label_positions([storable(value) for value in distinct.tolist()], levels)
    by_row = np.append(positions, -1)[codes]  # a missing value has the code -1
    return by_row, distinct[positions < 0]
