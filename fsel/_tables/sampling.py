"""Sampling without replacement that picks the same rows as R does for the same seed.

R and NumPy both have the Mersenne Twister. They differ in how they seed it, and in how they turn
its output into indices, so this module does both in R's way.
"""

import numpy as np
import pandas as pd

from fsel._base.numerics import Ints, Mask

# With more rows than this, R draws a sample of up to half of them without listing them all.
_LARGEST_LISTED = 10**7
# The most draws that are checked together. Longer batches take more rounds to settle.
_BATCH = 2**15

_STATE_LENGTH = 624  # the Mersenne Twister's, in 32-bit words
_DISCARDED_AT_SEEDING = 51


def sample_rows(n_rows: int, size: int, seed: int) -> Ints:
    """Return the rows of R's `set.seed(seed); sample.int(n_rows, size)`, counted from 0."""
    generator = _seeded_as_in_r(seed)
    if n_rows > _LARGEST_LISTED and size <= n_rows / 2:
        return _draw_skipping_repeats(generator, n_rows, size)
    indices = _draw_shrinking_indices(generator, n_rows, size)
    return _take_from_shrinking_list(indices, n_rows)


def _seeded_as_in_r(seed: int) -> np.random.MT19937:
    """Return a Mersenne Twister in the state that R's `set.seed(seed)` gives it.

    R fills the state from a linear congruential generator, whose first values it discards.
    """
    words = []
    for _ in range(_DISCARDED_AT_SEEDING + _STATE_LENGTH):
        seed = (69069 * seed + 1) % 2**32
        words.append(seed)
    key = np.array(words[_DISCARDED_AT_SEEDING:], np.uint32)

    generator = np.random.MT19937(0)
    generator.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": _STATE_LENGTH}}
    return generator


def _draw_candidates(generator: np.random.MT19937, limit: int, count: int) -> Ints:
    """Draw `count` random numbers with just enough bits for an index below `limit`.

    Each is joined from the upper 16 bits of consecutive outputs. The caller rejects those that are
    not below the limit.
    """
    n_bits = (limit - 1).bit_length()
    outputs_each = n_bits // 16 + 1
    candidates = np.zeros(count, np.int64)
    for output in generator.random_raw((count, outputs_each)).T:
        candidates = (candidates << 16) | (output >> 16).astype(np.int64)
    candidates &= 2**n_bits - 1
    return candidates


def _draw_skipping_repeats(generator: np.random.MT19937, n_rows: int, size: int) -> Ints:
    """Draw rows with replacement, and skip the repeats, until there are `size` distinct ones."""
    seen = np.zeros(n_rows, bool)
    batches = []
    n_needed = size
    while n_needed:
        drawn = _draw_candidates(generator, n_rows, n_needed)
        drawn = drawn[drawn < n_rows]
        new_rows = pd.unique(drawn[~seen[drawn]])
        seen[drawn] = True
        batches.append(new_rows)
        n_needed -= len(new_rows)
    return np.concatenate(batches)


def _draw_shrinking_indices(generator: np.random.MT19937, n_rows: int, size: int) -> Ints:
    """Draw `size` indices: the first below n_rows, the second below n_rows − 1, and so on."""
    batches = []
    limit = n_rows
    n_needed = size
    while n_needed:
        # R draws with one bit fewer once the limit has fallen to the next power of two. A batch
        # must stop short of that, and of any draw that R would not make at all.
        next_power = 2 ** (limit - 1).bit_length() // 2
        count = min(n_needed, limit - next_power, _BATCH)
        drawn = _draw_candidates(generator, limit, count)

        indices = drawn[_are_accepted(drawn, limit)]
        batches.append(indices)
        limit -= len(indices)
        n_needed -= len(indices)
    return np.concatenate(batches)


def _are_accepted(drawn: Ints, limit: int) -> Mask:
    """Return which draws are accepted: those below `limit`, which falls by 1 after each of those.

    Whether a draw is accepted depends on all the earlier ones. In place of a loop over the draws,
    start from a guess and correct it until it no longer changes.
    """
    accepted = drawn < limit
    while True:
        n_accepted_before: Ints = np.cumsum(accepted) - accepted
        corrected = drawn < limit - n_accepted_before
        if np.array_equal(corrected, accepted):
            return accepted
        accepted = corrected


def _take_from_shrinking_list(indices: Ints, n_rows: int) -> Ints:
    """Return the rows that `indices` take, one by one, out of a list of all the rows.

    After each is taken, the last entry of the list moves into its position.
    """
    remaining = np.arange(n_rows).data  # a memoryview is indexed faster than an array
    last_positions = range(n_rows - 1, -1, -1)
    rows = []
    for index, last in zip(indices.tolist(), last_positions, strict=False):
        rows.append(remaining[index])
        remaining[index] = remaining[last]
    return np.array(rows)
