"""Drop as few columns as possible: a maximum independent set of the flagged pairs."""

from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np

from fsel._base.messages import SearchLimitWarning, counted, progress, warn
from fsel._base.numerics import Ints, Mask
from fsel._pairs.pairs import Pairs
from fsel._rules.greedy import by_larger_mean
from fsel._rules.rule import Drops, RuleContext

# The effort for one group is capped by counts, so that a slow machine gives the same answer.
MOST_NODES = 200
MOST_CLIQUES = 600  # with more, the solver takes seconds, and rarely beats the local search
_SWAPS_PER_COLUMN, _MOST_SWAPS = 100, 30_000

# A set of a group's columns is an int with a bit for each; a graph is the set of partners of each.
Graph = list[int]


def keep_most(pairs: Pairs, context: RuleContext) -> Drops:
    from scipy import sparse  # slow to load, and so is the solver

    n_columns = len(context.order)
    links = sparse.csr_matrix(
        (np.ones(len(pairs), bool), (pairs.first, pairs.second)), (n_columns, n_columns)
    )
    links = links + links.T
    kept, place, unproven = np.ones(n_columns, bool), np.empty(n_columns, np.intp), []
    for group in progress(_connected_groups(links), "Searching"):
        place[group] = np.arange(len(group))
        partners = (place[links.indices[links.indptr[c] : links.indptr[c + 1]]] for c in group)
        graph = [_as_set(columns, len(group)) for columns in partners]
        open_ = _without_dominated(graph)
        hard = [column for column in _each(open_) if graph[column] & open_]
        best, proven = open_ & ~_as_set(np.array(hard, np.intp), len(group)), True
        for part in _connected_groups(links[group[hard]][:, group[hard]]) if hard else ():
            chosen, solved = _solve(graph, _as_set(np.take(hard, part), len(group)))
            best, proven = best | chosen, proven and solved
        kept[group] = False
        kept[group[list(_each(_filled(graph, best)))]] = True
        if not proven:
            unproven.append((group, graph))
    if unproven:
        _do_no_worse_than_featr(kept, unproven, by_larger_mean(pairs, context).survivors(n_columns))
    return Drops.first_of_each(*pairs.across(kept)).sorted_by(np.arange(n_columns))


def _connected_groups(links: Any) -> list[Ints]:
    """Of a SciPy sparse adjacency matrix; single columns are left out."""
    from scipy.sparse.csgraph import connected_components

    groups = connected_components(links, directed=False)[1]
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    return [group for group in members if len(group) > 1]


def _do_no_worse_than_featr(kept: Mask, unproven: list[tuple[Ints, Graph]], by_featr: Mask) -> None:
    for group, graph in unproven:
        rival = _filled(graph, _as_set(np.flatnonzero(by_featr[group]), len(group)))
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


def _solve(graph: Graph, part: int) -> tuple[int, bool]:
    """The best set found, and whether it is known to be a largest one."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    columns = list(_each(part))
    cliques = []
    for clique in _covering_cliques(graph, part):
        cliques.append(np.searchsorted(columns, list(_each(clique))))
        if len(cliques) > MOST_CLIQUES:
            return _by_swaps(graph, columns), False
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
    if solution.status != 0:
        return _by_swaps(graph, columns), False
    return sum(1 << column for column, x in zip(columns, solution.x, strict=True) if x > 0.5), True


def _by_swaps(graph: Graph, columns: list[int]) -> int:
    """Tabu search: take in a column that pushes out the fewest, and bar those for a few steps."""
    place, size = {column: at for at, column in enumerate(columns)}, len(columns)
    partners = [np.array([place[x] for x in _each(graph[c]) if x in place]) for c in columns]
    chosen, conflicts, barred_until = np.zeros(size, bool), np.zeros(size), np.zeros(size)
    best, draw = chosen.copy(), Random(0).random  # the same draws in every version of Python
    for step in range(min(_SWAPS_PER_COLUMN * size, _MOST_SWAPS)):
        costs = conflicts + size * (chosen | (barred_until > step))
        cheapest = np.flatnonzero(costs == costs.min() if step % 200 else ~chosen)
        taken = cheapest[int(draw() * len(cheapest))]
        for out in partners[taken][chosen[partners[taken]]].tolist():
            chosen[out], barred_until[out] = False, step + 3 + 10 * draw()
            conflicts[partners[out]] -= 1
        conflicts[partners[taken]] += not chosen[taken]
        chosen[taken] = True
        best = chosen.copy() if np.count_nonzero(chosen) > np.count_nonzero(best) else best
    return _as_set(np.compress(best, columns), len(graph))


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
