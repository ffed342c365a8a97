"""Compilation with numba. Import this only from modules that load on first use."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _argument_type(description: str) -> Any:
    """The numba type for "int64", "int32[,]" or "out float64[]"."""
    name, bracket, commas = description.removeprefix("out ").partition("[")
    scalar = getattr(numba.types, name)
    if not bracket:
        return scalar
    return numba.types.Array(scalar, len(commas), "C", readonly=not description.startswith("out "))


def kernel(*arguments: str) -> Callable[[Function], Function]:
    """Compile an entry point, and keep it on disk.

    One fixed signature means one cache entry, so processes that start cold together cannot mix up
    each other's. Inputs are declared read-only, as they are when they arrive at a worker.
    """

    def compile_kernel(function: Function) -> Function:
        signature = tuple(map(_argument_type, arguments))
        try:
            return cast(Function, numba.njit(signature, cache=True, **_OPTIONS)(function))
        except RuntimeError:  # neither the package's folder nor the user's cache is writable
            return cast(Function, numba.njit(signature, **_OPTIONS)(function))

    return compile_kernel


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    # Helpers allocate nothing, so they can do without the cost of counting references.
    options = {"no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


def section(function: Function) -> Function:
    """A helper with one caller, which takes it in as source: that compiles faster."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def instruction(function: Callable[..., Any]) -> Callable[..., Any]:
    """Define a processor instruction that numba has no word for, in LLVM's portable terms."""
    return cast(Callable[..., Any], intrinsic(function))


@instruction
def count_bits(_: Any, word: Any) -> Any:
    return numba.types.int64(word), lambda _, builder, __, values: builder.ctpop(values[0])
