"""Counting the concordant pairs of rows of two columns, x and y, in O(n log n) time.

The rows are visited in the order of x, and each counts the earlier rows that have a smaller y. So
the y values seen so far are kept in a set that can count its members below any position:

words   a bit for each position in the order of y, 64 to a word
tree    a shallow tree above the words, with 16 entries to a node. An entry holds the number of set
        bits under the entries before it in its node. The tree's layers lie end to end, starting
        with the one that has an entry for each word.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fsel._base.compile import count_bits, helper, kernel
from fsel._base.numerics import Ints
from fsel._measures.levels import Levels

_NODE_BITS = 4
_NODE_SIZE = 2**_NODE_BITS  # a node's 16 entries fill one cache line


class PairCounts(NamedTuple):
    """The counts behind tau-b, on the rows that two columns share. All are [pair of columns]."""

    n_shared: Ints  # rows; the others count pairs of rows
    net_concordant: Ints  # the concordant less the discordant
    untied_in_x: Ints
    untied_in_y: Ints


@intrinsic
def _increment_later_entries(_typing_context: Any, tree: Any, entry: Any) -> Any:
    """Add 1 to the entries after this one in its node, as one vector operation.

    In NumPy's terms: `node += np.arange(16) > entry % 16`.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tree_value, index = arguments
        int32 = ir.IntType(32)
        vector = ir.VectorType(int32, _NODE_SIZE)

        entries = context.make_array(signature.args[0])(context, builder, tree_value).data
        node_start = builder.and_(index, index.type(-_NODE_SIZE))
        node = builder.bitcast(builder.gep(entries, [node_start]), vector.as_pointer())

        # LLVM broadcasts a number by putting it in lane 0, and shuffling with a mask of zeros.
        offset = builder.trunc(builder.and_(index, index.type(_NODE_SIZE - 1)), int32)
        in_first_lane = builder.insert_element(vector(None), offset, int32(0))
        in_all_lanes = builder.shuffle_vector(in_first_lane, in_first_lane, vector(None))

        lanes = vector(list(range(_NODE_SIZE)))
        is_later = builder.zext(builder.icmp_signed(">", lanes, in_all_lanes), vector)
        builder.store(builder.add(builder.load(node, align=4), is_later), node, align=4)

    return types.void(tree, types.uint64), build


# The next two loops climb the tree until a layer is a single node. The compiler would unroll a
# counted loop, which is far slower for the one or two layers that are usual. Their indices are
# unsigned so that numba does not check them for being negative.


@helper
def _count_below(words: Ints, tree: Ints, position: int | np.int64) -> Any:
    """Return the number of members of the set that are below this position."""
    entry = position >> 6
    lower_bits = (1 << (position & 63)) - 1
    count = count_bits(words[np.uint64(entry)] & lower_bits)

    layer_start = 0
    layer_size = len(words)
    while True:
        count += tree[np.uint64(layer_start + entry)]
        if layer_size <= _NODE_SIZE:
            return count
        entry >>= _NODE_BITS
        layer_start += layer_size
        layer_size >>= _NODE_BITS


@helper
def _insert(words: Ints, tree: Ints, position: int | np.int64) -> None:
    """Add this position to the set."""
    entry = position >> 6
    words[np.uint64(entry)] |= 1 << (position & 63)

    layer_start = 0
    layer_size = len(words)
    while True:
        _increment_later_entries(tree, np.uint64(layer_start + entry))
        if layer_size <= _NODE_SIZE:
            return
        entry >>= _NODE_BITS
        layer_start += layer_size
        layer_size >>= _NODE_BITS


@kernel
def count_pairs(
    levels: Levels, first: Ints, second: Ints, fewest_rows: int, out: PairCounts
) -> None:
    """Fill `out` for each pair of columns, skipping those in which a column has too few values.

    In place of its codes, `levels` must hold each value's lowest rank: the number of smaller values
    in its column. For a missing value, it must hold the number of values that are present.

    Equal values of y take consecutive positions in the set, from their lowest rank on.

    Among the earlier rows with a smaller x, a row has some with a smaller, an equal and a larger y.
    It adds smaller − larger to the net count, which is 2 · smaller + equal − all of them. The
    first two terms are summed in `score`, and the last in `untied_in_x`.
    """
    lowest_ranks, order, ends, starts = levels
    n_rows = order.shape[1]
    n_words = _NODE_SIZE
    while 64 * n_words < n_rows:
        n_words *= 2
    words = np.empty(n_words, np.int64)
    tree = np.empty(2 * n_words + _NODE_SIZE, np.int32)
    n_seen_at = np.empty(n_rows, np.int32)  # by lowest rank: the rows seen with that value of y

    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        rows_by_x = order[x]
        run_ends = ends[starts[x] : starts[x + 1]]  # of the runs of equal x in `rows_by_x`
        y_ranks = lowest_ranks[y]
        n_y_values = ends[starts[y + 1] - 1]
        if min(run_ends[-1], n_y_values) < fewest_rows:
            continue

        for k in range(n_words):
            words[k] = 0
        for k in range(len(tree)):
            tree[k] = 0
        for k in range(n_rows):
            n_seen_at[k] = 0

        n_seen = score = untied_in_x = tied_in_y = 0
        start = np.uint64(0)
        for run in range(1, len(run_ends)):
            stop = np.uint64(run_ends[run])
            if stop - start == 1:
                # No tie in x. This is the usual case, and one step is faster than the two loops.
                rank = y_ranks[rows_by_x[start]]
                if rank < n_y_values:  # y is not missing
                    n_equal = n_seen_at[rank]
                    position = np.int64(rank) + n_equal
                    score += 2 * _count_below(words, tree, position) - n_equal
                    _insert(words, tree, position)
                    untied_in_x += n_seen
                    tied_in_y += n_equal
                    n_seen_at[rank] = n_equal + 1
                    n_seen += 1
            else:
                # Rows that tie in x are all counted before any of them is inserted.
                for k in range(start, stop):
                    rank = y_ranks[rows_by_x[k]]
                    if rank < n_y_values:
                        score += 2 * _count_below(words, tree, np.int64(rank)) + n_seen_at[rank]
                        untied_in_x += n_seen
                for k in range(start, stop):
                    rank = y_ranks[rows_by_x[k]]
                    if rank < n_y_values:
                        _insert(words, tree, np.int64(rank) + n_seen_at[rank])
                        tied_in_y += n_seen_at[rank]
                        n_seen_at[rank] += 1
                        n_seen += 1
            start = stop

        out.n_shared[pair] = n_seen
        out.net_concordant[pair] = score - untied_in_x
        out.untied_in_x[pair] = untied_in_x
        out.untied_in_y[pair] = n_seen * (n_seen - 1) // 2 - tied_in_y
