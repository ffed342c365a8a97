"""The checks, each in an environment of its own. CONTRIBUTING.md describes them."""

import os

import nox

nox.options.default_venv_backend = "uv"
nox.options.sessions = ["lint", "types", "docs", "tests"]

# The interpreters for the oldest and the newest dependencies.
OLDEST_PYTHON = os.environ.get("FSEL_OLDEST_PYTHON", "3.10")
NEWEST_PYTHON = os.environ.get("FSEL_NEWEST_PYTHON", "3.14")


@nox.session
def lint(session):
    session.install("ruff>=0.11")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session):
    session.install("-e", ".[test,lint]")
    session.run("mypy")


@nox.session
def docs(session):
    session.install("-e", ".[docs]")
    session.run("sphinx-build", "--fail-on-warning", "--fresh-env", "-q", "vignettes", "build/site")


@nox.session
def tests(session):
    session.install("-e", ".[test]")
    session.run("pytest", *session.posargs)


@nox.session
def live_r(session):
    # rpy2 3.6 loads R 4.5, but not Debian 12's R 4.2.
    is_recent = session.run(
        "Rscript", "-e", "cat(getRversion() >= '4.5')", external=True, silent=True
    )
    session.install("-e", ".[test,r-test]", "rpy2" if "TRUE" in is_recent else "rpy2==3.5.17")
    session.run("pytest", "--run-slow", "--require-r", "tests/r_reference", *session.posargs)


@nox.session(python=OLDEST_PYTHON)
def oldest(session):
    _install_wheel(session, "lowest-direct")
    _run_tests_on_the_wheel(session)


@nox.session(python=NEWEST_PYTHON)
def newest(session):
    _install_wheel(session, "highest")
    _run_tests_on_the_wheel(session)


@nox.session
@nox.parametrize(
    ("python", "resolution"),
    [(OLDEST_PYTHON, "lowest-direct"), (NEWEST_PYTHON, "highest")],
    ids=["oldest", "newest"],
)
def upgrade(session, resolution):
    _install_wheel(session, resolution)
    session.run("python", "tests/earlier_releases.py")


def _install_wheel(session, resolution):
    """Install the dependencies at one end of their ranges, and fsel as its users get it."""
    session.install("--resolution", resolution, "-r", "pyproject.toml", "--extra", "test")
    session.install("--no-deps", "--reinstall", ".")


def _run_tests_on_the_wheel(session):
    # By default, pytest would put the clone's own fsel first on the path.
    session.run("pytest", "--import-mode=append", *session.posargs)
