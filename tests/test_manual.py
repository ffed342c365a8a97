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
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "NEWS.md",
    *sorted((ROOT / "vignettes").glob("*.md")),
]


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


def as_case(page):
    starts_a_cluster = page.stem == "large-data"
    marks = [pytest.mark.slow] if starts_a_cluster else []
    return pytest.param(page, id=page.name, marks=marks)


@pytest.mark.usefixtures("beside_the_data")
@pytest.mark.parametrize("page", [as_case(page) for page in PAGES if examples(page)])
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


@pytest.mark.parametrize("name", fsel.__all__)
def test_the_api_section_describes_every_name_field_and_argument(name):
    api = (ROOT / "vignettes" / "api.rst").read_text(encoding="utf-8")
    assert re.search(rf":: {name}$", api, re.MULTILINE)

    item = getattr(fsel, name)
    described = set(re.findall(r"^\**(\w+) : ", inspect.getdoc(item), re.MULTILINE))
    if dataclasses.is_dataclass(item) and not name.endswith("Selector"):
        fields = {f.name for f in dataclasses.fields(item) if not f.name.startswith("_")}
        assert fields <= described
    elif name.endswith("Warning"):
        assert f"`{name}`" in (ROOT / "vignettes" / "reference.md").read_text(encoding="utf-8")
    else:
        assert set(inspect.signature(item).parameters) <= described


def test_the_readme_and_the_site_list_every_page_in_one_order():
    readme = (ROOT / "README.md").read_text(encoding="utf-8").partition("## The manual")[2]
    in_readme = re.findall(r"^\| \[.*?\]\(vignettes/([\w-]+)\.md\)", readme, re.MULTILINE)
    index = (ROOT / "vignettes" / "index.rst").read_text(encoding="utf-8")
    on_site = re.findall(r"^   ([\w-]+)$", index, re.MULTILINE)
    assert in_readme == [page for page in on_site if page != "api"]
    assert set(in_readme) == {page.stem for page in (ROOT / "vignettes").glob("*.md")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
