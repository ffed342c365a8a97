"""Kendall's tau-b, by counting concordant pairs of rows.

Rows are visited in the order of x, and each asks how many earlier ones have a smaller y. The y
values seen so far are bits in a set. Above the set's 64-bit words stands a shallow tree, in which
each entry holds a prefix sum: the bits under the entries before it in its node.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fsel._base.compile import count_bits, helper, kernel
from fsel._base.numerics import Floats, Ints
from fsel._measures.levels import Levels
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.replay.correlations import (
    round_deviations,
    round_variances,
    rounded_correlation,
)
from fsel._measures.replay.extended import wide
from fsel._measures.tiles import Tile, block_of_cells
from fsel._tables.table import MemoryTable

_FAN_BITS = 4  # a node's 16 sums fill one cache line
_FAN = 2**_FAN_BITS


@intrinsic
def _raise_prefix_sums(_: Any, tree: Any, entry: Any) -> Any:
    """Add 1 to the entries after this one in its node, as one vector operation."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        entries = context.make_array(signature.args[0])(context, builder, values[0]).data
        word, vector = values[1].type, ir.VectorType(ir.IntType(32), _FAN)
        node_start = builder.gep(entries, [builder.and_(values[1], word(-_FAN))])
        group = builder.bitcast(node_start, vector.as_pointer())
        own = builder.trunc(builder.and_(values[1], word(_FAN - 1)), vector.element)
        own = builder.insert_element(vector(None), own, vector.element(0))
        own = builder.shuffle_vector(own, own, vector(None))
        later = builder.zext(builder.icmp_signed(">", vector(list(range(_FAN))), own), vector)
        builder.store(builder.add(builder.load(group, align=4), later), group, align=4)

    return types.void(tree, types.uint64), build


# The levels of the tree lie end to end. These loops end when the width runs out, since the compiler
# would unroll a counted loop, which is far slower for the one or two levels that are usual.


@helper
def _count_below(words: Ints, tree: Ints, place: Any) -> Any:
    """The members of the set that are below this place."""
    entry, level, width = place >> 6, 0, len(words)
    count = count_bits(words[np.uint64(entry)] & ((1 << (place & 63)) - 1))
    while True:
        count += tree[np.uint64(level + entry)]
        if width <= _FAN:
            return count
        entry, level, width = entry >> _FAN_BITS, level + width, width >> _FAN_BITS


@helper
def _insert(words: Ints, tree: Ints, place: Any) -> None:
    entry, level, width = place >> 6, 0, len(words)
    words[np.uint64(entry)] |= 1 << (place & 63)
    while True:
        _raise_prefix_sums(tree, np.uint64(level + entry))
        if width <= _FAN:
            return
        entry, level, width = entry >> _FAN_BITS, level + width, width >> _FAN_BITS


@kernel
def count_pairs(levels: Levels, first: Ints, second: Ints, fewest_rows: int, out: Ints) -> None:
    """Fill out[:, pair]: shared rows, concordant less discordant, not tied in x, not tied in y.

    In place of the codes, `levels` holds the number of smaller values; for a gap, of all values.
    """
    below, order, ends, starts = levels
    n_rows = order.shape[1]
    n_words = _FAN
    while 64 * n_words < n_rows:
        n_words *= 2
    words = np.empty(n_words, np.int64)
    tree = np.empty(2 * n_words + _FAN, np.int32)
    seen = np.empty(n_rows, np.int32)

    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        rows, run_ends = order[x], ends[starts[x] : starts[x + 1]]
        y_below, y_count = below[y], ends[starts[y + 1] - 1]
        if min(run_ends[-1], y_count) < fewest_rows:
            continue
        for k in range(n_words):
            words[k] = 0
        for k in range(len(tree)):
            tree[k] = 0
        for k in range(n_rows):
            seen[k] = 0

        n_seen = score = untied_x = tied_y = 0
        start = np.uint64(0)
        for run in range(1, len(run_ends)):
            stop = np.uint64(run_ends[run])
            if stop - start == 1:  # the usual case, in which one step is faster than two loops
                place = y_below[rows[start]]
                if place < y_count:
                    equal = seen[place]
                    score += 2 * _count_below(words, tree, np.int64(place) + equal) - equal
                    _insert(words, tree, np.int64(place) + equal)
                    untied_x += n_seen
                    tied_y += equal
                    seen[place] = equal + 1
                    n_seen += 1
                start = stop
                continue
            # Rows that tie in x all ask before any of them is inserted.
            for k in range(start, stop):
                place = y_below[rows[k]]
                if place < y_count:
                    score += 2 * _count_below(words, tree, np.int64(place)) + seen[place]
                    untied_x += n_seen
            for k in range(start, stop):
                place = y_below[rows[k]]
                if place < y_count:
                    _insert(words, tree, np.int64(place) + seen[place])
                    tied_y += seen[place]
                    seen[place] += 1
                    n_seen += 1
            start = stop
        out[0, pair], out[1, pair], out[2, pair] = n_seen, score - untied_x, untied_x
        out[3, pair] = n_seen * (n_seen - 1) // 2 - tied_y


class Kendall(Measure):
    """The counts are whole numbers, so every cell is exact from the start."""

    replay_cost = 0

    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        self.n_columns, self.fewest_rows = table.n_columns, settings.fewest_rows(table.n_rows)
        self.rounding = round_deviations if settings.pairwise else round_variances
        seconds = 3e-9 * table.n_rows + 1e-7
        self.schedule = Schedule.of_a_kernel(settings.workers, self.n_columns, seconds)
        self.levels = codes, _, ends, starts = Levels.of(table)
        for own, (start, stop) in zip(codes, pairwise(starts), strict=True):
            own[:] = np.roll(ends[start:stop], 1)[own]  # as `count_pairs` takes them

    def block(self, tile: Tile) -> Floats:
        return block_of_cells(self._cells, tile)

    def _cells(self, first: Ints, second: Ints) -> Floats:
        counts = np.zeros((4, len(first)), np.int64)
        count_pairs(self.levels, first, second, self.fewest_rows, counts)
        n_shared, *sums = counts
        # R sums over ordered pairs of rows, and the factor 2 shows in the rounding of the roots.
        values = rounded_correlation(self.rounding, *(wide(2.0 * total) for total in sums))
        return np.where(n_shared < self.fewest_rows, np.nan, values)
