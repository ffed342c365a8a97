"""The numbers of two results, side by side."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsel._base.types import Floats
from fsel._results.result import FsResult, square_matrix


@dataclass(frozen=True)
class Numbers:
    """One part of both results, cell beside cell."""

    ours: Floats
    theirs: Floats
    place: Any  # from an index into the arrays to the labels there

    def distances(self) -> Floats:
        return np.fmax(np.abs(self.ours - self.theirs), 0)

    @cached_property
    def lone_gaps(self) -> list[tuple[Hashable, ...]]:
        """Where just one of the two is undefined."""
        cells = np.argwhere(np.isnan(self.ours) != np.isnan(self.theirs))
        return [self.place(*cell) for cell in cells[cells[:, 0] <= cells[:, -1]][:1000]]


def pair_values(result: FsResult) -> dict[tuple[Hashable, ...], float]:
    *names, values = (column.tolist() for _, column in result.pairs.items())
    return dict(zip(zip(*names, strict=True), values, strict=True))


def shared_numbers(
    ours: FsResult, theirs: FsResult, our_pairs: dict[Any, float], their_pairs: dict[Any, float]
) -> dict[str, Numbers]:
    their_places = {label: place for place, label in enumerate(theirs.scores.index.tolist())}
    shared = {k: v for v, k in enumerate(ours.scores.index.tolist()) if k in their_places}
    labels = list(shared)
    here = np.array(list(shared.values()), np.intp)
    there = np.array([their_places[label] for label in labels], np.intp)
    numbers = {}
    our_matrix, their_matrix = square_matrix(ours), square_matrix(theirs)
    if our_matrix is not None and their_matrix is not None:
        our_cells, their_cells = our_matrix[np.ix_(here, here)], their_matrix[np.ix_(there, there)]
        for cells in (our_cells, their_cells):
            np.fill_diagonal(cells, 0)
        numbers["matrix"] = Numbers(our_cells, their_cells, lambda i, j: (labels[i], labels[j]))
    pairs = [pair for pair in our_pairs if pair in their_pairs]
    our_values, their_values = (
        np.array([side[pair] for pair in pairs], float) for side in (our_pairs, their_pairs)
    )
    numbers["pairs"] = Numbers(our_values, their_values, pairs.__getitem__)
    our_scores, their_scores = np.asarray(ours.scores)[here], np.asarray(theirs.scores)[there]
    numbers["scores"] = Numbers(our_scores, their_scores, lambda i: (labels[i],))
    return numbers
