"""Compilation with numba. Import this only from modules that load on first use."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, overload

from fsel._base.messages import say

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Helpers allocate nothing, so they can do without the cost of counting references.
_HELPER_OPTIONS = {"no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}


def kernel(function: Function, announced: str = "") -> Function:
    """An entry point, compiled at its first call and kept on disk. Give it contiguous arrays.

    One that takes seconds to compile is `announced` by that name.
    """

    @wraps(function)
    def call(*arguments: object) -> object:
        return _compiled(function, tuple(map(numba.typeof, arguments)), announced)(*arguments)

    return cast(Function, call)


@cache
def _compiled(function: FunctionType, types: tuple[object, ...], announced: str) -> Any:
    # numba names its files after the function, and watches only that function's own source. Files
    # of their own for each signature keep processes that start together from mixing up entries.
    folders = Path(function.__code__.co_filename).parent, Path(__file__).parent
    sources = b"".join(p.read_bytes() for folder in folders for p in sorted(folder.glob("*.py")))
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ += "_" + hashlib.sha256(sources + str(types).encode()).hexdigest()[:12]
    cached = numba.njit(types, cache=True, **_OPTIONS)
    with suppress(Exception):  # a damaged file can fail anywhere in the unpickler
        folder = Path(numba.njit(cache=True)(copy).stats.cache_path)
        if announced and not any(folder.glob(f"*{copy.__qualname__}*")):
            say(f"Compiling the {announced} estimator. This takes a few seconds, once.")
        return cached(copy)
    with suppress(Exception):  # the disk is full, or no folder is writable
        numba.njit(cache=True)(copy).recompile()  # empties the cache's index
        return cached(copy)
    return numba.njit(types, **_OPTIONS)(copy)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_HELPER_OPTIONS)(function))


def any_order(function: Function) -> Function:
    """A helper whose sums the compiler may reorder, and so vectorise."""
    return cast(Function, numba.njit(fastmath={"reassoc"}, **_HELPER_OPTIONS)(function))


def section(function: Function) -> Function:
    """A helper with one caller, which takes it in as source: that compiles faster."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def compiled_as(plain: Callable[..., Any], compiled: Callable[..., Any], **options: object) -> None:
    """Say what a kernel runs where it calls a plain function, from a module without numba."""
    options |= {"error_model": "numpy", "_nrt": False}
    overload(plain, options, strict=False)(lambda *_: compiled)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """numba has no word for this instruction, or the next, but LLVM has a portable one."""
    return numba.types.int64(word), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda _, builder, __, values: builder.fma(*values)
