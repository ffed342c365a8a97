"""What the pictures show."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from fsel import fs_bin_redundancy, fs_correlation, fs_vif

from ..helpers import grouped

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
    assert [text.get_text() for text in ax.get_legend().texts] == ["dropped", "group", "undefined"]


def test_a_large_heat_map_names_the_survivors():
    result = fs_correlation(grouped(400, 200), 0.5)
    ax = result.plot()
    assert ax.images[0].get_array().shape == (200, 200)
    assert not ax.texts
    assert sorted(names(ax)) == sorted(result.selected)
    assert np.diff(ax.get_yticks()).min() > 2


def test_too_many_survivors_to_name():
    result = fs_correlation(grouped(40, 900), 0.8)
    ax = result.plot()
    assert 100 < len(names(ax)) <= 150
    assert result.groups["kept"].mode()[0] in names(ax)


def test_the_scale_is_fixed_and_the_bar_marks_the_threshold():
    data = grouped(50, 20).mul(0.1).add(np.arange(50) / 30, axis=0)
    result = fs_correlation(data, 0.97)
    (image,) = result.plot().images
    assert image.get_clim() == (0, 1)
    assert fs_correlation(data.assign(v0=-data["v0"]), 0.97).plot().images[0].get_clim() == (-1, 1)
    assert [line.get_ydata()[0] for line in image.colorbar.ax.lines] == [0.97]


def test_vif_before_and_after(mtcars):
    result = fs_vif(mtcars.assign(**{"$2 wt$": 2 * mtcars["wt"]}, flat=1), 5)
    ax = result.plot()
    points = {p.get_label(): p.get_offsets() for p in ax.collections}
    assert {names(ax)[int(y)] for y in points["infinite"][:, 1]} == {"wt", "$2 wt$"}
    assert {names(ax)[int(y)]: x for x, y in points["after"]} == result.details.final_vif.to_dict()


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


def test_a_pixel_shows_its_strongest_cell():
    data = np.random.default_rng(0).normal(size=(200, 1200))
    data[:, 700] = -data[:, 3]
    pixels = fs_correlation(data, 0.9).plot().images[0].get_array()
    assert pixels.shape == (500, 500)
    assert pixels.min() == pytest.approx(-1)
