"""What the pictures show."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from fsel import fs_bin_redundancy, fs_correlation

from .helpers import grouped

pytestmark = pytest.mark.usefixtures("unwarned")


@pytest.fixture(autouse=True)
def off_screen():
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("output_format", ["matrix", "data.frame"])
def test_heat_map(output_format):
    x, y = np.random.default_rng(0).random((2, 30))
    data = {"x": x, "y": y, "flat": 0 * x, "x2": -x, r"$a_\b$": y}
    result, ax = fs_correlation(data, 0.9, output_format=output_format), plt.subplots()[1]
    assert result.plot(ax) is ax
    place = names(ax).index
    assert abs(place("x") - place("x2")) == abs(place("y") - place(r"$a_\b$")) == 1
    assert ax.images[0].get_array()[place("x"), place("x2")] == -1
    assert ax.images[0].get_array().mask[place("flat"), place("x")]
    assert [text.get_text() for text in ax.texts].count("−1.00") == 2
    assert set(ax.lines[0].get_xdata()) == set(map(place, result.dropped))
    assert [text.get_text() for text in ax.get_legend().texts] == ["dropped", "undefined"]


def test_a_large_heat_map_has_no_writing():
    ax = fs_correlation(grouped(40, 500), 0.8).plot()
    assert ax.images[0].get_array().shape == (500, 500)
    assert not ax.texts
    assert not names(ax)


def test_without_a_matrix_the_flagged_pairs_are_drawn(mtcars):
    result = fs_correlation(mtcars, 0.8, output_format="none")
    ax = result.plot()
    assert sorted(names(ax)) == sorted(result.redundant)
    assert len(ax.texts) == 2 * len(result.pairs)
    assert "No pair" in fs_correlation(mtcars, 1, output_format="none").plot().texts[0].get_text()


def test_ranked_scores(mtcars):
    result = fs_bin_redundancy(mtcars.assign(kg=mtcars["wt"] * 453.6), "am")
    ax = result.plot()
    assert result.scores[names(ax)].is_monotonic_decreasing
    (masked,) = (points for points in ax.collections if points.get_label() == "masked")
    assert {names(ax)[int(y)] for y in masked.get_offsets()[:, 1]} == set(result.dropped) >= {"kg"}
