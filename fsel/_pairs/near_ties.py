"""Rounding decides, so repeat R's arithmetic where it does.

Among copies, complements and unit conversions, the last bit of a sum picks the column to drop.
Everything is first computed the fast way. Values within the measure's tolerance of each other, or
of the threshold, are a near-tie. A selection is first made with `Ties`, which calls them ties and
notes them. That gives the cost of a `Replay`, with which the selection is then made as in R.
"""

from collections import deque

import numpy as np

from fsel._base.memory import chunks
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask, tie_levels
from fsel._measures.tiles import Tile
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations, as_abs_r

MOST_PRODUCTS = 10**9  # about a second
SHARE_OF_THE_MATRIX = 1 / 40  # a replayed product takes about as long as forty of BLAS's
_LEAST_COST = 64  # products' worth of bookkeeping and roots, for a cell of however few rows
_CELLS_AT_ONCE = 2**22  # bounds the replay's workspace
_MOST_CELLS_HELD = 2**25  # 256 MB; more than any replay within the limit needs
_STRIP = 32  # rows of the matrix whose cells are listed together, so that they share columns


class Ties:
    def __init__(self) -> None:
        self.places = np.empty(0, np.intp)  # of the near-tied pairs, among the candidates
        self.columns: dict[int, None] = {}  # whose means were near-tied, in order
        self.decide = False

    def values(self, places: Ints, decide: bool) -> Floats | None:
        """R's values for these candidates, which may `decide` something; None to call them tied."""
        self.places, self.decide = places, decide
        return None

    def rows(self, columns: list[int]) -> Floats | None:
        """R's |r| of these columns with all, and 0 for undefined; None to call their means tied."""
        self.columns.update(dict.fromkeys(columns))
        self.decide = True
        return None


class Replay(Ties):
    """It keeps what it has computed, for the next threshold."""

    def __init__(self, correlations: Correlations, candidates: Pairs) -> None:
        self._correlations, self._candidates = correlations, candidates
        self._values = np.full(len(candidates), np.nan)
        self._n_columns = correlations.measure.n_columns
        self._rows: dict[int, Floats] = {}
        self._expected: deque[int] = deque()

    def takes_on(self, ties: Ties, at_any_cost: bool) -> bool:
        """Whether to replay these, by a count that is the same on every machine; if so, start."""
        cost, width = self._correlations.measure.replay_cost, self._n_columns
        if cost is None or not (len(ties.places) or ties.columns):
            return False
        whole = np.isin(np.arange(width), list(ties.columns))
        in_rows = (width - 1 - self._correlations.statistics.n_undefined[whole]).sum()
        n_cells = len(self._candidates[ties.places].within(~whole))
        n_cells += in_rows * (1 - whole.mean() / 2)  # two of these rows share a cell
        most = max(MOST_PRODUCTS, SHARE_OF_THE_MATRIX * cost * width**2 / 2)
        if cost and n_cells * max(cost, _LEAST_COST) > most and not at_any_cost:
            return False
        self._expected = deque(ties.columns)
        self._compute([], ties.places)  # together, which spares passes over the table
        return True

    def values(self, places: Ints, decide: bool) -> Floats:
        while len(unknown := places[np.isnan(self._values[places])]):
            self._compute([], unknown)
        return self._values[places]

    def rows(self, columns: list[int]) -> Floats:
        if not self._rows.keys() >= set(columns):
            self._compute(columns, np.empty(0, np.intp))
        return np.array([self._rows[column] for column in columns])

    def _compute(self, columns: list[int], places: Ints) -> None:
        """These rows, as many of the expected ones as there is room for, and these candidates."""
        width, source = self._n_columns, self._correlations.source
        if len(self._rows) * width > _MOST_CELLS_HELD:
            self._rows = {}
        wanted = set(columns) - self._rows.keys()
        while self._expected and len(wanted) * width < _CELLS_AT_ONCE:
            wanted |= {self._expected.popleft()} - self._rows.keys()
        left, every = np.array(sorted(wanted), np.intp), np.arange(width)
        rows, row_of = np.empty((len(left), width)), np.full(width, len(left))
        row_of[left] = np.arange(len(left))
        for strip in progress(chunks(len(left), source.schedule.tile_width), "Correlating again"):
            rows[strip] = source.block(Tile(left[strip], every))
        rows[row_of[left], left] = np.nan

        if self._correlations.measure.tolerance:
            places = places[np.isnan(self._values[places])][:_CELLS_AT_ONCE]
            pairs = self._candidates[places]
            own = np.where(row_of[pairs.first] < len(left), pairs.first, pairs.second)
            in_rows, other = row_of[own] < len(left), pairs.first + pairs.second - own
            values = np.empty(len(pairs))
            values[~in_rows] = self._replayed(rows, left, pairs[~in_rows])
            values[in_rows] = rows[row_of[own[in_rows]], other[in_rows]]
            self._values[places] = np.where(np.isnan(values), pairs.values, values)
        self._rows.update(zip(left.tolist(), as_abs_r(rows), strict=True))

    def _replayed(self, rows: Floats, left: Ints, pairs: Pairs) -> Floats:
        """Replay the defined cells of `rows` in place, each but once; and return the pairs'."""
        wanted = ~np.isnan(rows)
        wanted[:, left] = np.triu(wanted[:, left])
        cells = [np.empty((2, 0), np.intp)]
        for strip in chunks(len(left), _STRIP):
            j, i = np.nonzero(wanted[strip].T)
            cells.append(np.array([i + strip.start, j]))
        (i, j), values = np.hstack(cells), np.empty(0)
        if len(i) + len(pairs):
            first, second = np.append(left[i], pairs.first), np.append(j, pairs.second)
            values = self._correlations.measure.replay(first, second)
        rows[i, j] = values[: len(i)]
        rows[:, left] = np.where(wanted[:, left], rows[:, left], rows[:, left].T)
        return values[len(i) :]


def near_a_neighbour(ordered: Floats, tolerance: float) -> Mask:
    close = np.abs(np.diff(ordered, prepend=np.inf, append=-np.inf)) <= tolerance
    return close[1:] | close[:-1]


def flag_pairs(
    candidates: Pairs, threshold: float, tolerance: float, ties: Ties
) -> tuple[Pairs, Pairs]:
    """The pairs above the threshold in featR's order; and the pairs whose values were replayed.

    The candidates come by falling fast strength, down to the threshold less the tolerance.
    """
    abs_r = np.abs(candidates.values)
    is_near = near_a_neighbour(abs_r, tolerance) | (abs_r <= threshold + tolerance)
    # A lone copy decides nothing, but should show as R's 1.
    if not len(places := np.flatnonzero(is_near | (abs_r >= 1 - tolerance))):
        return candidates, candidates[:0]
    tied, levels = candidates[places], tie_levels(abs_r[places], tolerance)
    keys, is_flagged = [tied.second, tied.first], abs_r[places] > threshold + tolerance
    in_r = ties.values(places, threshold < 1 and bool(is_near.any())) if tolerance else None
    if in_r is not None:
        # Where R's arithmetic breaks down, its values still order a near-tie, but are not shown.
        values = np.where(np.abs(in_r - tied.values) <= tolerance, in_r, tied.values)
        tied, is_flagged = Pairs(tied.first, tied.second, values), np.abs(values) > threshold
        keys.insert(0, -np.abs(in_r))
    # Near-ties are further from any other pair than they move, so they keep their slots.
    order, settled = np.lexsort([levels, *keys][::-1]), np.arange(len(candidates))
    settled[places] = len(candidates) + order
    flagged = Pairs.joined([candidates, tied])[np.delete(settled, places[~is_flagged[order]])]
    return flagged, tied
