"""Columns that could be taken for something that they are not."""

import io
import re

import dask.dataframe as dd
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
    assert ours.scores["x"] == pytest.approx(1)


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


AMOUNTS = np.arange(300) % 40 * 125.5
DAYS = pd.Timestamp("2020-01-13") + pd.to_timedelta(np.arange(300) % 40, "D")
WRITTEN = {
    "padding": ([f" {x:.0f}" for x in 2 * AMOUNTS], 2 * AMOUNTS),
    "currency": ([f"${x:,.2f}" for x in AMOUNTS], AMOUNTS),
    "euros": ([f"{x:.2f} €".replace(".", ",") for x in -AMOUNTS], -AMOUNTS),
    "percent": ([f"{x}%" for x in AMOUNTS], AMOUNTS),
    "thousands": ([f"{x:,.0f}".replace(",", " ") for x in 2000 * AMOUNTS], 2000 * AMOUNTS),
    "dates": (DAYS.strftime("%Y-%m-%d").tolist(), DAYS),
}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, "dask"])
@pytest.mark.parametrize("name", WRITTEN)
def test_the_cure_works_in_the_users_library(name, make):
    text, meant = WRITTEN[name]
    columns = {"v": DATA["v0"].to_numpy(), "x": text}
    data = dd.from_pandas(pd.DataFrame(columns), 2) if make == "dask" else make(columns)
    with pytest.raises(TypeError, match="stored as text") as error:
        fsel.fs_screen(data)
    cure = re.search(r"'x' \(with .*\): `(.*)`", str(error.value))[1]
    assert ("pd." in cure) == (make in (pd.DataFrame, pa.table))
    cured = eval(cure, {"data": data, "pd": pd, "pl": pl, "dd": dd})
    assert list(cured) == list(meant)


def test_one_error_lists_all_such_columns():
    columns = {name: text for name, (text, _) in WRITTEN.items()}
    with pytest.raises(TypeError, match="numbers and dates") as error:
        fs_vif(columns)
    assert all(f"'{name}'" in str(error.value) for name in WRITTEN)


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y", "%m/%d/%y", "%b %d, %Y"])
def test_dates_that_identify_rows_are_dropped_by_the_screen(form):
    data = DATA.assign(day=pd.date_range("2020", periods=300).strftime(form))
    assert "pd.to_datetime(data['day']" in fsel.fs_screen(data).report().loc["day", "reason"]
    with pytest.raises(TypeError, match="dates stored as text"):
        fsel.fs_screen(data, keep="day")


def test_other_advice_is_in_the_users_library():
    data = pl.DataFrame({"a": [1, 2, 3], "b": list("xyz")})
    for call in (lambda: fs_correlation(data, 0.9, "spearman"), lambda: fsel.fs_principal(data, 1)):
        with pytest.raises(TypeError, match=r"pl\.Enum|data\.to_dummies") as error:
            call()
        assert not re.search(r"pd\.|astype", str(error.value))


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_wrong_separator_is_suggested(separator):
    data = pd.read_csv(io.StringIO("x;y\n1;2\n".replace(";", separator)))
    with pytest.raises(ValueError, match=re.escape(f"{separator!r} as its separator")):
        fsel.fs_screen(data, target="y")
