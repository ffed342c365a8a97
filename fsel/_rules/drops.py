"""What a rule returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsel._base.types import Ints, Mask
from fsel._pairs.pairs import Pairs, first_of_each


class Drops(NamedTuple):
    columns: Ints  # in drop order
    causes: Pairs  # for each, the flagged pair that it went for

    @classmethod
    def of(
        cls, columns: Sequence[int] | Ints, pairs: Pairs, causes: Sequence[int] | Ints
    ) -> "Drops":
        return cls(np.array(columns, np.intp), pairs[np.array(causes, np.intp)])

    @classmethod
    def none(cls, pairs: Pairs) -> "Drops":
        return cls(np.empty(0, np.intp), pairs[:0])

    @classmethod
    def first_of_each(cls, causes: Pairs, columns: Ints) -> "Drops":
        """From a list in which a column may be marked many times."""
        firsts = first_of_each(columns, int(columns.max(initial=0)) + 1)
        return cls(columns[firsts].astype(np.intp), causes[firsts])

    @property
    def partners(self) -> Ints:
        return self.causes.first + self.causes.second - self.columns

    def survivors(self, n_columns: int) -> Mask:
        retained = np.ones(n_columns, bool)
        retained[self.columns] = False
        return retained

    def then(self, later: "Drops") -> "Drops":
        columns = np.concatenate([self.columns, later.columns])
        return Drops(columns, Pairs.joined([self.causes, later.causes]))

    def sorted_by(self, places: Ints) -> "Drops":
        """In the order of the dropped columns' places."""
        order = np.argsort(places[self.columns])
        return Drops(self.columns[order], self.causes[order])
