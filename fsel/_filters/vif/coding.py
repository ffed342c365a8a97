"""How a fit turns each selected column into named columns of numbers."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from fsel._base.labels import label_list
from fsel._base.numerics import Ints
from fsel._filters.vif.design import Terms
from fsel._filters.vif.relations import AliasedLevel
from fsel._results.saving import decode, decode_list, encode
from fsel._tables.columns import ColumnType, Kind, Storage, kind_of_time
from fsel._tables.statistics import profile
from fsel._tables.table import Table

SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}

# XGBoost refuses the first three characters in a name, and LightGBM the others too.
_SAFE_CHARACTERS = str.maketrans(
    {"<": "lt", "[": "(", "]": ")", "{": "(", "}": ")", '"': "", ",": "_", ":": "_"}
)


@dataclass(frozen=True)
class Coding:
    """How the fit turned one column into numbers.

    Attributes
    ----------
    names : list
        The names of its columns in the model matrix.
    levels : list or None
        The levels that the fit knew. None for numbers and times.
    level_values : list of float or None
        For an ordered or binary column, the number that stands for each of `levels`.
    indicators : list of int or None
        For a nominal column, the positions in `levels` of those that get an indicator.
    origin : int or time
        The time, or the huge whole number, from which values are counted. Otherwise 0.
    unit : str or None
        For times, a key of `SECONDS_IN`.
    may_be_utc : bool
        Whether an origin without a time zone may have lost one. fsel 0.3 read the zoned times of a
        polars table as plain UTC.
    """

    names: list[Any]
    levels: list[Any] | None = None
    level_values: list[float] | None = None
    indicators: list[int] | None = None
    origin: Any = 0
    unit: str | None = None
    may_be_utc: bool = False

    def to_saved(self) -> dict[str, Any]:
        """Return the coding in the form that a saved file holds."""
        return {name: encode(value) for name, value in vars(self).items()}

    @classmethod
    def from_saved(cls, saved: dict[str, Any], n_aliased: int) -> "Coding":
        """Return a saved coding, of a column with so many aliased levels. Refuse a damaged one."""

        def list_or_none(name: str, *kinds: type) -> list[Any] | None:
            return None if saved[name] is None else decode_list(saved[name], *kinds)

        coding = cls(
            names=decode_list(saved["names"], Hashable),
            levels=list_or_none("levels", Hashable),
            level_values=list_or_none("level_values", int, float),
            indicators=list_or_none("indicators", int),
            origin=decode(saved["origin"]),
            unit=saved["unit"],
            may_be_utc=bool(saved["may_be_utc"]),
        )
        if not coding._is_consistent(n_aliased):
            raise ValueError("the coding of a column contradicts itself")
        return coding

    def _is_consistent(self, n_aliased: int) -> bool:
        """Return whether the fields fit together, as those of any fit do."""
        n_columns = 1 if self.indicators is None else len(self.indicators)
        if len(self.names) != n_columns:
            return False

        if self.levels is None:
            is_number = isinstance(self.origin, int) and self.unit is None
            is_time = kind_of_time(self.origin) is not None and self.unit in SECONDS_IN
            has_codes = self.level_values is not None or self.indicators is not None
            return (is_number or is_time) and not has_codes

        n_levels = len(self.levels)
        if self.indicators is None:
            values = self.level_values
            return (
                values is not None and len(values) == n_levels and bool(np.isfinite(values).all())
            )
        distinct_positions = set(self.indicators) & set(range(n_levels))
        are_all_there = len(distinct_positions) == n_columns == n_levels - 1 - n_aliased
        return are_all_there and self.level_values is None


def codings_of(
    table: Table, terms: Terms, selected: Ints, aliased: list[AliasedLevel], others: Collection[Any]
) -> list[Coding]:
    """Return the coding of each selected term. New names avoid those of the `others`."""
    labels = label_list(table.labels, selected)
    summary = profile(table)
    aliased_codes: dict[int, list[int]] = {}
    for level in aliased:
        aliased_codes.setdefault(level.term, []).append(level.code)

    codings = []
    for term, label in zip(selected.tolist(), labels, strict=True):
        type_ = table.types[term]
        if type_.levels is not None:
            codings.append(_of_levels(label, type_, terms, term, aliased_codes.get(term, [])))
        elif type_.start is not None:
            unit = _largest_unit(summary.high[term] - summary.low[term])
            codings.append(Coding([f"{label}_{unit}"], origin=type_.start, unit=unit))
        else:
            codings.append(Coding([label], origin=type_.origin))
    return _with_distinct_names(codings, labels, others)


def _largest_unit(seconds: float) -> str:
    """Return the largest unit that a range reaches. In seconds, dates would dwarf other columns."""
    reached = (unit for unit, length in SECONDS_IN.items() if seconds >= length)
    return next(reached, "seconds")


def _of_levels(
    label: Any, type_: ColumnType, terms: Terms, term: int, aliased_codes: list[int]
) -> Coding:
    """Return the coding of a categorical column."""
    if type_.storage is Storage.ORDERED:  # even an unused level has its position on the scale
        levels = [storable(level) for level in type_.levels.tolist()]
        return Coding([label], levels, level_values=[float(code) for code in range(len(levels))])

    codes = terms.seen[term]
    levels = [storable(level) for level in type_.levels[codes].tolist()]
    names = [f"{label}_{str(level).translate(_SAFE_CHARACTERS)}" for level in levels]
    if not levels:
        return Coding([label], levels, level_values=[])
    if len(levels) <= 2 and not aliased_codes:
        is_last = codes == codes[-1]
        return Coding(names[-1:], levels, level_values=is_last.astype(float).tolist())

    assert type_.kind is Kind.NOMINAL
    reference = terms.levels[term][-1]
    indicators = np.flatnonzero(~np.isin(codes, [*aliased_codes, reference])).tolist()
    return Coding([names[position] for position in indicators], levels, indicators=indicators)


def _with_distinct_names(
    codings: list[Coding], labels: list[Any], others: Collection[Any]
) -> list[Coding]:
    """Give a suffix to each new name that is taken. A column that keeps its name comes first."""
    keeps_name = [
        len(coding.names) == 1 and coding.names[0] is label
        for coding, label in zip(codings, labels, strict=True)
    ]
    if all(keeps_name):
        return codings

    taken = {label for label in (*labels, *others) if isinstance(label, str)}

    def unused(name: str) -> str:
        variants = (name if number == 1 else f"{name}_{number}" for number in count(1))
        found = next(variant for variant in variants if variant not in taken)
        taken.add(found)
        return found

    # scikit-learn refuses names that are partly text, so all of them become text.
    renamed = []
    for coding, is_kept in zip(codings, keeps_name, strict=True):
        is_reserved = is_kept and isinstance(coding.names[0], str)
        names = coding.names if is_reserved else [unused(str(name)) for name in coding.names]
        renamed.append(replace(coding, names=names))
    return renamed


def storable(level: Any) -> Any:
    """Return the level, or its text if a saved file cannot hold it."""
    try:
        encode(level)
    except TypeError:
        return str(level)
    return level
