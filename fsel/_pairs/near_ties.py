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

# The work of a replay is counted in units that each took about a nanosecond where they were timed.
# It may take this many, or this share of the products in the whole matrix if that is more.
MOST_WORK = 2 * 10**9
SHARE_OF_THE_MATRIX = 1 / 20  # BLAS takes about a twentieth of a unit for a product

_PER_PRODUCT = 2
_PER_CELL = 15  # to fetch its fast value, and to hold it
_PER_SHORT_CELL = 10  # for its divisions, if a short table is replayed by blocks
_PER_LISTED_CELL = 400  # for its bookkeeping and roots, if it is replayed from a list
_PER_PAIR = 300  # to look up a flagged pair, and sort it again
_PER_TERM = 8  # of a rule's sum
_PER_QUESTION = 50_000  # for the calls of NumPy behind one comparison by a rule

_CELLS_AT_ONCE = 2**20  # at under 100 bytes each, which bounds the replay's workspace
_MOST_CELLS_HELD = 2**25  # 268 MB
_STRIP = 32  # rows of the matrix whose cells are listed together, so that they share columns


class Ties:
    """Treats every near-tie as a tie, and records what a replay would have to compute."""

    def __init__(self) -> None:
        self.pair_indices = np.empty(0, np.intp)  # of the near-tied pairs, among the candidates
        self.columns: dict[int, None] = {}  # an ordered set of the columns with near-tied means
        self.n_questions = 0  # how often a rule asked for rows
        self.n_terms = 0  # in the sums that it would have taken of them
        self.decide = False  # whether any near-tie could change the result

    def values(self, indices: Ints, decide: bool) -> Floats | None:
        """Return R's correlations for the candidates at `indices`, or None to treat them as tied.

        `decide` says whether these near-ties could change the result.
        """
        self.pair_indices = indices
        self.decide = decide
        return None

    def rows(self, columns: list[int], n_terms: int) -> Floats | None:
        """Return these rows of R's matrix of |r|, or None to treat the columns' means as tied.

        The shape is [len(columns), n_columns]. Undefined cells and the diagonal are 0. The caller
        will add up `n_terms` terms.
        """
        self.n_questions += 1
        self.n_terms += n_terms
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

        n_matrix_products = cell_cost * self._n_columns**2 / 2
        limit = max(MOST_WORK, SHARE_OF_THE_MATRIX * n_matrix_products)
        if not at_any_cost and self._work(ties, cell_cost) > limit:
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

    def rows(self, columns: list[int], n_terms: int) -> Floats:
        """Return these rows of R's matrix of |r|, as a new array."""
        if any(column not in self._rows for column in columns):
            self._compute(columns, np.empty(0, np.intp))
        return np.array([self._rows[column] for column in columns])

    def _work(self, ties: Ties, products_per_cell: float) -> float:
        """Return about how many units of work it takes to replay the recorded rows and pairs."""
        measure = self._correlations.measure
        n_rows = len(ties.columns)
        n_cells = n_rows * self._n_columns
        work: float = _PER_QUESTION * ties.n_questions + _PER_TERM * ties.n_terms
        work += _PER_CELL * n_cells
        if not measure.tolerance:  # the fast values are R's
            return work

        needs_row = np.isin(np.arange(self._n_columns), list(ties.columns))
        n_listed: float = len(self._candidates[ties.pair_indices].indices_within(~needs_row))
        product_work = _PER_PRODUCT * products_per_cell
        if measure.is_short:
            work += (_PER_SHORT_CELL + product_work) * n_cells
        else:
            n_undefined = self._correlations.statistics.n_undefined[needs_row].sum()
            # Any two rows that are replayed together have a cell in common.
            n_together = min(n_rows, _CELLS_AT_ONCE / self._n_columns)
            share_distinct = 1 - n_together / self._n_columns / 2
            n_listed += (n_cells - n_rows - n_undefined) * share_distinct
        work += (_PER_LISTED_CELL + product_work) * n_listed
        return float(work + _PER_PAIR * len(ties.pair_indices))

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
        measure = self._correlations.measure
        is_defined = ~np.isnan(rows)
        if measure.is_short and len(columns):
            np.copyto(rows, measure.replay_rows(columns), where=is_defined)
            return measure.replay(pairs.first, pairs.second) if len(pairs) else np.empty(0)

        # The cells among `columns` form a symmetric block, so only its upper half is replayed.
        wanted = is_defined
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
        values = measure.replay(first, second)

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

    r_values = None
    if tolerance:
        r_values = ties.values(indices, decide=threshold < 1 and bool(is_near_tie.any()))

    # featR sorts equal values by their second column, then their first. `lexsort` takes the most
    # significant key last.
    tied = candidates[indices]
    abs_r = abs_r[indices]
    cells = tied.cells(int(tied.second.max()) + 1)
    if r_values is None:
        is_flagged = abs_r > threshold + tolerance
        order = np.lexsort([cells, tie_levels(abs_r, tolerance)])
    else:
        # Where R's arithmetic breaks down, its values still order a near-tie, but are not shown.
        np.copyto(tied.values, r_values, where=np.abs(r_values - tied.values) <= tolerance)
        is_flagged = np.abs(tied.values) > threshold
        order = np.lexsort([cells, -np.abs(r_values), tie_levels(abs_r, tolerance)])
    del abs_r, cells  # all pairs may be tied, and these arrays are then large

    # A near-tied value moves by less than its distance from any pair outside its group. So the
    # near-tied pairs are only rearranged among their own positions, and the rest need no sorting.
    tied = tied[order]
    flagged = candidates.with_replaced(indices, tied)
    unflagged = indices[~is_flagged[order]]
    if len(unflagged):
        flagged = flagged[np.delete(np.arange(len(flagged)), unflagged)]
    return flagged, tied
