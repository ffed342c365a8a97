"""Testing combinations of features, by counting the bits that their bins share."""

import numpy as np

from fsel._base.compile import count_bits, helper, kernel
from fsel._base.numerics import SAME_SCORE, Floats, Ints, Words
from fsel._filters.bins.features import Bins

SMALLEST_GROUP = 3  # rows; a smaller group would pass for a dependence by chance


@helper
def _add_misses(
    group: Words, bins: Words, binned: Bins, pilz: bool, counts: Ints, misses: Ints
) -> None:
    """Count, by class, the rows of one group that lie outside the bin picked for them.

    `group` is [word] and `bins` [bin, word]; `counts` is a workspace, [class, bin].
    """
    class_starts, class_sizes = binned.class_starts, binned.class_sizes
    picked, best, n_rows = 0, -1.0, 0
    for b in range(len(bins)):
        shares = 0.0
        for c in range(len(class_sizes)):
            start, stop = class_starts[c], class_starts[c + 1]
            in_group, in_bin = group[start:stop], bins[b][start:stop]
            count = 0
            for word in range(len(in_group)):
                count += count_bits(in_group[word] & in_bin[word])
            counts[c, b] = count
            shares += count / class_sizes[c]
            n_rows += count
        if shares > best + SAME_SCORE:
            picked, best = b, shares
    for c in range(len(class_sizes)):
        fullest = 0
        for b in range(len(bins)):
            misses[c] += counts[c, b]
            fullest = max(fullest, counts[c, b])
        if pilz:
            misses[c] -= fullest
        elif n_rows >= SMALLEST_GROUP:
            misses[c] -= counts[c, picked]


@kernel
def try_combinations(
    binned: Bins, min_share: float, pilz: bool, stronger: Ints, weakest: Ints, shares: Floats
) -> None:
    """Test `stronger` with each of `weakest`; if one passes, fill shares[it, class]."""
    bits, bin_starts, _, class_sizes, guessing_miss = binned
    depth, n_classes, most_bins = len(stronger), len(class_sizes), 0
    for feature in range(len(bin_starts) - 1):
        most_bins = max(most_bins, bin_starts[feature + 1] - bin_starts[feature])
    counts, misses = np.empty((n_classes, most_bins), np.int64), np.empty(n_classes, np.int64)
    others, next_bin = np.empty(depth, np.int64), np.empty(depth, np.int64)
    groups = np.empty((depth, bits.shape[1]), np.uint64)

    for candidate in range(len(weakest)):
        for swapped in range(depth, -1 if pilz else depth - 1, -1):
            tested = stronger[swapped] if swapped < depth else weakest[candidate]
            for level in range(depth):
                others[level] = weakest[candidate] if level == swapped else stronger[level]
            bins = bits[bin_starts[tested] : bin_starts[tested + 1]]
            for c in range(n_classes):
                misses[c] = 0

            # Go through the groups depth first, skipping empty ones, until a class has failed.
            passes, level, next_bin[0] = True, 0, bin_starts[others[0]]
            while passes and level >= 0:
                if next_bin[level] == bin_starts[others[level] + 1]:
                    level -= 1
                    continue
                own, group, occupied = bits[next_bin[level]], groups[level], np.uint64(0)
                next_bin[level] += 1
                for word in range(len(own)):
                    group[word] = own[word] & groups[level - 1, word] if level else own[word]
                    occupied |= group[word]
                if occupied and level + 1 < depth:
                    level += 1
                    next_bin[level] = bin_starts[others[level]]
                elif occupied:
                    _add_misses(group, bins, binned, pilz, counts, misses)
                    for c in range(n_classes):
                        passes &= (class_sizes[c] - misses[c]) / class_sizes[c] > min_share

            miss_rate = 0.0
            for c in range(n_classes):
                miss_rate += misses[c] / class_sizes[c] / n_classes
            if passes and (pilz or miss_rate <= guessing_miss[tested] / 2 + SAME_SCORE):
                for c in range(n_classes):
                    shares[candidate, c] = (class_sizes[c] - misses[c]) / class_sizes[c]
                break
