"""Testing combinations of features, by counting the bits that their bins share.

To test one member of a combination, the rows are grouped by the bins of the other members, which
are its predictors. In each group one bin of the tested feature is picked, and the rows outside
that bin are misses.
"""

import numpy as np

from fsel._base.compile import count_bits, helper, kernel
from fsel._base.numerics import SAME_SCORE, Floats, Ints, Words
from fsel._filters.bins.features import Bins

SMALLEST_GROUP = 3  # rows; a smaller group would pass for a dependence by chance


@helper
def _add_misses(
    group: Words, tested_bins: Words, binned: Bins, pilz: bool, counts: Ints, misses: Ints
) -> None:
    """Add to `misses`, by class, the rows of one group that lie outside the bin picked for them.

    In pilz's test each class picks its own fullest bin. Otherwise all classes share the bin with
    the largest sum of class shares, and every row of a small group is a miss.

    `group` is [word] and `tested_bins` is [bin, word]. `counts` is a workspace, [class, bin].
    """
    class_starts = binned.class_starts
    class_sizes = binned.class_sizes

    # Count the group's rows by class and bin, and find the shared bin.
    shared_bin = 0
    largest_sum = -1.0
    n_rows = 0
    for b in range(len(tested_bins)):
        sum_of_shares = 0.0
        for c in range(len(class_sizes)):
            start, stop = class_starts[c], class_starts[c + 1]
            in_group = group[start:stop]
            in_bin = tested_bins[b][start:stop]
            count = 0
            for word in range(len(in_group)):
                count += count_bits(in_group[word] & in_bin[word])
            counts[c, b] = count
            sum_of_shares += count / class_sizes[c]
            n_rows += count
        if sum_of_shares > largest_sum + SAME_SCORE:
            shared_bin = b
            largest_sum = sum_of_shares

    # Count every row as a miss, then take off those in the picked bin.
    for c in range(len(class_sizes)):
        largest_count = 0
        for b in range(len(tested_bins)):
            misses[c] += counts[c, b]
            largest_count = max(largest_count, counts[c, b])
        if pilz:
            misses[c] -= largest_count
        elif n_rows >= SMALLEST_GROUP:
            misses[c] -= counts[c, shared_bin]


@kernel
def try_combinations(
    binned: Bins, min_share: float, pilz: bool, stronger: Ints, weakest: Ints, shares: Floats
) -> None:
    """Test each combination of all the `stronger` features with one of the `weakest`.

    `shares` is [len(weakest), class]. If a combination passes, its row is set to each class's
    share of rows in the picked bins. The other rows are left as they are.

    A test passes if every class's share exceeds `min_share`. pilz's test tries each member in
    turn. The shared test tries only the weakest, and also requires the class-averaged miss rate
    to be at most half that of always guessing the commonest bin.
    """
    bits = binned.bits
    bin_starts = binned.bin_starts
    class_sizes = binned.class_sizes
    guessing_miss = binned.guessing_miss
    n_classes = len(class_sizes)
    n_predictors = len(stronger)

    most_bins = 0
    for feature in range(len(bin_starts) - 1):
        most_bins = max(most_bins, bin_starts[feature + 1] - bin_starts[feature])
    counts = np.empty((n_classes, most_bins), np.int64)
    misses = np.empty(n_classes, np.int64)

    # The state of a depth-first search, with one predictor at each depth. `groups[depth]` holds
    # the rows that lie in the current bin of every predictor down to that depth.
    predictors = np.empty(n_predictors, np.int64)
    next_bin = np.empty(n_predictors, np.int64)
    groups = np.empty((n_predictors, bits.shape[1]), np.uint64)

    # The members of a combination are numbered with the weakest last, and tested from there back.
    last_tested = 0 if pilz else n_predictors
    for candidate in range(len(weakest)):
        for member in range(n_predictors, last_tested - 1, -1):
            # When a stronger member is tested, the weakest replaces it among the predictors.
            tested = stronger[member] if member < n_predictors else weakest[candidate]
            for depth in range(n_predictors):
                predictors[depth] = weakest[candidate] if depth == member else stronger[depth]
            tested_bins = bits[bin_starts[tested] : bin_starts[tested + 1]]
            for c in range(n_classes):
                misses[c] = 0

            # Go through the groups, skipping empty ones, until a class has too many misses.
            passes = True
            depth = 0
            next_bin[0] = bin_starts[predictors[0]]
            while passes and depth >= 0:
                if next_bin[depth] == bin_starts[predictors[depth] + 1]:
                    depth -= 1  # this predictor has no more bins
                    continue
                in_bin = bits[next_bin[depth]]
                next_bin[depth] += 1

                group = groups[depth]
                occupied = np.uint64(0)
                for word in range(len(in_bin)):
                    group[word] = in_bin[word] & groups[depth - 1, word] if depth else in_bin[word]
                    occupied |= group[word]

                if occupied and depth + 1 < n_predictors:
                    depth += 1
                    next_bin[depth] = bin_starts[predictors[depth]]
                elif occupied:
                    _add_misses(group, tested_bins, binned, pilz, counts, misses)
                    for c in range(n_classes):
                        passes &= (class_sizes[c] - misses[c]) / class_sizes[c] > min_share

            miss_rate = 0.0
            for c in range(n_classes):
                miss_rate += misses[c] / class_sizes[c] / n_classes
            if passes and (pilz or miss_rate <= guessing_miss[tested] / 2 + SAME_SCORE):
                for c in range(n_classes):
                    shares[candidate, c] = (class_sizes[c] - misses[c]) / class_sizes[c]
                break
