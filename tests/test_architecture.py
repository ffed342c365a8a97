"""The folders show the architecture, and keep to it."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path
from typing import get_args

import pytest

import fsel
from fsel._measures.methods import METHODS, MethodName
from fsel._rules.rules import RULES, RuleName

PACKAGE = Path(fsel.__path__[0])
LAYERS = ["_base", "_tables", "_results", "_measures", "_pairs", "_rules", "_filters", "_interop"]


def imports(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    modules = []
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            modules.append(node.module)
        elif isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
    return [module.split(".")[1:] for module in modules if module.split(".")[0] == "fsel"]


def test_the_guide_lists_the_folders_in_order():
    folders = {path.name for path in PACKAGE.iterdir()} - {"__init__.py", "__pycache__", "py.typed"}
    guide = (Path(__file__).parents[1] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    assert folders == set(LAYERS)
    assert re.findall(r"^\| `(_\w+)/`", guide, re.MULTILINE) == LAYERS


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in (PACKAGE / layer).rglob("*.py"):
        assert all(module and module[0] in allowed for module in imports(path)), path


def test_compiled_code_comes_from_the_files_that_its_cache_watches():
    compiled = [p for p in PACKAGE.rglob("*.py") if ["_base", "compile"] in imports(p)]
    assert compiled
    for path in compiled:
        folders = ("fsel._base", ".".join(path.relative_to(PACKAGE.parent).parts[:-1]))
        tree = ast.parse(path.read_text(encoding="utf-8"))
        foreign = {
            alias.name
            for node in tree.body
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fsel")
            for alias in node.names
            if not node.module.startswith(folders)
        }
        for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
            if {"kernel", "helper", "section", "any_order"} & set(
                map(ast.unparse, function.decorator_list)
            ):
                nodes = (node for statement in function.body for node in ast.walk(statement))
                assert not foreign & {node.id for node in nodes if isinstance(node, ast.Name)}, path


def test_the_literal_types_match_the_tables():
    assert get_args(MethodName) == tuple(METHODS)
    assert get_args(RuleName) == tuple(RULES)


def test_nothing_branches_on_a_methods_name():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Compare):
                constants = {n.value for n in ast.walk(node) if isinstance(n, ast.Constant)}
                assert not constants & METHODS.keys(), path


def test_no_modules_import_each_other_in_a_circle():
    modules = {p.relative_to(PACKAGE).with_suffix("").parts: p for p in PACKAGE.rglob("*.py")}
    graph = {name: set(map(tuple, imports(path))) for name, path in modules.items()}
    assert len(list(TopologicalSorter(graph).static_order())) >= len(modules)


def test_only_the_tables_know_their_containers():
    """The others ask what a pass costs, or, in a few places, ask for whole columns."""
    gathering = set()
    for layer in ("_measures", "_pairs", "_rules", "_filters"):
        for path in (PACKAGE / layer).rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
            assert not {"_stored", "partitions", "_gathered"} & attributes, path
            assert not {"dask", "sparse", "array", "partitions", "survey"} & {
                m[-1] for m in imports(path)
            }
            if "gathered" in attributes:
                gathering.add(path.relative_to(PACKAGE).as_posix())
    assert gathering == {
        "_measures/method.py",
        "_measures/matrices.py",
        "_measures/pearson/measure.py",
        "_filters/bins/function.py",
        "_filters/screen/cost.py",
        "_filters/vif/wide.py",
        "_filters/screen/identifiers.py",
    }


def test_others_use_only_the_front_of_pearson():
    for path in PACKAGE.rglob("*.py"):
        if "pearson" not in path.parts:
            inner = {m[2] for m in imports(path) if m[:2] == ["_measures", "pearson"]}
            assert inner <= {"measure"}, path


def test_each_compiled_entry_point_has_a_docstring():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if "kernel" in map(ast.unparse, getattr(node, "decorator_list", [])):
                assert ast.get_docstring(node), (path, node.name)
