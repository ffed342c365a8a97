"""A list of pairs of columns."""

from dataclasses import dataclass

import numpy as np

from fsel._base.numerics import Floats, Ints, Mask


@dataclass(frozen=True)
class Pairs:
    """Pairs of columns and their correlations, as three arrays of the same length.

    Columns are given by position, and `first` is the earlier member of each pair.
    """

    first: Ints
    second: Ints
    values: Floats

    @classmethod
    def joined(cls, parts: "list[Pairs]") -> "Pairs":
        """Return the pairs of all the parts, one part after another."""
        return cls(
            first=np.concatenate([part.first for part in parts]),
            second=np.concatenate([part.second for part in parts]),
            values=np.concatenate([part.values for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Ints | Mask | slice) -> "Pairs":
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)  # search the mask once, not once for each array
        return Pairs(self.first[chosen], self.second[chosen], self.values[chosen])

    def with_replaced(self, indices: Ints, others: "Pairs") -> "Pairs":
        """Return a copy in which the pairs at `indices` are replaced by the `others`."""
        pairs = Pairs(self.first.copy(), self.second.copy(), self.values.copy())
        pairs.first[indices] = others.first
        pairs.second[indices] = others.second
        pairs.values[indices] = others.values
        return pairs

    def members(self, n_columns: int) -> Mask:
        """Return a mask of the columns that belong to any pair."""
        is_member = np.zeros(n_columns, bool)
        is_member[self.first] = True
        is_member[self.second] = True
        return is_member

    def other_members(self, members: Ints) -> Ints:
        """Return the other member of each pair, given one member of each."""
        return self.first + self.second - members

    def indices_within(self, columns: Mask) -> Ints:
        """Return the indices of the pairs that have both members among `columns`."""
        return np.flatnonzero(columns.take(self.first) & columns.take(self.second))

    def within(self, columns: Mask) -> "Pairs":
        """Return the pairs that have both members among `columns`."""
        return self[self.indices_within(columns)]

    def across(self, columns: Mask) -> "tuple[Pairs, Ints]":
        """Return the pairs with exactly one member among `columns`, and their other members."""
        pairs = self[columns.take(self.first) != columns.take(self.second)]
        outside = np.where(columns[pairs.first], pairs.second, pairs.first)
        return pairs, outside

    def cells(self, n_columns: int) -> Ints:
        """Return each pair's flat index in the matrix, in R's column-major order."""
        return self.second.astype(np.int64) * n_columns + self.first
