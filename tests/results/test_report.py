"""The sentences of `report()` that no filter writes itself."""

from functools import partial

import pytest

from fsel import fs_correlation, fs_screen, fs_vif

from ..helpers import with_correlations


@pytest.mark.parametrize("select", [partial(fs_correlation, threshold=0.9), fs_vif, fs_screen])
def test_an_ignored_column_is_described_by_its_role(mtcars, select):
    result = select(mtcars, target="mpg", weights="carb", ignore="gear")
    report = result.report()

    assert report.loc[report["status"] == "ignored", "reason"].to_dict() == {
        "mpg": "It holds the target.",
        "gear": "It was not examined.",
        "carb": "It holds the weights.",
    }


def test_a_reason_says_when_the_column_that_it_blames_was_dropped_too():
    # A chain: c is dropped in favour of b, and then b in favour of a.
    data = with_correlations("abcd", [0.92, 0.8, 0.1, 0.95, 0.3, 0.5])
    reasons = fs_correlation(data, 0.9).report()["reason"]

    assert reasons.to_dict() == {
        "a": "It was selected.",
        "b": "Its correlation with a is 0.920, beyond the threshold of 0.9.",
        "c": (
            "Its correlation with b is 0.950, beyond the threshold of 0.9. "
            "The selection also lacks b."
        ),
        "d": "It was selected.",
    }
