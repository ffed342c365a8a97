"""Counting concordant pairs of rows.

Rows are visited in the order of x, and each asks how many earlier ones have a smaller y. The y
values seen so far are bits in a set. Above the set's 64-bit words stands a shallow tree, in which
each entry holds a prefix sum: the bits under the entries before it in its node.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fsel._base.compile import count_bits, helper, kernel

_FAN_BITS = 4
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
def _count_below(words: Any, tree: Any, place: Any) -> Any:
    entry, level, width = place >> 6, 0, len(words)
    count = count_bits(words[np.uint64(entry)] & ((1 << (place & 63)) - 1))
    while True:
        count += tree[np.uint64(level + entry)]
        if width <= _FAN:
            return count
        entry, level, width = entry >> _FAN_BITS, level + width, width >> _FAN_BITS


@helper
def _insert(words: Any, tree: Any, place: Any) -> None:
    entry, level, width = place >> 6, 0, len(words)
    words[np.uint64(entry)] |= 1 << (place & 63)
    while True:
        _raise_prefix_sums(tree, np.uint64(level + entry))
        if width <= _FAN:
            return
        entry, level, width = entry >> _FAN_BITS, level + width, width >> _FAN_BITS


@kernel
def count_pairs(
    order: Any, below: Any, counts: Any, first: Any, second: Any, fewest_rows: int, out: Any
) -> None:
    """For each pair: shared rows, concordant less discordant, not tied in x, not tied in y."""
    n_rows = order.shape[1]
    n_words = _FAN
    while 64 * n_words < n_rows:
        n_words *= 2
    words = np.empty(n_words, np.int64)
    tree = np.empty(2 * n_words + _FAN, np.int32)
    seen = np.empty(n_rows, np.int32)
    run_ends = np.empty(n_rows, np.uint32)
    n_runs, runs_of = 0, -1

    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        if min(counts[x], counts[y]) < fewest_rows:
            continue
        rows, y_below, y_count = order[x], below[y], counts[y]
        if runs_of != x:
            n_runs, runs_of = 0, x
            for k in range(1, counts[x] + 1):
                if k == counts[x] or below[x, rows[k]] == k:
                    run_ends[n_runs] = k
                    n_runs += 1
        for k in range(n_words):
            words[k] = 0
        for k in range(len(tree)):
            tree[k] = 0
        for k in range(n_rows):
            seen[k] = 0

        n_seen = score = untied_x = tied_y = 0
        start = np.uint64(0)
        for run in range(n_runs):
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
