"""`model_matrix`: how the fit turned each selected column into numbers, to be done again."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.messages import UnseenLevelWarning, listing, show, warn
from fsel._base.numerics import Floats, Ints
from fsel._filters.vif.design import Design
from fsel._results.saving import encode
from fsel._tables.columns import Kind, Storage, as_series, read_column, seconds_since
from fsel._tables.containers import Container


class Coding(NamedTuple):
    levels: list[Any] | None  # those that the fit knew
    positions: list[float] | None  # of each of them, if they are ordered
    indicators: list[int] | None  # if not, the places of those that get a column
    origin: Any  # the time or the huge whole number from which values are counted

    @classmethod
    def of(cls, design: Design, term: int, aliased: list[tuple[int, int, str]]) -> "Coding":
        type_ = design.table.types[term]
        if type_.levels is None:
            return cls(None, None, None, type_.origin if type_.start is None else type_.start)
        is_scale = type_.storage is Storage.ORDERED
        codes = np.arange(len(type_.levels)) if is_scale else design.terms.seen[term]
        levels = list(map(storable, type_.levels[codes].tolist()))
        if type_.kind is Kind.NOMINAL:
            left_out = [code for label, code, _ in aliased if label == term]
            left_out.append(design.terms.levels[term][-1])
            return cls(levels, None, np.flatnonzero(~np.isin(codes, left_out)).tolist(), 0)
        positions = codes if type_.indicated is None else codes == type_.indicated
        return cls(levels, positions.astype(float).tolist(), None, 0)

    def numbers(self, label: Any, series: "pd.Series[Any]") -> Floats:
        values, type_ = read_column(series)
        if isinstance(self.origin, int) and type_.is_numeric:
            return np.asarray(values + float(type_.origin - self.origin), float)
        if type_.start is not None and not isinstance(self.origin, int):
            return np.asarray(values + seconds_since([type_.start], self.origin))
        if series.isna().all():
            return np.full(len(series), np.nan)
        was = "numbers" if isinstance(self.origin, int) else "dates or times"
        raise TypeError(f"{show(label)} held {was} in the fit; got {type_}. Convert it first.")


def storable(level: Any) -> Any:
    """A level that a saved file cannot hold is known by its text."""
    try:
        encode(level)
    except TypeError:
        return str(level)
    return level


def model_matrix(
    labels: list[Any], codings: list[Coding], container: Container, columns: Ints
) -> pd.DataFrame:
    names, blocks, unseen = [], [np.empty((0, container.n_rows))], []
    for label, coding, series in zip(labels, codings, container.columns(columns), strict=True):
        if coding.levels is None:
            names.append(label)
            blocks.append(coding.numbers(label, series)[None])
            continue
        codes, distinct = pd.factorize(as_series(series))
        known = label_positions(map(storable, distinct.tolist()), coding.levels)
        unseen += [f"{show(level)} in {show(label)}" for level in distinct[known < 0]]
        found = np.append(known, -1)[codes]
        if coding.indicators is None:
            names.append(label)
            blocks.append(np.append(coding.positions or [], np.nan)[found][None])
        else:
            names += [f"{label}[{coding.levels[place]}]" for place in coding.indicators]
            blocks.append(np.where(found < 0, np.nan, found == np.c_[coding.indicators]))
    if unseen:
        warn(
            f"The fit did not see the levels {listing(unseen, str)}, so their rows have NaN. "
            "Merge them with levels that it saw, or leave those rows out.",
            UnseenLevelWarning,
        )
    header = pd.Index(names, tupleize_cols=False)
    return pd.DataFrame(np.vstack(blocks).T, container.index, header, copy=False)
