"""Optional dependencies."""

from importlib.util import find_spec


def require_extra(extra: str, module: str, feature: str) -> None:
    if find_spec(module) is None:
        raise ImportError(
            f"{feature} needs {module}, which comes with the extra fsel[{extra}]. "
            f'Install it with: pip install "{_PACKAGES[extra]}"',
            name=module,
        )


_PACKAGES = {"sklearn": "scikit-learn>=1.6", "plot": "matplotlib>=3.8", "r": "rdata>=0.11"}
