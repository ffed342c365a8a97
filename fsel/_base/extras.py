"""Optional dependencies."""

from importlib.util import find_spec


def require_extra(feature: str, extra: str, module: str, package: str = "") -> None:
    """Raise an error that says what to install, unless `module` can be imported.

    `feature` is what needs the module, and `extra` is the extra of fsel that brings it. `package`
    is the name to give to pip, if it differs from the module's.
    """
    if find_spec(module) is not None:
        return
    if not package:
        package = module
    raise ModuleNotFoundError(
        f"`{feature}` needs {package}, from the extra fsel[{extra}]. Install it with "
        f'`pip install {package}`, or with `pip install ".[{extra}]"` in a clone of fsel.',
        name=module,
    )


def is_dask(value: object) -> bool:
    """Return whether `value` is a Dask collection, without importing Dask."""
    return hasattr(type(value), "__dask_graph__")
