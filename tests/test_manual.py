"""Every example in the README, the manual and the docstrings runs, and shows what it says."""

import dataclasses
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


@pytest.mark.parametrize(
    "name",
    [
        "fs_correlation",
        "fs_vif",
        "fs_screen",
        "fs_principal",
        "fs_bin_redundancy",
        "threshold_path",
    ],
)
def test_docstring(name):
    run(getattr(fsel, name).__doc__, name, {name: getattr(fsel, name)})


def test_the_reference_has_every_public_name_and_signature():
    reference = (ROOT / "vignettes" / "reference.md").read_text(encoding="utf-8")
    code = " ".join(" ".join(re.findall(r"`+([^`]+)`+", reference)).split())
    words = set(re.findall(r"\w+", code))
    for name in fsel.__all__:
        item = getattr(fsel, name)
        assert name in words
        if dataclasses.is_dataclass(item) and not name.endswith("Selector"):
            fields = {f.name for f in dataclasses.fields(item) if not f.name.startswith("_")}
            assert fields <= words
        elif not name.endswith("Warning"):
            signature = inspect.signature(item)
            bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
            assert name + str(inspect.Signature(bare)).replace("'", '"') in code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
