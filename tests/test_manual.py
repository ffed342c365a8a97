"""Every example in the README, the manual and the docstrings runs, and shows what it says."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import fsel

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "vignettes").glob("*.md"))]


def examples(page):
    return "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


def run(text, name, names):
    test = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    with pd.option_context("display.width", 100, "display.max_columns", 20):
        failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(
            test
        )
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "vignettes" / "data", tmp_path / "vignettes" / "data")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    run(examples(page), page.name, {})


@pytest.mark.parametrize("name", ["fs_correlation", "fs_bin_redundancy"])
def test_docstring(name):
    run(getattr(fsel, name).__doc__, name, {name: getattr(fsel, name)})


def test_the_reference_has_every_public_name_and_parameter():
    reference = (ROOT / "vignettes" / "reference.md").read_text(encoding="utf-8")
    for name in fsel.__all__:
        parameters = (
            [] if name.endswith("Warning") else inspect.signature(getattr(fsel, name)).parameters
        )
        assert [word for word in [name, *parameters] if word not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
