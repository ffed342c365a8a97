"""Drop as few columns as possible: a maximum independent set of the flagged pairs."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from fsel._base.messages import counted, progress
from fsel._base.types import Ints, Mask
from fsel._base.warnings import SearchLimitWarning, warn
from fsel._pairs.contested import Pairs
from fsel._pairs.strength_sums import Means
from fsel._rules.drops import Drops
from fsel._rules.featr import featr

# The effort for one group is capped by counts, so that a slow machine gives the same answer.
MOST_NODES = 200
MOST_CLIQUES = 1500

# A set of a group's columns is an int with a bit for each; a graph is the set of partners of each.
Graph = list[int]


def max_kept(pairs: Pairs, means: Means) -> Drops:
    n_columns = means.n_columns
    links = sparse.csr_matrix(
        (np.ones(len(pairs), bool), (pairs.first, pairs.second)), (n_columns, n_columns)
    )
    links = links + links.T
    groups = connected_components(links, directed=False)[1]
    by_group = np.argsort(groups, kind="stable")
    members = np.split(by_group, np.cumsum(np.bincount(groups))[:-1])
    place = np.empty(n_columns, np.intp)

    kept = np.ones(n_columns, bool)
    unproven = []
    for group in progress([group for group in members if len(group) > 1], "Searching"):
        place[group] = np.arange(len(group))
        partners = (place[links.indices[links.indptr[c] : links.indptr[c + 1]]] for c in group)
        graph = [_as_set(columns, len(group)) for columns in partners]
        best, proven = _largest_independent_set(graph)
        kept[group] = False
        kept[group[list(_each(best))]] = True
        if not proven:
            unproven.append((group, graph))
    if unproven:
        _do_no_worse_than_featr(kept, unproven, pairs, means)

    causes = pairs[kept[pairs.first] | kept[pairs.second]]
    losers = np.where(kept[causes.first], causes.second, causes.first)
    return Drops.first_of_each(losers, causes).sorted_by(np.arange(n_columns))


def _do_no_worse_than_featr(
    kept: Mask, unproven: list[tuple[Ints, Graph]], pairs: Pairs, means: Means
) -> None:
    featr(pairs, means)
    for group, graph in unproven:
        rival = _filled(graph, _as_set(np.flatnonzero(means.retained[group]), len(group)))
        if rival.bit_count() > kept[group].sum():
            kept[group] = False
            kept[group[list(_each(rival))]] = True
    warn(
        f'rule="max_kept" reached its limit in {counted(len(unproven), "group")} of correlated '
        f"columns (the largest has {max(len(group) for group, _ in unproven):,}). It keeps at "
        'least as many as rule="featr", but more may be possible. Raise `threshold` for smaller '
        "groups.",
        SearchLimitWarning,
    )


def _largest_independent_set(graph: Graph) -> tuple[int, bool]:
    """The best set found, and whether it is known to be a largest one."""
    open_ = _without_dominated(graph)
    hard = sum(1 << column for column in _each(open_) if graph[column] & open_)
    best, proven = open_ & ~hard, True
    while hard:
        part = _reachable(graph, hard)
        chosen, solved = _solve(graph, part)
        best, proven, hard = best | chosen, proven and solved, hard & ~part
    return _filled(graph, best), proven


def _without_dominated(graph: Graph) -> int:
    """A column can go if a partner has no partner that it lacks: that one does as well."""
    open_ = waiting = (1 << len(graph)) - 1
    while waiting:
        column = next(_each(waiting))
        around = graph[column] & open_
        for partner in _each(around):
            if not around & open_ & ~graph[partner] & ~(1 << partner):
                open_ &= ~(1 << partner)
                waiting |= graph[partner]
        waiting &= open_ & ~(1 << column)
    return open_


def _reachable(graph: Graph, among: int) -> int:
    found = frontier = among & -among
    while frontier:
        column = next(_each(frontier))
        new = graph[column] & among & ~found
        found, frontier = found | new, (frontier | new) & ~(1 << column)
    return found


def _solve(graph: Graph, part: int) -> tuple[int, bool]:
    columns = list(_each(part))
    greedy = _filled(graph, 0, part)
    cliques = []
    for clique in _covering_cliques(graph, part):
        cliques.append(np.searchsorted(columns, list(_each(clique))))
        if len(cliques) > MOST_CLIQUES:
            return greedy, False
    # At most one column of each clique: far tighter than a constraint for each pair.
    rows = np.zeros((len(cliques), len(columns)))
    for row, members in zip(rows, cliques, strict=True):
        row[members] = 1
    solution = milp(
        -np.ones(len(columns)),
        constraints=LinearConstraint(rows, ub=1),
        integrality=np.ones(len(columns)),
        bounds=Bounds(0, 1),
        options={"node_limit": MOST_NODES, "mip_rel_gap": 0},
    )
    if solution.x is None:
        return greedy, False
    found = sum(1 << column for column, x in zip(columns, solution.x, strict=True) if x > 0.5)
    return max(greedy, found, key=int.bit_count), solution.status == 0


def _covering_cliques(graph: Graph, part: int) -> Iterator[int]:
    """Sets of columns that are all flagged with each other, and together hold every pair."""
    uncovered = {column: graph[column] & part for column in _each(part)}
    for column in uncovered:
        while uncovered[column]:
            clique, candidates = 1 << column, graph[column] & part
            while candidates:
                member = next(_each(candidates & uncovered[column] or candidates))
                clique, candidates = clique | 1 << member, candidates & graph[member]
            for member in _each(clique):
                uncovered[member] &= ~clique
            yield clique


def _filled(graph: Graph, chosen: int, among: int | None = None) -> int:
    """The set with every column added that can be, those with the fewest partners first."""
    pool = (1 << len(graph)) - 1 if among is None else among
    for column in sorted(_each(pool), key=lambda column: (graph[column] & pool).bit_count()):
        if not graph[column] & chosen:
            chosen |= 1 << column
    return chosen


def _each(columns: int) -> Iterator[int]:
    while columns:
        lowest = columns & -columns
        yield lowest.bit_length() - 1
        columns ^= lowest


def _as_set(columns: Ints, size: int) -> int:
    bits = np.zeros(size, bool)
    bits[columns] = True
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")
