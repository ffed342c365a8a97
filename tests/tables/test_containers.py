"""The same values give the same result in any container and dtype."""

from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fsel import fs_correlation

from ..helpers import METHODS, correlation, grouped

pytestmark = pytest.mark.usefixtures("unwarned")


def as_polars(frame):
    return pl.DataFrame(frame.to_dict("list"), nan_to_null=True).fill_nan(None)


CONTAINERS = {
    "nullable": lambda frame: frame.astype("Float64"),
    "nullable integers": lambda frame: frame.astype("Int16"),
    "arrow dtypes": lambda frame: frame.astype("float64[pyarrow]"),
    "objects": lambda frame: frame.astype(object).where(frame.notna(), None),
    "decimals": lambda frame: frame.map(lambda x: Decimal(x) if x == x else pd.NA),
    "sparse columns": lambda frame: frame.astype(pd.SparseDtype(float, 0)),
    "column by column": lambda frame: pd.concat([frame[c].copy() for c in frame], axis=1),
    "polars": as_polars,
    "polars integers": lambda frame: as_polars(frame).cast(pl.Int8),
    "polars decimals": lambda frame: as_polars(frame).cast(pl.Decimal(10, 0)),
    "pyarrow": pa.Table.from_pandas,
    "dict of lists": lambda frame: frame.to_dict("list"),
    "dict of series": lambda frame: {c: frame[c] if c == "v0" else frame[c][::-1] for c in frame},
    "C order": lambda frame: np.ascontiguousarray(frame),
    "Fortran order": lambda frame: np.asfortranarray(frame),
    "strided": lambda frame: np.repeat(frame.to_numpy(), 2, axis=0)[::2],
    "float32": lambda frame: frame.to_numpy(np.float32),
    "big-endian": lambda frame: frame.to_numpy().astype(">f8"),
    "object array": lambda frame: frame.to_numpy(object),
    "masked": lambda frame: np.ma.array(frame.fillna(99).to_numpy(int), mask=frame.isna()),
    "records": lambda frame: frame.to_records(index=False),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_container(container, method):
    frame = grouped(80, 8, method, missing=0.03).round()
    arguments = {"method": method, "na_rm": True, "sample_frac": 0.9, "seed": 1}
    expected = fs_correlation(frame, 0.5, **arguments)
    result = fs_correlation(CONTAINERS[container](frame), 0.5, **arguments)
    assert_array_equal(result.details.corr_matrix, expected.details.corr_matrix)
    assert [f"v{str(label).lstrip('v')}" for label in result.dropped] == expected.dropped != []


@pytest.mark.parametrize("method", METHODS)
def test_memory_mapped(method, tmp_path):
    values = grouped(60, 6, method).to_numpy()
    np.save(tmp_path / "table.npy", values)
    mapped = fs_correlation(np.load(tmp_path / "table.npy", mmap_mode="r"), 0.5, method, ignore=0)
    assert mapped.scores.equals(fs_correlation(values, 0.5, method, ignore=0).scores)
    assert values[:, mapped.selected].shape[1] == len(mapped.selected)


LEVELS, ANSWERS = ["low", "mid", "high"], ["mid", "low", None, "high", "mid", "high", "low"]
ORDERED = pd.Categorical(ANSWERS, LEVELS, ordered=True)


@pytest.mark.parametrize("method", ["spearman", "kendall", "polychoric"])
@pytest.mark.parametrize(
    "make",
    [
        lambda y: pd.DataFrame({"x": ORDERED, "y": y}),
        lambda y: pl.DataFrame({"x": pl.Series(ANSWERS, dtype=pl.Enum(LEVELS)), "y": y}),
        lambda y: pa.table({"x": pa.array(ORDERED), "y": y}),
        lambda y: pa.table({"x": pa.array(ORDERED), "y": y}).to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["pandas", "polars", "pyarrow", "arrow dtypes"],
)
def test_ordered_levels_count_in_their_order(make, method):
    y = [2, 1, 1, 3, 3, 2, 2]
    expected = correlation([1, 0, None, 2, 1, 2, 0], y, method, na_rm=True)
    assert fs_correlation(make(y), 0, method, na_rm=True).pairs["Correlation"][0] == expected


@pytest.mark.parametrize(
    "flag",
    [
        ["no", "no", "Yes", None, "Yes"],
        ["é", "é", "F", None, "F"],
        pd.Categorical(["z", "z", "a", None, "a"], ["z", "unused", "a"]),
        pd.array([False, False, True, None, True], "boolean"),
        pl.Series([False, False, True, None, True]),
        pl.Series(["a", "a", "b", None, "b"], dtype=pl.Categorical),
        pd.to_datetime(["2020-01-01", "2020-01-01", "2021-01-01", None, "2021-01-01"]),
        [-2, -2, np.inf, np.nan, np.inf],
    ],
)
def test_two_valued_columns_of_any_type(flag):
    x = [1, 2, 4, 5, 9]
    expected = correlation(x, [0, 0, 1, None, 1], "pointbiserial", na_rm=True)
    assert correlation(x, flag, "pointbiserial", na_rm=True) == expected > 0


@pytest.mark.parametrize("third", [-1, 2])
@pytest.mark.parametrize("container", ["pandas", "polars", "array", "sparse", "dask"])
def test_one_row_with_a_third_value_makes_a_flag_continuous(container, third):
    flags = (grouped(20_000, 3) > 0).astype(np.int64)
    flags.iloc[1, 0] = third  # which no sample of rows holds, nor the last partition
    data = {
        "pandas": lambda: flags.astype({"v2": np.int8}),
        "polars": lambda: pl.DataFrame(flags.to_dict("list")),
        "array": flags.to_numpy,
        "sparse": lambda: sparse.csr_array(flags.to_numpy()),
        "dask": lambda: dd.from_pandas(flags, 2),
    }[container]()
    kinds = fs_correlation(data, 0.5, "pointbiserial").details.kinds
    assert kinds.tolist() == ["number", "ordered", "ordered"]


@pytest.mark.parametrize("hidden", [0, -(2**62)])
def test_what_a_mask_hides_does_not_matter(hidden):
    values = np.ma.masked_equal([[1, 2], [hidden, 5], [3, 6], [4, 8]], hidden)
    assert fs_correlation(values, 0.99, na_rm=True).pairs["Correlation"].tolist() == [1]
    assert fs_correlation(np.ma.array(values.data, mask=True), 0.5).selected == [0, 1]
