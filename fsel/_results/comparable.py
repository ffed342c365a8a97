"""The numbers of two results, side by side."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.labels import key, places
from fsel._base.memory import as_slice, cached_runs
from fsel._base.types import Floats, Ints

Place = tuple[Hashable, ...]


class Difference(NamedTuple):
    largest: float  # −1 if there was nothing to compare
    largest_at: Place
    lone_gaps: list[Place]  # the first places where just one of the two is undefined


@dataclass(frozen=True)
class Findings:
    differing_values: set[str]  # the names of the parts
    lone_gaps: list[Place]
    lone_strengths: Floats  # of the pairs that only one result has
    parting: tuple[int, Hashable, Hashable] | None  # the first drop that differs, from 1
    tolerance: float


def _difference(ours: Floats, theirs: Floats, place: Callable[[int], Place]) -> Difference:
    ours, theirs = ours.reshape(-1), theirs.reshape(-1)
    gaps: list[int] = []
    largest, at = -1.0, 0
    for run in cached_runs(len(ours), 1):
        distances = np.abs(ours[run] - theirs[run])
        if np.isnan(distances[worst := int(distances.argmax())]):
            if len(gaps) < 1000:
                gaps += (
                    np.flatnonzero(np.isnan(ours[run]) != np.isnan(theirs[run])) + run.start
                ).tolist()
            worst = int(np.fmax(distances, 0, out=distances).argmax())
        if distances[worst] > largest:
            largest, at = float(distances[worst]), run.start + worst
    return Difference(largest, place(at) if len(ours) else (), list(map(place, gaps[:1000])))


def _shared(ours: pd.Index, theirs: pd.Index) -> tuple[list[Hashable], Ints, Ints]:
    there = places(ours.tolist(), theirs.tolist())
    return ours[there >= 0].tolist(), np.flatnonzero(there >= 0), there[there >= 0]


def compare_columns(ours: "pd.Series[Any]", theirs: "pd.Series[Any]") -> Difference:
    labels, here, there = _shared(ours.index, theirs.index)
    return _difference(ours.to_numpy()[here], theirs.to_numpy()[there], lambda k: (labels[k],))


def compare_matrices(ours: pd.DataFrame, theirs: pd.DataFrame) -> Difference:
    """The diagonal does not count."""

    def cells(matrix: pd.DataFrame, chosen: Ints) -> Floats:
        values = np.array(matrix.to_numpy()[as_slice(chosen)][:, as_slice(chosen)], order="C")
        np.fill_diagonal(values, 0)
        return values

    def place(cell: int) -> Place:
        return tuple(labels[column] for column in sorted(divmod(cell, len(labels))))

    labels, here, there = _shared(ours.columns, theirs.columns)
    found = _difference(cells(ours, here), cells(theirs, there), place)
    return found._replace(lone_gaps=list(dict.fromkeys(found.lone_gaps)))


def compare_pairs(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[bool, Difference, Floats]:
    """Whether they list the same pairs in one order, the values of those in both, and the rest."""
    our_values, their_values = (np.asarray(pairs.iloc[:, -1], float) for pairs in (ours, theirs))
    names = [name for name in ours.columns[:-1] if name in theirs]
    here = there = np.arange(len(ours))
    same = all(ours[name].equals(theirs[name]) for name in names)
    if not same:
        our_keys, their_keys = _keys(ours[names], theirs[names])
        same, there = (
            np.array_equal(our_keys, their_keys),
            pd.Index(their_keys).get_indexer(our_keys),
        )
        here, there = here[there >= 0], there[there >= 0]

    def place(row: int) -> Place:
        return tuple(ours[name].iloc[here[row] : here[row] + 1].tolist()[0] for name in names)

    lone = np.concatenate([np.delete(our_values, here), np.delete(their_values, there)])
    return same, _difference(our_values[here], their_values[there], place), np.abs(lone)


def _keys(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[Any]:
    """A number for each row of either table, the same for the same labels."""
    keys = [np.zeros(len(table), np.int64) for table in (ours, theirs)]
    for name in ours:
        numbers: dict[Hashable, int] = {}
        coded = []
        for table in (ours, theirs):
            codes, labels = pd.factorize(table[name])
            known = [numbers.setdefault(key(label), len(numbers)) for label in labels.tolist()]
            coded.append(np.array(known, np.int64)[codes])
        keys = [row * len(numbers) + codes for row, codes in zip(keys, coded, strict=True)]
    return keys
