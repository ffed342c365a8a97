"""The sentences of `report()` that no filter writes itself."""

from functools import partial

import pytest

from fsel import fs_correlation, fs_principal, fs_screen, fs_vif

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
        "a": "It was kept in place of b.",
        "b": "Its correlation with a is 0.920, beyond the threshold of 0.9.",
        "c": (
            "Its correlation with b is 0.950, beyond the threshold of 0.9. "
            "The selection also lacks b."
        ),
        "d": "Its largest absolute correlation is only 0.500.",
    }


def test_a_selected_column_has_a_reason_of_its_own(mtcars):
    def reason(result, name):
        return result.report().loc[name, "reason"]

    screen = fs_screen(mtcars, keep="wt")
    assert reason(screen, "wt") == "It is in `keep`."
    vif = screen.details.final_vif["qsec"]
    assert reason(screen, "qsec") == f"Its VIF among the selected columns is {vif:.2f}."
    assert reason(fs_screen(mtcars, vif=None), "qsec") == "It passed every check."
    assert reason(fs_principal(mtcars, 2), "gear") == (
        "It entered at step 2, after which 76.2% was explained."
    )


def test_a_screens_summary_gives_the_reasons(mtcars, capsys):
    result = fs_screen(mtcars.assign(flat=1))
    result.summary()
    lines = capsys.readouterr().out.splitlines()
    assert "  flat: It is constant." in lines
    assert "0.0000" not in "".join(lines)
    assert lines[-1] == result.methods_text()


def test_the_vif_plot_marks_a_column_that_inflates_another(mtcars):
    result = fs_vif(mtcars, 5, target="mpg")
    ax = result.plot()
    (marks,) = [c for c in ax.collections if c.get_label() == "dropped for inflating another"]
    assert len(marks.get_offsets()) == result.reasons["inflates"].count() > 0
