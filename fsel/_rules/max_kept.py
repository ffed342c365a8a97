"""Drop as few columns as possible: keep a maximum independent set of the flagged pairs.

The columns are the vertices of a graph, and the flagged pairs are its edges. Each connected group
of columns is solved on its own:

1. Dominated columns are removed, which settles most groups.
2. What is left is solved exactly, as an integer program.
3. If that would take too long, a tabu search finds a good set, and a warning says so.
"""

from collections.abc import Iterator
from random import Random
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from fsel._base.messages import SearchLimitWarning, counted, progress, warn
from fsel._base.numerics import Ints, Mask
from fsel._pairs.pairs import Pairs
from fsel._rules.greedy import by_larger_mean
from fsel._rules.rule import Drops, RuleContext

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# The effort for one group is capped by counts, so that a slow machine gives the same answer.
MOST_NODES = 200  # of the solver's branch-and-bound tree
MOST_CLIQUES = 600  # with more, the solver takes seconds, and rarely beats the tabu search
_SWAPS_PER_COLUMN = 100
_MOST_SWAPS = 30_000
_RANDOM_SWAP_EVERY = 200  # steps

# Within a group the columns are numbered from 0, and bit k of a set stands for column k.
BitSet: TypeAlias = int
Graph: TypeAlias = list[BitSet]  # each column's neighbours: the columns that it is flagged with


class _Group(NamedTuple):
    """Columns that are connected by flagged pairs."""

    columns: Ints  # their positions in the table
    graph: Graph


class _Solution(NamedTuple):
    """An independent set: columns of which no two are flagged with each other."""

    chosen: BitSet
    is_optimal: bool  # whether it is proven that no such set is larger


def keep_most(pairs: Pairs, context: RuleContext) -> Drops:
    """Return the fewest drops that leave no flagged pair, in column order."""
    from scipy import sparse  # slow to load, and so is the solver

    n_columns = len(context.order)
    adjacency = sparse.csr_matrix(
        (np.ones(len(pairs), bool), (pairs.first, pairs.second)), shape=(n_columns, n_columns)
    )
    adjacency = adjacency + adjacency.T

    kept = np.ones(n_columns, bool)
    index_in_group = np.empty(n_columns, np.intp)
    unproven = []
    for columns in progress(_connected_groups(adjacency), "Searching"):
        index_in_group[columns] = np.arange(len(columns))
        graph = []
        for column in columns:
            neighbours = adjacency.indices[adjacency.indptr[column] : adjacency.indptr[column + 1]]
            graph.append(_as_set(index_in_group[neighbours], len(columns)))

        group = _Group(columns, graph)
        solution = _solve_group(group, adjacency)
        _keep_only(kept, group, solution.chosen)
        if not solution.is_optimal:
            unproven.append(group)

    if unproven:
        kept_by_featr = by_larger_mean(pairs, context).survivors(n_columns)
        _do_no_worse_than_featr(kept, unproven, kept_by_featr)
        _warn_of_limit(unproven)
    return Drops.in_favour_of(kept, pairs).sorted_by(np.arange(n_columns))


def _connected_groups(adjacency: "csr_matrix") -> list[Ints]:
    """Return the vertices of each connected component that has more than one."""
    from scipy.sparse.csgraph import connected_components

    _, component_of = connected_components(adjacency, directed=False)
    by_component = np.argsort(component_of, kind="stable")
    stops = np.cumsum(np.bincount(component_of))
    return [group for group in np.split(by_component, stops[:-1]) if len(group) > 1]


def _keep_only(kept: Mask, group: _Group, chosen: BitSet) -> None:
    """Update the mask `kept`, so that of this group it holds just the `chosen` columns."""
    kept[group.columns] = False
    kept[group.columns[list(_members(chosen))]] = True


def _do_no_worse_than_featr(kept: Mask, groups: list[_Group], kept_by_featr: Mask) -> None:
    """Update `kept` in each group where featR's choice, once extended, keeps more columns."""
    for group in groups:
        by_featr = _as_set(np.flatnonzero(kept_by_featr[group.columns]), len(group.columns))
        by_featr = _extended(group.graph, by_featr)
        if by_featr.bit_count() > kept[group.columns].sum():
            _keep_only(kept, group, by_featr)


def _warn_of_limit(unproven: list[_Group]) -> None:
    """Warn that more columns might have been kept in these groups."""
    largest = max(len(group.columns) for group in unproven)
    warn(
        f'rule="max_kept" reached its limit in {counted(len(unproven), "group")} of correlated '
        f'columns (the largest has {largest:,}). It keeps at least as many as rule="featr", but '
        "more may be possible. Raise `threshold` for smaller groups.",
        SearchLimitWarning,
    )


def _solve_group(group: _Group, adjacency: "csr_matrix") -> _Solution:
    """Return the largest independent set that can be found in one connected group."""
    graph = group.graph
    remaining = _without_dominated(graph)

    # A remaining column with no remaining neighbour is always chosen. The others need a search.
    contested = np.array([k for k in _members(remaining) if graph[k] & remaining], np.intp)
    chosen = remaining & ~_as_set(contested, len(graph))
    is_optimal = True
    if len(contested):
        # Without the dominated columns, the group may have fallen into several parts.
        positions = group.columns[contested]
        for part in _connected_groups(adjacency[positions][:, positions]):
            solution = _solve_part(graph, _as_set(contested[part], len(graph)))
            chosen |= solution.chosen
            if not solution.is_optimal:
                is_optimal = False
    return _Solution(_extended(graph, chosen), is_optimal)


def _without_dominated(graph: Graph) -> BitSet:
    """Return the columns that remain when dominated ones are removed, until there are none.

    A column dominates its neighbour if all its other neighbours are also that one's. It can then
    replace the neighbour in any independent set, so some largest set lacks the neighbour.
    """
    remaining = (1 << len(graph)) - 1
    to_visit = remaining
    while to_visit:
        column = next(_members(to_visit))
        neighbours = graph[column] & remaining
        for neighbour in _members(neighbours):
            not_shared = neighbours & remaining & ~graph[neighbour] & ~(1 << neighbour)
            if not not_shared:
                remaining &= ~(1 << neighbour)
                to_visit |= graph[neighbour]  # with one neighbour fewer, these may now dominate
        to_visit &= remaining & ~(1 << column)
    return remaining


def _solve_part(graph: Graph, part: BitSet) -> _Solution:
    """Return a largest independent set within `part`, or a good one if a limit is reached."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    columns = list(_members(part))
    cliques = []
    for clique in _covering_cliques(graph, part):
        cliques.append(np.searchsorted(columns, list(_members(clique))))
        if len(cliques) > MOST_CLIQUES:
            return _Solution(_tabu_search(graph, columns), is_optimal=False)

    # Maximise Σx over x in {0, 1}, with at most one column from each clique. That is far tighter
    # than a constraint for each pair.
    in_clique = np.zeros((len(cliques), len(columns)))
    for row, members in enumerate(cliques):
        in_clique[row, members] = 1
    result = milp(
        -np.ones(len(columns)),
        constraints=LinearConstraint(in_clique, ub=1),
        integrality=np.ones(len(columns)),
        bounds=Bounds(0, 1),
        options={"node_limit": MOST_NODES, "mip_rel_gap": 0},
    )
    if result.status != 0:
        return _Solution(_tabu_search(graph, columns), is_optimal=False)
    return _Solution(_as_set(np.compress(result.x > 0.5, columns), len(graph)), is_optimal=True)


def _covering_cliques(graph: Graph, part: BitSet) -> Iterator[BitSet]:
    """Yield cliques that together hold every flagged pair within `part`.

    A clique is a set of columns that are all flagged with each other.
    """
    # For each column, the neighbours with which it does not share a clique yet.
    uncovered = {column: graph[column] & part for column in _members(part)}
    for column in uncovered:
        while uncovered[column]:
            clique = 1 << column
            candidates = graph[column] & part
            while candidates:
                preferred = candidates & uncovered[column]
                member = next(_members(preferred if preferred else candidates))
                clique |= 1 << member
                candidates &= graph[member]

            for member in _members(clique):
                uncovered[member] &= ~clique
            yield clique


def _tabu_search(graph: Graph, columns: list[int]) -> BitSet:
    """Return a large independent set among `columns`, by local search.

    Each step adds a column that pushes out the fewest chosen ones, and bars those from coming
    back for a few steps.
    """
    size = len(columns)
    index_of = {column: index for index, column in enumerate(columns)}
    neighbours = []  # as indices into `columns`, like everything below
    for column in columns:
        indices = [index_of[other] for other in _members(graph[column]) if other in index_of]
        neighbours.append(np.array(indices))

    chosen = np.zeros(size, bool)
    best = chosen.copy()
    n_conflicts = np.zeros(size)  # each column's number of chosen neighbours
    barred_until = np.zeros(size)
    uniform = Random(0).random  # the same draws in every version of Python
    for step in range(min(_SWAPS_PER_COLUMN * size, _MOST_SWAPS)):
        if step % _RANDOM_SWAP_EVERY == 0:
            candidates = np.flatnonzero(~chosen)  # any column, to escape a local optimum
        else:
            # A penalty of `size` exceeds any number of conflicts.
            is_unavailable = chosen | (barred_until > step)
            costs = n_conflicts + size * is_unavailable
            candidates = np.flatnonzero(costs == costs.min())
        added = candidates[int(uniform() * len(candidates))]

        rivals = neighbours[added]
        for removed in rivals[chosen[rivals]].tolist():
            chosen[removed] = False
            barred_until[removed] = step + 3 + 10 * uniform()
            n_conflicts[neighbours[removed]] -= 1
        if not chosen[added]:
            chosen[added] = True
            n_conflicts[rivals] += 1

        if np.count_nonzero(chosen) > np.count_nonzero(best):
            best = chosen.copy()
    return _as_set(np.compress(best, columns), len(graph))


def _extended(graph: Graph, chosen: BitSet) -> BitSet:
    """Return an independent set with every column added that can be, fewest neighbours first."""
    for column in sorted(range(len(graph)), key=lambda column: graph[column].bit_count()):
        if not graph[column] & chosen:
            chosen |= 1 << column
    return chosen


def _members(columns: BitSet) -> Iterator[int]:
    """Yield the columns of a set, in increasing order."""
    while columns:
        lowest_bit = columns & -columns
        yield lowest_bit.bit_length() - 1
        columns ^= lowest_bit


def _as_set(columns: Ints, size: int) -> BitSet:
    """Return the set of these columns, in a group of `size` columns."""
    bits = np.zeros(size, bool)
    bits[columns] = True
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")
