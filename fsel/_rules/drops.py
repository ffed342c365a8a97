"""What a rule returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsel._base.types import Ints
from fsel._pairs.contested import Pairs


class Drops(NamedTuple):
    columns: Ints  # in drop order
    causes: Pairs  # for each, the flagged pair that it went for

    @classmethod
    def of(
        cls, columns: Sequence[int] | Ints, pairs: Pairs, causes: Sequence[int] | Ints
    ) -> "Drops":
        return cls(np.array(columns, np.intp), pairs[np.array(causes, np.intp)])

    @classmethod
    def first_of_each(cls, columns: Ints, causes: Pairs) -> "Drops":
        """From a list in which a column may be marked many times."""
        first = ~pd.Index(columns).duplicated()
        return cls(columns[first].astype(np.intp), causes[first])

    @property
    def partners(self) -> Ints:
        return self.causes.first + self.causes.second - self.columns

    def then(self, later: "Drops") -> "Drops":
        columns = np.concatenate([self.columns, later.columns])
        return Drops(columns, Pairs.joined([self.causes, later.causes]))

    def sorted_by(self, places: Ints) -> "Drops":
        """In the order of the dropped columns' places."""
        order = np.argsort(places[self.columns])
        return Drops(self.columns[order], self.causes[order])
