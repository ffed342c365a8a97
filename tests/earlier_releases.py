"""Check the installed fsel against earlier releases: python tests/earlier_releases.py

Every example in their manuals must still run. Every result in those examples is also saved by the
release itself, and must then open whole.
"""

import contextlib
import doctest
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import warnings
from pathlib import Path

import fsel

RELEASES = {"0.1.0": "787b11a", "0.2.1": "bf483f3", "0.3.0": "2a66eb6"}
TABLES = ("pairs", "reasons", "groups", "corr_matrix", "kinds", "final_vif", "aliased", "path")


def run_manual():
    """Run the examples of the manual in the current folder, and yield the names after each."""
    for page in [Path("README.md"), *sorted(Path("vignettes").glob("*.md"))]:
        blocks = re.findall(r"```pycon\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        names = {}
        for example in doctest.DocTestParser().get_examples("\n".join(blocks)):
            expects_an_error = example.exc_msg is not None
            guard = contextlib.suppress(Exception) if expects_an_error else contextlib.nullcontext()
            with guard, contextlib.redirect_stdout(io.StringIO()):
                exec(compile(example.source, page.name, "exec"), names)
            yield names


def contents(result, tables):
    """Return all that a result holds, as text that two releases can compare."""
    found = {
        name: repr(getattr(result, name)) for name in ("selected", "dropped", "method", "call")
    }
    found["scores"] = result.scores.to_csv()
    for name in TABLES:
        table = getattr(result.details, name, None)
        if table is not None:
            frame = table.to_frame() if table.ndim == 1 else table
            found |= {f"{name}.{column}": frame[column].to_csv() for column in frame}
    for name, table in tables.items():
        with contextlib.suppress(AttributeError, TypeError, ValueError):  # it has no such matrix
            found[f"model matrix of {name}"] = result.model_matrix(table).to_csv()
    return found


def save_results(folder):
    """As an earlier release, save each result of its manual, and what it reads back."""
    saved = []
    for names in run_manual():
        for result in [value for value in names.values() if isinstance(value, fsel.FsResult)]:
            if hasattr(result, "save") and not any(result is other for other in saved):
                saved.append(result)
                path = folder / f"{len(saved)}.json"
                result.save(path, matrix=getattr(result.details, "corr_matrix", None) is not None)
                read_back = contents(fsel.read_result(path), example_tables())
                path.with_suffix(".contents").write_text(json.dumps(read_back))


def example_tables():
    import pandas as pd

    return {path.name: pd.read_csv(path) for path in sorted(Path("vignettes/data").glob("*.csv*"))}


def check(version, commit, clone, folder):
    """Check one release, whose files are unpacked into `folder`."""
    archive = subprocess.run(["git", "archive", commit], cwd=clone, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    os.chdir(folder)
    saved = folder / "saved"
    saved.mkdir()
    environment = os.environ | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, str(SCRIPT), str(saved)], env=environment, check=True)

    n_examples = sum(1 for _ in run_manual())
    paths = sorted(saved.glob("*.json"))
    for path in paths:
        then = json.loads(path.with_suffix(".contents").read_text())
        now = contents(fsel.read_result(path), example_tables())
        assert [key for key in then if now.get(key) != then[key]] == [], (version, path.name)
    print(f"{version}: {n_examples} examples ran, and {len(paths)} saved files opened whole.")
    os.chdir(clone)


SCRIPT = Path(__file__).resolve()

if __name__ == "__main__":
    os.environ["MPLBACKEND"] = "agg"
    warnings.simplefilter("ignore")
    if len(sys.argv) > 1:
        save_results(Path(sys.argv[1]))
    else:
        for release in RELEASES.items():
            with tempfile.TemporaryDirectory() as temporary:
                check(*release, SCRIPT.parents[1], Path(temporary))
