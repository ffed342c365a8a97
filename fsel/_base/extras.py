"""Optional dependencies."""

from importlib.util import find_spec

# For each extra: the module to import, and the package that has it.
_EXTRAS = {
    "sklearn": ("sklearn", "scikit-learn"),
    "plot": ("matplotlib", "matplotlib"),
    "r": ("rdata", "rdata"),
}


def is_installed(extra: str) -> bool:
    return find_spec(_EXTRAS[extra][0]) is not None


def require_extra(extra: str, feature: str) -> None:
    module, package = _EXTRAS[extra]
    if not is_installed(extra):
        raise ModuleNotFoundError(
            f"`{feature}` needs {package}, from the extra fsel[{extra}]. Install it with "
            f'`pip install {package}`, or with `pip install ".[{extra}]"` in a clone of fsel.',
            name=module,
        )


def is_dask(value: object) -> bool:
    """Whether this is a Dask collection, without importing Dask."""
    return hasattr(type(value), "__dask_graph__")
