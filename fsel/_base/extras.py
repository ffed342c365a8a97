"""Optional dependencies."""

from importlib.util import find_spec


def require_extra(feature: str, extra: str, module: str, package: str = "") -> None:
    """`package` is the one that has the module, if it has another name."""
    if find_spec(module) is None:
        package = package or module
        raise ModuleNotFoundError(
            f"`{feature}` needs {package}, from the extra fsel[{extra}]. Install it with "
            f'`pip install {package}`, or with `pip install ".[{extra}]"` in a clone of fsel.',
            name=module,
        )


def is_dask(value: object) -> bool:
    """Whether this is a Dask collection, without importing Dask."""
    return hasattr(type(value), "__dask_graph__")
