"""Repeating R's arithmetic where rounding decides the selection.

Among copies, complements and unit conversions, the last bit of a sum picks the column to drop.
Everything is first computed the fast way. Values within the measure's tolerance of each other, or
of the threshold, are a near-tie. To replay a value is to compute it again with R's operations, in
R's order.

A selection is first made with `Ties`, which treats near-ties as ties and records them. The record
gives the cost of a `Replay`. If that is affordable, the selection is made again with it, as in R.
"""

from collections import deque

import numpy as np

from fsel._base.memory import chunks
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask, tie_levels
from fsel._measures.tiles import Tile
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations, as_abs_r

# A replay may take this many products, or this share of those in the whole matrix if that is more.
MOST_PRODUCTS = 10**9  # about a second
SHARE_OF_THE_MATRIX = 1 / 40  # a replayed product takes about as long as forty of BLAS's

_LEAST_COST = 64  # in products: the bookkeeping and roots of a cell, however few its rows
_CELLS_AT_ONCE = 2**22  # bounds the replay's workspace
_MOST_CELLS_HELD = 2**25  # 256 MB; more than any replay within the limit needs
_STRIP = 32  # rows of the matrix whose cells are listed together, so that they share columns


class Ties:
    """Treats every near-tie as a tie, and records what a replay would have to compute."""

    def __init__(self) -> None:
        self.pair_indices = np.empty(0, np.intp)  # of the near-tied pairs, among the candidates
        self.columns: dict[int, None] = {}  # an ordered set of the columns with near-tied means
        self.decide = False  # whether any near-tie could change the result

    def values(self, indices: Ints, decide: bool) -> Floats | None:
        """Return R's correlations for the candidates at `indices`, or None to treat them as tied.

        `decide` says whether these near-ties could change the result.
        """
        self.pair_indices = indices
        self.decide = decide
        return None

    def rows(self, columns: list[int]) -> Floats | None:
        """Return these rows of R's matrix of |r|, or None to treat the columns' means as tied.

        The shape is [len(columns), n_columns]. Undefined cells and the diagonal are 0.
        """
        self.columns.update(dict.fromkeys(columns))
        self.decide = True
        return None


class Replay(Ties):
    """Settles near-ties with R's values, and keeps what it computes for the next threshold."""

    def __init__(self, correlations: Correlations, candidates: Pairs) -> None:
        self._correlations = correlations
        self._candidates = candidates
        self._n_columns = correlations.measure.n_columns
        self._values = np.full(len(candidates), np.nan)  # R's r for each candidate, once known
        self._rows: dict[int, Floats] = {}  # the known rows of R's matrix of |r|
        self._expected: deque[int] = deque()  # the rows that the rule is likely to ask for

    def takes_on(self, ties: Ties, at_any_cost: bool) -> bool:
        """Return whether the recorded near-ties will be replayed, and if so make a start.

        The limit is a count and not a time, so that every machine gives the same answer.
        """
        cell_cost = self._correlations.measure.replay_cost
        if cell_cost is None:  # R lacks this measure
            return False
        if not len(ties.pair_indices) and not ties.columns:
            return False

        if cell_cost > 0 and not at_any_cost:
            n_products = self._count_cells(ties) * max(cell_cost, _LEAST_COST)
            limit = max(MOST_PRODUCTS, SHARE_OF_THE_MATRIX * cell_cost * self._n_columns**2 / 2)
            if n_products > limit:
                return False

        # Computing the pairs together with the expected rows saves passes over the table.
        self._expected = deque(ties.columns)
        self._compute([], ties.pair_indices)
        return True

    def values(self, indices: Ints, decide: bool) -> Floats:
        """Return R's correlations for the candidates at `indices`."""
        unknown = self._unknown(indices)
        while len(unknown):
            self._compute([], unknown)
            unknown = self._unknown(indices)
        return self._values[indices]

    def rows(self, columns: list[int]) -> Floats:
        """Return these rows of R's matrix of |r|, as a new array."""
        if any(column not in self._rows for column in columns):
            self._compute(columns, np.empty(0, np.intp))
        return np.array([self._rows[column] for column in columns])

    def _count_cells(self, ties: Ties) -> float:
        """Return about how many cells it takes to replay the recorded rows and pairs."""
        needs_row = np.isin(np.arange(self._n_columns), list(ties.columns))
        n_undefined = self._correlations.statistics.n_undefined[needs_row]
        n_in_rows = (self._n_columns - 1 - n_undefined).sum()
        share_distinct = 1 - needs_row.mean() / 2  # any two of these rows have a cell in common
        n_outside_rows = len(self._candidates[ties.pair_indices].within(~needs_row))
        return float(n_outside_rows + n_in_rows * share_distinct)

    def _unknown(self, indices: Ints) -> Ints:
        """Return those of these candidates' indices that have not been replayed yet."""
        is_unknown: Mask = np.isnan(self._values[indices])
        return indices[is_unknown]

    def _compute(self, required: list[int], pair_indices: Ints) -> None:
        """Replay the `required` rows, and as many expected rows and of these candidates as fit."""
        if len(self._rows) * self._n_columns > _MOST_CELLS_HELD:
            self._rows = {}

        columns = self._next_columns(required)
        rows = self._fast_rows(columns)
        # A measure without a tolerance gives R's values in the first place.
        if self._correlations.measure.tolerance:
            pair_indices = self._unknown(pair_indices)[:_CELLS_AT_ONCE]
            pairs = self._candidates[pair_indices]
            self._values[pair_indices] = self._replay_rows_and_pairs(rows, columns, pairs)
        self._rows.update(zip(columns.tolist(), as_abs_r(rows), strict=True))

    def _next_columns(self, required: list[int]) -> Ints:
        """Return the columns whose rows to compute now: the required, then some expected ones."""
        wanted = set(required) - self._rows.keys()
        while self._expected and len(wanted) * self._n_columns < _CELLS_AT_ONCE:
            column = self._expected.popleft()
            if column not in self._rows:
                wanted.add(column)
        return np.array(sorted(wanted), np.intp)

    def _fast_rows(self, columns: Ints) -> Floats:
        """Return these rows of the matrix, computed the fast way, with NaN on the diagonal."""
        source = self._correlations.source
        all_columns = np.arange(self._n_columns)
        rows = np.empty((len(columns), self._n_columns))
        strips = chunks(len(columns), source.schedule.tile_width)
        for strip in progress(strips, "Correlating again"):
            rows[strip] = source.block(Tile(columns[strip], all_columns))
        rows[np.arange(len(columns)), columns] = np.nan
        return rows

    def _replay_rows_and_pairs(self, rows: Floats, columns: Ints, pairs: Pairs) -> Floats:
        """Overwrite `rows`, which belong to `columns`, with R's values. Return R's for `pairs`."""
        row_of = np.full(self._n_columns, -1)  # −1 for a column without a row
        row_of[columns] = np.arange(len(columns))

        # A pair that lies in one of the rows is read from there, and not replayed a second time.
        member = np.where(row_of[pairs.first] >= 0, pairs.first, pairs.second)
        partner = pairs.other_members(member)
        in_rows = row_of[member] >= 0

        values = np.empty(len(pairs))
        values[~in_rows] = self._replay_cells(rows, columns, pairs[~in_rows])
        values[in_rows] = rows[row_of[member[in_rows]], partner[in_rows]]
        return np.where(np.isnan(values), pairs.values, values)  # the fast value where R has none

    def _replay_cells(self, rows: Floats, columns: Ints, pairs: Pairs) -> Floats:
        """Replay the defined cells of `rows` in place, and `pairs` in the same call.

        The pairs lie outside the rows. Return their values.
        """
        # The cells among `columns` form a symmetric block, so only its upper half is replayed.
        wanted = ~np.isnan(rows)
        wanted[:, columns] = np.triu(wanted[:, columns])

        cells = [np.empty((2, 0), np.intp)]
        for strip in chunks(len(columns), _STRIP):
            j, i = np.nonzero(wanted[strip].T)
            cells.append(np.array([i + strip.start, j]))
        i, j = np.hstack(cells)
        n_cells = len(i)
        if n_cells + len(pairs) == 0:
            return np.empty(0)

        first = np.append(columns[i], pairs.first)
        second = np.append(j, pairs.second)
        values = self._correlations.measure.replay(first, second)

        rows[i, j] = values[:n_cells]
        # Mirror the symmetric block.
        rows[:, columns] = np.where(wanted[:, columns], rows[:, columns], rows[:, columns].T)
        return values[n_cells:]


def near_a_neighbour(ordered: Floats, tolerance: float) -> Mask:
    """Return which of these sorted values lie within `tolerance` of the previous or next one."""
    is_small_step = np.abs(np.diff(ordered, prepend=np.inf, append=-np.inf)) <= tolerance
    return is_small_step[1:] | is_small_step[:-1]


def flag_pairs(
    candidates: Pairs, threshold: float, tolerance: float, ties: Ties
) -> tuple[Pairs, Pairs]:
    """Return the pairs above the threshold in featR's order, and the near-tied pairs.

    `candidates` are sorted by falling |r|, as computed the fast way, and reach down to
    `threshold - tolerance`. Near-tied pairs get R's values if `ties` provides them.
    """
    abs_r = np.abs(candidates.values)
    is_near_tie = near_a_neighbour(abs_r, tolerance) | (abs_r <= threshold + tolerance)
    # A lone pair of copies decides nothing, but it should show R's value, such as exactly 1.
    indices = np.flatnonzero(is_near_tie | (abs_r >= 1 - tolerance))
    if not len(indices):
        return candidates, candidates[:0]

    tied = candidates[indices]
    tie_groups = tie_levels(abs_r[indices], tolerance)
    r_values = None
    if tolerance:
        r_values = ties.values(indices, decide=threshold < 1 and bool(is_near_tie.any()))

    # featR sorts equal values by their second column, then their first. `lexsort` takes the most
    # significant key last.
    if r_values is None:
        is_flagged = abs_r[indices] > threshold + tolerance
        order = np.lexsort([tied.first, tied.second, tie_groups])
    else:
        # Where R's arithmetic breaks down, its values still order a near-tie, but are not shown.
        values = np.where(np.abs(r_values - tied.values) <= tolerance, r_values, tied.values)
        tied = Pairs(tied.first, tied.second, values)
        is_flagged = np.abs(values) > threshold
        order = np.lexsort([tied.first, tied.second, -np.abs(r_values), tie_groups])

    # A near-tied value moves by less than its distance from any pair outside its group. So the
    # near-tied pairs are only rearranged among their own positions, and the rest need no sorting.
    chosen = np.arange(len(candidates))  # indices into the candidates followed by `tied`
    chosen[indices] = len(candidates) + order
    chosen = np.delete(chosen, indices[~is_flagged[order]])
    return Pairs.joined([candidates, tied])[chosen], tied
