"""Columns that could be taken for something that they are not."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fsel import fs_bin_redundancy, fs_correlation, fs_vif

from ..helpers import grouped

DATA = grouped(300, 3)
WHOLE = (np.arange(300) % 40 + 100).astype(str).astype(object)
CALLS = {
    "pearson": lambda text: fs_correlation(DATA.assign(x=text), 0.9),
    "mixed": lambda text: fs_correlation(DATA.assign(x=text), 0.9, "mixed"),
    "function": lambda text: fs_correlation(DATA.assign(x=text), 0.9, lambda x, y: 0),
    "target": lambda text: fs_correlation(DATA, 0.9, target=text),
    "vif": lambda text: fs_vif(DATA.assign(x=text)),
    "bins": lambda text: fs_bin_redundancy(DATA.assign(x=text), DATA["v0"] > 0),
    "classes": lambda text: fs_bin_redundancy(DATA, text),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("text", "named"),
    [
        ([*WHOLE[2:], " NA", "?"], r"' NA', '\?'"),
        ([*np.arange(299) % 40 * 0.5, " "], "' '"),
        (WHOLE + ".25", "'100.25'"),
        (WHOLE + ",5", "'100,5'"),
    ],
    ids=["strays", "objects", "fractions", "commas"],
)
def test_numbers_stored_as_text_are_refused(call, text, named):
    with pytest.raises(TypeError, match=f"{named}.*pd.to_numeric") as error:
        CALLS[call](text)
    assert "mixed" not in str(error.value)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(WHOLE),
        pd.Series([*("0" + WHOLE[1:]), "unknown"]),
        pd.Series(np.where(np.arange(300) % 4, WHOLE + ".1", "V" + WHOLE)),
        pd.Series(WHOLE + ".5", dtype="category"),
        pl.Series(list(WHOLE + ".5"), dtype=pl.Categorical),
        pa.array(WHOLE + ".5").dictionary_encode(),
    ],
    ids=["postcodes", "leading zeros", "diagnoses", "pandas", "polars", "arrow"],
)
def test_codes_and_categoricals_stay_labels(column):
    assert fs_vif({**DATA, "x": column}).details.kinds["x"] == "nominal"
