"""The rows that R picks for `set.seed(seed); sample.int(n, size)`, counted from 0."""

import numpy as np
import pandas as pd

from fsel._base.types import Ints

_LARGEST_LISTED = 10**7  # above this, R keeps no list of the remaining rows for a small sample
_BATCH = 2**15  # draws; longer batches take more rounds to settle


def sample_rows(n_rows: int, size: int, seed: int) -> Ints:
    generator = _seeded_as_in_r(seed)
    if n_rows > _LARGEST_LISTED and size <= n_rows / 2:
        return _skipping_repeats(generator, n_rows, size)
    return _from_shrinking_list(_shrinking_indices(generator, n_rows, size), n_rows)


def _seeded_as_in_r(seed: int) -> np.random.MT19937:
    scrambled = []
    for _ in range(51 + 624):
        seed = (69069 * seed + 1) % 2**32
        scrambled.append(seed)
    generator = np.random.MT19937(0)
    key = np.array(scrambled[51:], np.uint32)
    generator.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
    return generator


def _candidates(generator: np.random.MT19937, limit: int, count: int) -> Ints:
    """Random numbers with just enough bits for an index below the limit."""
    bits = (limit - 1).bit_length()
    joined = np.zeros(count, np.int64)
    for output in generator.random_raw((count, bits // 16 + 1)).T:
        joined = joined << 16 | (output >> 16).astype(np.int64)
    joined &= 2**bits - 1
    return joined


def _skipping_repeats(generator: np.random.MT19937, n_rows: int, size: int) -> Ints:
    seen = np.zeros(n_rows, bool)
    batches, missing = [], size
    while missing:
        drawn = _candidates(generator, n_rows, missing)
        drawn = drawn[drawn < n_rows]
        batches.append(pd.unique(drawn[~seen[drawn]]))
        seen[drawn] = True
        missing -= len(batches[-1])
    return np.concatenate(batches)


def _shrinking_indices(generator: np.random.MT19937, n_rows: int, size: int) -> Ints:
    """An index below n_rows, then one below n_rows - 1, and so on."""
    batches, limit = [], n_rows
    while missing := size - (n_rows - limit):
        # A batch stops short of any draw that R would make with fewer bits, or not at all.
        same_bits = limit - 2 ** (limit - 1).bit_length() // 2
        drawn = _candidates(generator, limit, min(missing, same_bits, _BATCH))
        # Each accepted draw lowers the limit for the later ones; repeat until that settles.
        accepted, before = drawn < limit, None
        while not np.array_equal(accepted, before):  # type: ignore[arg-type]
            before, accepted = accepted, drawn < limit - (np.cumsum(accepted) - accepted)
        batches.append(drawn[accepted])
        limit -= len(batches[-1])
    return np.concatenate(batches)


def _from_shrinking_list(indices: Ints, n_rows: int) -> Ints:
    """The rows drawn when each draw takes an entry and the last entry moves into its place."""
    left, rows = np.arange(n_rows).data, []  # a memoryview indexes faster than an array
    for last, index in zip(range(n_rows - 1, -1, -1), indices.tolist(), strict=False):
        rows.append(left[index])
        left[index] = left[last]
    return np.array(rows)
