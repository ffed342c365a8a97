"""Each way to Pearson's sums, against whole-number arithmetic or the way that it replaces."""

from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fsel._measures.measure import Tile
from fsel._measures.pearson.constants import are_constant
from fsel._measures.pearson.deviations import Scale
from fsel._measures.pearson.pair_by_pair import SeparatePairs
from fsel._measures.pearson.whole_numbers import whole_number_sums
from fsel._tables.array import ArrayTable
from fsel._tables.containers import in_memory_container

from ..helpers import grouped, measure_of

HOLDERS = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "column by column": lambda values: dict(enumerate(values.T)),
    "frame": pd.DataFrame,
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("spoiler", [0, 128, -129, 1000, np.nan])
@pytest.mark.parametrize("symmetric", [True, False])
def test_whole_numbers_have_exact_sums(holder, spoiler, symmetric):
    values = np.random.default_rng(0).choice([-128.0, 127, 125, 1], (20_000, 6))
    values[-7, 1] = spoiler
    table = in_memory_container(HOLDERS[holder](values)).table(np.arange(6))
    tile = Tile.square(np.arange(6)) if symmetric else Tile(np.array([0, 4]), np.arange(1, 4))
    centres = np.array([0.0, 3, -100, 127, 5, 0])
    scale = Scale(np.zeros(6, np.int32), centres, np.ones(6, bool), looks_whole=True)
    sums = whole_number_sums(table, tile, scale[tile.left], scale[tile.right])

    present, deviations = ~np.isnan(values) * 1, np.nan_to_num(values - centres).astype(np.int64)
    x, y = deviations[:, tile.left].T, deviations[:, tile.right]
    has_x, has_y = present[:, tile.left].T, present[:, tile.right]
    expected = {"n_rows": has_x @ has_y, "xy": x @ y, "x": x @ has_y, "xx": x**2 @ has_y}
    assert sums.are_exact
    for name, total in (expected | {"y": has_x @ y, "yy": has_x @ y**2}).items():
        assert_array_equal(np.broadcast_to(getattr(sums, name), tile.shape), total)


@pytest.mark.parametrize("spoiler", [0.5, 1e-300, 256, 2.0**32, np.inf, np.nan])
def test_only_bytes_are_read_as_bytes(spoiler):
    values = np.array([[-128.0, 127, -0.0], [1, 2, 3]])
    assert_array_equal(ArrayTable.of_numbers(values).read_bytes(np.arange(2)), values)
    values[1, 2] = spoiler
    assert ArrayTable.of_numbers(values).read_bytes(np.arange(2)) is None


@pytest.mark.parametrize("n_rows", [12, 40_000])
def test_constants_on_shared_rows(n_rows):
    rows = np.arange(n_rows)
    half, third = rows // (n_rows // 2), rows % 3
    own = [0.1 + half, 0.3 * third, np.where(rows == n_rows - 1, np.nextafter(0.1, 1), 0.1)]
    asked = [half == 0, half == 1, third == 2, rows >= 0, rows < 0]
    values = np.array([*own, *(np.where(mask, rows, np.nan) for mask in asked)])
    first, second = np.divmod(np.arange(15), 5)
    expected = [len(np.unique(own[i][asked[j]])) == 1 for i, j in zip(first, second, strict=True)]
    assert are_constant(ArrayTable.of_numbers(values), first, second + 3).tolist() == expected


@pytest.mark.parametrize("n_rows", [40, 20_000])
def test_separate_pairs_equal_a_tile_to_the_last_bit(n_rows):
    data = grouped(n_rows, 8, gaps=0.3).to_numpy(copy=True)
    data[: n_rows // 2, 0], data[5, 1], data[:, 2] = np.nan, 1e3, data[:, 3] * 1.8 + 32
    exact, (first, second) = measure_of("pearson", data, True).exact, np.triu_indices(8, 1)
    assert_array_equal(
        exact._pair_by_pair(SeparatePairs.of(exact.table, first, second)),
        exact.block(Tile.square(np.arange(8)))[first, second],
    )


def test_a_lone_outlier_takes_a_column_s_whole_length():
    data = grouped(500, 6).to_numpy(copy=True)
    data[3, :4] = 2.0**20 - 1, -(2.0**20), 3e5, 1e9
    matrix = measure_of("pearson", data, False).exact_block(Tile.square(np.arange(6)))
    columns = [list(map(Fraction, column)) for column in data.T]

    def covariance(x, y):
        return float((sum(map(Fraction.__mul__, x, y)) - sum(x) * sum(y) / 500) / 499)

    spreads = np.sqrt([covariance(x, x) for x in columns])
    covariances = np.array([[covariance(x, y) for y in columns] for x in columns])
    assert_array_equal(matrix, np.clip(covariances / np.outer(spreads, spreads), -1, 1))


def test_huge_numbers_are_whole_but_their_sums_are_not_exact():
    data = np.round(grouped(50, 4, gaps=0.2).to_numpy() * 10)
    tile = Tile(np.arange(2), np.arange(2, 4))
    expected = measure_of("pearson", data, True).exact_block(tile)
    data[:, 3] *= 2.0**700
    assert_array_equal(measure_of("pearson", data, True).exact_block(tile), expected)


@pytest.mark.parametrize("offset", [1000, 12_000_000])
def test_whole_numbers_far_from_zero_keep_the_last_bit(offset):
    flags = np.array(list(product([0, 0, 1], [0] * 18 + [1])), float)
    data, tile = np.c_[flags, flags.sum(axis=1)], Tile.square(np.arange(3))
    matrix = measure_of("pearson", data + offset, False).exact_block(tile)
    assert matrix[0, 1] == 0
    assert_array_equal(matrix, measure_of("pearson", data, False).exact_block(tile))
