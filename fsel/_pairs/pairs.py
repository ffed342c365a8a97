"""A list of pairs of columns."""

from dataclasses import dataclass

import numpy as np

from fsel._base.numerics import Floats, Ints, Mask


@dataclass(frozen=True)
class Pairs:
    """Pairs of columns, the earlier one first, and their correlations."""

    first: Ints
    second: Ints
    values: Floats

    @classmethod
    def joined(cls, parts: "list[Pairs]") -> "Pairs":
        fields = ((part.first, part.second, part.values) for part in parts)
        return cls(*map(np.concatenate, zip(*fields, strict=True)))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Ints | Mask | slice) -> "Pairs":
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)  # or it would be searched three times
        return Pairs(self.first[chosen], self.second[chosen], self.values[chosen])

    def members(self, n_columns: int) -> Mask:
        involved = np.zeros(n_columns, bool)
        involved[self.first] = involved[self.second] = True
        return involved

    def places_within(self, columns: Mask) -> Ints:
        """Of the pairs whose members are both among these columns."""
        return np.flatnonzero(columns.take(self.first) & columns.take(self.second))

    def within(self, columns: Mask) -> "Pairs":
        return self[self.places_within(columns)]

    def across(self, columns: Mask) -> "tuple[Pairs, Ints]":
        """The pairs with just one member among these columns, and each one's other member."""
        pairs = self[columns.take(self.first) != columns.take(self.second)]
        return pairs, np.where(columns[pairs.first], pairs.second, pairs.first)

    def cells(self, n_columns: int) -> Ints:
        """Each pair's place in R's matrix, which lies column by column."""
        return self.second.astype(np.int64) * n_columns + self.first
