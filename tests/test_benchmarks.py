"""The benchmark's check that fsel and a peer computed the same matrix."""

import numpy as np
import pytest

from benchmarks.against_peers import check_agreement

MATRIX = np.corrcoef(np.random.default_rng(0).random((4, 20)))


@pytest.mark.parametrize("method", ["pearson", "pointbiserial", "polychoric"])
def test_a_wrong_or_empty_matrix_is_caught(method):
    check_agreement(MATRIX, MATRIX.copy(), method)
    empty = MATRIX * np.nan
    for ours, theirs in ((empty, MATRIX), (MATRIX, empty), (empty, empty), (MATRIX + 0.01, MATRIX)):
        with pytest.raises(AssertionError):
            check_agreement(ours, theirs, method)
