"""fs_bin_redundancy on all pairs, beside the plain way to count them."""

import itertools
from functools import partial

import numpy as np

from fsel import fs_bin_redundancy

from .report import best_time, in_turns, peak_bytes


def run(report):
    rng = np.random.default_rng(0)
    # Independent features mask nothing, so every pair is evaluated.
    values, classes = rng.standard_normal((10_000, 784)), rng.integers(10, size=10_000)
    select = partial(fs_bin_redundancy, values, classes)
    assert select().details.n_evaluated == 784 * 783 // 2
    bins = np.digitize(values.T, [-0.43, 0.43]).copy()
    keys = (classes * 3 + bins) * 3

    def count_all_pairs():
        for i, j in itertools.combinations(range(len(bins)), 2):
            np.bincount(keys[i] + bins[j], minlength=90)

    name = "bin redundancy, 10,000 × 784"
    seconds, (loop, _) = in_turns(select, partial(best_time, count_all_pairs))
    report.publish(name, seconds, peak_bytes(select), "a numpy.bincount loop", loop)
    report.row(
        name, seconds, "numpy.bincount loop", loop, loop / 3, peak_bytes(select), values.nbytes
    )
