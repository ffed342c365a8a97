"""Every example in the README, the manual and the docstrings runs, and shows what it says."""

import dataclasses
import doctest
import inspect
import re
import shutil
from operator import attrgetter
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from numpydoc.validate import validate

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


@pytest.fixture
def beside_the_data(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "vignettes" / "data", tmp_path / "vignettes" / "data")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.usefixtures("beside_the_data")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page):
    run(examples(page), page.name, {})


def documented():
    """The public functions and selectors, and the result with its methods."""
    for name in fsel.__all__:
        if inspect.isfunction(getattr(fsel, name)) or name.endswith("Selector"):
            yield name
    yield "FsResult"
    for name, member in vars(fsel.FsResult).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            yield f"FsResult.{name}"


@pytest.mark.usefixtures("beside_the_data")
@pytest.mark.parametrize("name", list(documented()))
def test_a_docstring_s_example(name):
    run(attrgetter(name)(fsel).__doc__, name, {})


@pytest.mark.parametrize("name", list(documented()))
def test_a_docstring_is_valid(name):
    # These ask for a summary on a line of its own, an extended summary, and a See Also section.
    optional = {"GL01", "ES01", "SA01"}
    errors = validate(f"fsel.{name}")["errors"]
    assert [error for error in errors if error[0] not in optional] == []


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
