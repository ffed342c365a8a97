"""Files that 2a66eb6 (version 0.3.0) saved, beside the model matrices that it gave."""

import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import fsel

from .houses import houses

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("name", ["screen", "vif", "polars"])
def test_the_model_matrix_is_what_it_was(name, tmp_path):
    data = pl.from_pandas(houses()) if name == "polars" else houses()
    then = pd.read_csv(SAVED / f"0.3.0_{name}.csv")
    result = fsel.read_result(SAVED / f"0.3.0_{name}.json")
    assert_frame_equal(result.model_matrix(data), then, check_exact=True)

    result.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["format_version"] == 2
    selector = fsel.ScreenSelector if name == "screen" else fsel.VifSelector
    step = selector.from_result(tmp_path / "again.json", encode=True).set_output(transform="pandas")
    assert_frame_equal(step.transform(data), then, check_exact=True)


@pytest.mark.parametrize("path", sorted(SAVED.glob("0.3.0_*.json")), ids=lambda path: path.stem)
def test_it_opens_whole(path, tmp_path):
    content = json.loads(path.read_text())
    result = fsel.read_result(path)
    assert (result.selected, result.dropped) == (content["selected"], content["dropped"])
    result.save(tmp_path / "again.json")
    again = fsel.read_result(tmp_path / "again.json")
    assert fsel.compare(again, result, tolerance=0)
    assert_frame_equal(again.report(), result.report())
    assert repr(again) == repr(result)


def test_a_screen_without_a_vif_step_had_no_coding():
    result = fsel.read_result(SAVED / "0.3.0_screen_without_vif.json")
    with pytest.raises(ValueError, match=r"fsel 0\.3\.0.*Run `fs_screen` again"):
        result.model_matrix(houses())


def test_an_old_file_refuses_times_in_another_zone():
    data = houses()
    data["sold"] = data["sold"].dt.tz_localize("Asia/Tokyo")
    with pytest.raises(TypeError, match="time zone"):
        fsel.read_result(SAVED / "0.3.0_vif.json").model_matrix(data)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("column", "field", "value"),
    [
        ("state", "level_values", [1.0, 2.0]),
        ("state", "level_values", None),
        ("state", "level_values", [0, "one", 2]),
        ("state", "levels", ["poor", "good"]),
        ("garage", "indicators", [1]),
        ("garage", "indicators", [1, 1]),
        ("garage", "indicators", [1, -1]),
        ("garage", "indicators", [1, 3]),
        ("garage", "levels", None),
        ("sold", "origin", "2020"),
        ("area", "origin", None),
    ],
)
def test_a_damaged_coding_is_refused(version, column, field, value, tmp_path):
    path = tmp_path / "vif.json"
    source = SAVED / "0.3.0_vif.json"
    if version == 2:
        fsel.fs_vif(houses()).save(path)
        source = path
    content = json.loads(source.read_text())
    old_order = ["levels", "level_values", "indicators", "origin"]
    key = field if version == 2 else old_order.index(field)
    content["details"]["codings"][content["selected"].index(column)][key] = value
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match="is damaged"):
        fsel.read_result(path)
