"""Columns that could be taken for something that they are not."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fsel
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


TEXT = ["z", "b", None, "c", "z", "b"]
ARROW = {
    "string_view": pa.array(TEXT, pa.string_view()),
    "encoded nulls": pa.array(TEXT).dictionary_encode(null_encoding="encode"),
    "two dictionaries": pa.chunked_array(
        pa.array(part).dictionary_encode(null_encoding="encode") for part in (TEXT[:3], TEXT[3:])
    ),
    "runs": pc.run_end_encode(pa.array(TEXT)),
}


@pytest.mark.parametrize("name", ARROW)
@pytest.mark.parametrize("in_pandas", [False, True])
def test_arrows_ways_to_hold_text(name, in_pandas):
    data = pa.table({"x": [1, 5, 2, 9, 1, 5], "label": ARROW[name]})
    data = data.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else data
    plain = {"x": [1, 5, 2, 9, 1, 5], "label": TEXT}
    ours, expected = (fs_correlation(t, 0.5, "mixed", na_rm=True) for t in (data, plain))
    assert fsel.compare(ours, expected)
    assert ours.scores["x"] == pytest.approx(np.sqrt((1 - 2 / 4) / (1 - 1 / 4)))


@pytest.mark.parametrize(
    ("values", "name"), [([1j, 2j, 3j], "complex"), (["a", [1], None], "list"), ([{}] * 3, "dict")]
)
def test_an_error_names_the_type_that_it_found(values, name):
    data = {"a": [1, 2, 4], "b": values}
    for call in (fs_vif, lambda t: fs_correlation(t, 0.9), lambda t: fs_bin_redundancy(t, "a")):
        with pytest.raises(TypeError, match=f"objects of type {name}"):
            call(data)


def test_value_labels_from_spss_get_their_own_cure():
    items = pd.DataFrame({"a": list("xyzxy"), "b": list("zzyxy")}, dtype="category")
    with pytest.raises(TypeError, match=r"convert_categoricals=False.*mixed"):
        fs_correlation(items, 0.9, "polychoric")


def test_control_characters_do_not_reach_the_terminal(capsys):
    label = "a\x1b[2J\x07\x9b\u202e"
    data = DATA.assign(**{label: DATA["v0"] * 2})
    fs_correlation(data, 0.9, keep=label, verbose=True).summary()
    print(result := fs_vif(data), *result.details.reasons["relation"])
    printed = "".join(capsys.readouterr())
    assert printed.replace("\n", "").isprintable()
    assert r"a\x1b[2J\x07\x9b\u202e = 2·v0" in printed
