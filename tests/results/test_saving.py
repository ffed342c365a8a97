"""Results as JSON files."""

import datetime as dt
import json
import os
import pickle
from decimal import Decimal
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import fsel
from fsel import compare, fs_bin_redundancy, fs_correlation, fs_vif, read_result

from ..helpers import grouped
from ..r_reference import bridge
from ..r_reference.recordings import RECORDED, load_table

pytestmark = pytest.mark.usefixtures("unwarned")
SAMPLES = Path(__file__).parent / "saved"

FILTERS = {
    "correlation": lambda data, y: fs_correlation(data, 0.5, na_rm=True, target=y, diag_value=None),
    "long": lambda data, y: fs_correlation(data, 0.5, output_format="data.frame", prune=False),
    "no pairs": lambda data, y: fs_correlation(data, 1, sample_frac=0.9),
    "vif": lambda data, y: fs_vif(data, 2, keep=[data.columns[1]], priority=data.count()),
    "no drops": lambda data, y: fs_vif(data.iloc[:, :2], np.inf),
    "bins": lambda data, y: fs_bin_redundancy(data, y, 0.6),
    "bins by": lambda data, y: fs_bin_redundancy(data, y, 0.6, by=np.arange(len(y)) % 2),
}
LABELS = {
    "text": pd.Index(["größe", "<b>", "NA", "1", '"\n', "\N{GRINNING FACE}"]),
    "integers": pd.Index([5, 3, 2**60, -1, 0, 1], name="code"),
    "levels": pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]], names=["x", None]),
    "dates": pd.date_range("2020-03-27", periods=6, tz="Europe/Berlin"),
    "periods": pd.period_range("2020", periods=6, freq="Q"),
    "intervals": pd.interval_range(0, 6),
    "mixed": pd.Index(
        [1, "1", 2.5, ("a", (2, None)), dt.date(2020, 1, 1), Decimal("7.10")], object
    ),
    "others": pd.Index(
        [b"x", dt.time(3), dt.datetime(2020, 1, 1), pd.Timedelta(1), True, np.inf], object
    ),
}


def table_with(labels):
    data = grouped(80, 6, missing=0.02)
    return data.assign(v4=1.0, v5=2 * data["v0"]).set_axis(labels, axis=1), data["v1"] > 0


def refuse(constant):
    pytest.fail(f"{constant} is not strict JSON")


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("name", FILTERS)
def test_what_is_read_back_is_what_was_saved(name, labels, tmp_path):
    data, y = table_with(LABELS[labels])
    result, path = FILTERS[name](data, y), tmp_path / "result.json"
    result.save(path, matrix=True)
    json.loads(path.read_text(), parse_constant=refuse)
    read = read_result(path)

    assert compare(read, result, tolerance=0)
    assert compare(path, str(path))
    assert (repr(read), read._repr_html_(), read.call) == (
        repr(result),
        result._repr_html_(),
        result.call,
    )
    assert read.options == result.options
    assert list(map(type, read.details.columns)) == list(map(type, result.details.columns))
    assert read.details.columns == result.details.columns
    for field in (
        "pairs",
        "reasons",
        "groups",
        "corr_matrix",
        "masks",
        "kinds",
        "final_vif",
        "bins",
    ):
        ours, theirs = getattr(read.details, field, None), getattr(result.details, field, None)
        if isinstance(theirs, pd.DataFrame | pd.Series):
            assert ours.to_csv() == theirs.to_csv()
        else:
            assert ours == theirs
    if name != "long":
        assert read.transform(data).equals(result.transform(data))


def test_the_matrix_is_saved_only_on_request(mtcars, tmp_path):
    result, path = fs_correlation(mtcars, 0.7), tmp_path / "result.json"
    result.save(path)
    read = read_result(path)
    assert read.details.corr_matrix is None
    assert_frame_equal(read.groups, result.groups)
    assert_frame_equal(read.details.reasons, result.details.reasons)
    assert_series_equal(read.scores, result.scores)
    plt.switch_backend("agg")
    assert "flagged pairs only" in read.plot().get_title()
    plt.close("all")
    with pytest.raises(ValueError, match="no matrix to save"):
        read.save(path, matrix=True)


def test_an_unseeded_sample_can_be_drawn_again(tmp_path):
    data = grouped(500, 40)
    fs_correlation(data, 0.6, sample_frac=0.2, keep=list(data)[:30]).save(tmp_path / "result.json")
    read = read_result(tmp_path / "result.json")
    assert compare(fs_correlation(data, **read.options), read)


def test_a_result_from_r(tmp_path):
    theirs = fsel.read_r_result(RECORDED / "mtcars_pearson.rds")
    theirs.save(tmp_path / "saved", matrix=True)
    assert compare(tmp_path / "saved", theirs, tolerance=0).compared_matrices


def test_a_failed_write_leaves_the_old_file(mtcars, tmp_path, monkeypatch):
    path = tmp_path / "result.json"
    fs_correlation(mtcars, 0.8).save(path)
    before = path.read_bytes()
    with pytest.raises(TypeError, match="frozenset"):
        fs_correlation(mtcars.rename(columns={"wt": frozenset()}), 0.5).save(path)

    def disk_is_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(OSError, match=r"No space.*result\.json"):
        fs_correlation(mtcars, 0.5).save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_a_damaged_file_gets_a_clear_error(sample, tmp_path):
    text, path = sample.read_text(), tmp_path / "damaged.json"
    saved = json.loads(text)
    variants = ["", text[: len(text) // 2], "[]", "[" * 10**5, "\x00\xff"]
    variants += [json.dumps(saved | {"selected": saved["selected"][1:]})]
    variants += [json.dumps(saved | {"features": [{"type": "eval", "value": ["1"]}]})]
    for key in saved.keys() - {"fsel_version", "n_incomplete", "facts", "software"}:
        variants.append(json.dumps({k: v for k, v in saved.items() if k != key}))
    for key in ("format_version", "scores", "details", "options", "dropped", "columns"):
        variants += [json.dumps(saved | {key: odd}) for odd in (None, "x", [None])]
    for variant in variants:
        path.write_text(variant, encoding="utf-8")
        with pytest.raises(ValueError, match=r"damaged\.json is (damaged|JSON, but not)"):
            read_result(path)


def test_a_newer_format(tmp_path):
    saved = json.loads((SAMPLES / "format1_vif.json").read_text())
    (tmp_path / "new.json").write_text(json.dumps(saved | {"format_version": 3}))
    with pytest.raises(ValueError, match=r"newer fsel.*Upgrade"):
        read_result(tmp_path / "new.json")
    (tmp_path / "new.json").write_text(json.dumps(saved | {"a later key": 1}))
    assert read_result(tmp_path / "new.json").selected


def results_in_the_samples():
    cars = load_table("mtcars")
    return {
        "format1_correlation": fs_correlation(cars, 0.7, sample_frac=0.9, seed=1),
        "format1_labels": FILTERS["correlation"](*table_with(LABELS["mixed"])),
        "format1_vif": fs_vif(cars.assign(kg=cars["wt"] * 454, flat=1), 5, ignore="mpg"),
        "format1_bin_redundancy": fs_bin_redundancy(cars, "am", 0.7, by="vs"),
    }


def test_files_of_every_released_format_still_open():
    """The files in saved/ are never edited. A new format adds files of its own."""
    expected = results_in_the_samples()
    assert {path.stem for path in SAMPLES.glob("format1_*.json")} == set(expected)
    for name, result in expected.items():
        read = read_result(SAMPLES / f"{name}.json")
        assert compare(read, result)
        assert (repr(read), read._repr_html_()) == (repr(result), result._repr_html_())
        assert read.options.items() <= result.options.items()


@bridge.needs_r
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_jsonlite_reads_it(sample):
    saved, result = bridge.r(f'jsonlite::fromJSON("{sample.as_posix()}")'), read_result(sample)
    assert len(saved.rx2("selected")) == len(result.selected)
    assert bridge.r("is.numeric")(saved.rx2("scores"))[0]
    np.testing.assert_allclose(list(saved.rx2("scores")), result.scores)


@pytest.mark.parametrize("second", [[1, np.nan, 2], ["x", np.nan, "y"]])
@pytest.mark.parametrize("name", ["correlation", "vif", "bins by"])
def test_nan_in_a_level_of_the_labels(name, second, tmp_path):
    labels = pd.MultiIndex.from_product([["a", "b"], second]).take([1, 0, 2, 3, 5, 4])
    data, y = table_with(labels)
    result = FILTERS[name](data, y)
    result.save(tmp_path / "result.json")
    read = read_result(tmp_path / "result.json")
    assert compare(read, result, tolerance=0)
    assert repr(read) == repr(result)
    assert read.transform(table_with(labels)[0]).equals(data[result.selected])
    selector = pickle.loads(pickle.dumps(fsel.VifSelector().fit(data)))
    assert selector.get_support().tolist() == [True] * 4 + [False] * 2


def damaged(value):
    """Every way to spoil one place in a JSON value, looking at the first item of each list."""
    yield from (None, "x", 1.5, [], [None], [[1]], {})
    if isinstance(value, dict):
        for key, item in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: other} for other in damaged(item))
    elif isinstance(value, list) and value:
        yield from (value[1:], [*value, value[0]], [*value[:-1], value[0]])
        yield from ([other, *value[1:]] for other in damaged(value[0]))


@pytest.mark.slow
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_a_file_that_opens_can_be_used(sample, tmp_path):
    saved, whole, path = json.loads(sample.read_text()), read_result(sample), tmp_path / "a.json"
    errors = []
    for details in damaged(saved["details"]):
        path.write_text(json.dumps(saved | {"details": details}))
        try:
            read = read_result(path)
        except ValueError as error:
            errors.append(str(error))
            continue
        assert repr(read) + read._repr_html_() + repr(compare(read, whole))
        assert repr(compare(whole, read))
    assert len(errors) > 100
    assert all("is damaged" in error for error in errors)
