"""`methods_text` says what was done, under every option."""

from pathlib import Path

import numpy as np
import pytest

import fsel
from fsel import fs_bin_redundancy, fs_correlation, fs_principal, fs_screen, fs_vif

from ..helpers import grouped, with_categorical
from ..r_reference.recordings import RECORDED

pytestmark = pytest.mark.usefixtures("unwarned")
CLEAN = grouped(100, 8)
HOLES = grouped(100, 8, missing=0.05)
N_COMPLETE = len(HOLES.dropna())
CLASSES = CLEAN["v0"] > 0


@pytest.mark.parametrize(
    ("call", "says", "denies"),
    [
        (lambda: fs_correlation(CLEAN, 0.6, "kendall"), ["tau-b", "larger mean"], ["Pearson"]),
        (lambda: fs_correlation(CLEAN, 0.6, prune=False), ["none was removed"], ["We removed"]),
        (lambda: fs_correlation(CLEAN, 1), ["for no pairs", "left 8 of 8"], ["We removed"]),
        (lambda: fs_correlation(CLEAN, 0.6, "mixed"), ["Pearson's correlation."], ["Cramér"]),
        (lambda: fs_correlation(with_categorical(CLEAN), 0.6, "mixed"), ["Cramér's V"], []),
        (lambda: fs_correlation(CLEAN, 0.6, lambda x, y: 0), ["user-defined"], []),
        (lambda: fs_correlation(CLEAN.corr(), 0.6, "precomputed"), ["beforehand"], ["rows"]),
        (lambda: fs_correlation(CLEAN, 0.6, rule="caret_fast"), ["exact = FALSE"], []),
        (lambda: fs_correlation(CLEAN, 0.6, rule="priority"), ["preferring earlier"], []),
        (lambda: fs_correlation(CLEAN, 0.6, priority=["v3"]), ["order that we specified"], []),
        (lambda: fs_correlation(CLEAN, 0.6, sample_frac=0.5, seed=7), ["50%", "seed 7"], []),
        (lambda: fs_correlation(HOLES, 0.6, na_rm=True, min_overlap=9), ["both", "than 9"], []),
        (lambda: fs_correlation(HOLES, 0.6, na_rm="complete"), [f"{100 - N_COMPLETE} rows"], []),
        (
            lambda: fs_correlation(CLEAN, 0.6, target="v0", keep=["v1", "v2"], ignore="v3"),
            ["the outcome, v0.", "kept v1 and v2 regardless", "not examine v3."],
            ["weighted"],
        ),
        (lambda: fs_vif(CLEAN, weights=np.ones(100)), ["were weighted."], ["missing", "nominal"]),
        (lambda: fs_vif(CLEAN, np.inf), ["exact linear combination"], ["exceeded"]),
        (lambda: fs_vif(HOLES), ["complete cases"], ["EM"]),
        (lambda: fs_vif(HOLES, na_rm="em"), ["EM algorithm"], ["complete"]),
        (lambda: fsel.VifSelector().fit(HOLES[:8]).result_, ["mean", "earlier columns"], ["EM"]),
        (lambda: fs_screen(CLEAN), ["No values were missing", "no constant columns"], ["EM"]),
        (
            lambda: fs_screen(HOLES.assign(id=np.arange(100), flat=0), target="v0", vif=None),
            ["1 constant column and 1 row identifier", "rows without the outcome"],
            ["VIF", "No values"],
        ),
        (lambda: fs_screen(HOLES, correlation=0.6), ["fewer missing values", "EM"], []),
        (lambda: fs_screen(CLEAN, max_missing=None, correlation=None), ["VIF"], ["50%", "pair"]),
        (lambda: fs_principal(HOLES, 2, na_rm=True), ["2 principal variables", "EM"], []),
        (lambda: fs_bin_redundancy(CLEAN, CLASSES, by=CLEAN["v1"] > 0), ["2 groups"], ["pilz"]),
        (lambda: fsel.read_r_result(RECORDED / "mtcars_pearson.rds"), ["featR", "7 pairs"], []),
    ],
)
def test_what_it_says(call, says, denies, tmp_path):
    result = call()
    text = result.methods_text()
    assert [words for words in says if words not in text] == []
    assert [words for words in denies if words in text] == []
    result.save(tmp_path / "result.json")
    assert fsel.read_result(tmp_path / "result.json").methods_text() == text


@pytest.mark.parametrize("path", sorted((Path(__file__).parent / "saved").glob("*.json")))
def test_an_older_file_names_its_own_release(path):
    text = fsel.read_result(path).methods_text()
    assert text.startswith(("Using fsel 0.2", "Using fsel 0.3"))
    assert "EM" not in text
