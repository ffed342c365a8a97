"""Compilation with numba. Import this only from modules that load on first use."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Helpers allocate nothing, so they can do without the cost of counting references.
_HELPER_OPTIONS = {"no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}


def _argument_type(description: str) -> Any:
    """The numba type for "none", "int64", "int32[,]" or "out float64[]"."""
    name, bracket, commas = description.removeprefix("out ").partition("[")
    scalar = getattr(numba.types, name)
    if not bracket:
        return scalar
    return numba.types.Array(scalar, len(commas), "C", readonly=not description.startswith("out "))


@cache
def _source_digest(folder: Path) -> str:
    """Of the files that a kernel may take code or constants from: its folder's, and this one's."""
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


def kernel(*arguments: str, variant: str = "") -> Callable[[Function], Function]:
    """Compile an entry point, and keep it on disk.

    One fixed signature means one cache entry, so processes that start cold together cannot mix up
    each other's. Inputs are declared read-only, as they are when they arrive at a worker.
    """

    def compile_kernel(function: Function) -> Function:
        signature = tuple(map(_argument_type, arguments))
        # numba names a cache entry after the function, and watches only that function's own file.
        digest = _source_digest(Path(function.__code__.co_filename).parent)
        function.__qualname__ = f"{function.__name__}{variant}_{digest}"
        cached = numba.njit(signature, cache=True, **_OPTIONS)
        with suppress(Exception):  # a damaged file can fail anywhere in the unpickler
            return cast(Function, cached(function))
        with suppress(Exception):  # the disk is full, or no folder is writable
            numba.njit(cache=True)(function).recompile()  # empties the cache's index
            return cast(Function, cached(function))
        return cast(Function, numba.njit(signature, **_OPTIONS)(function))

    return compile_kernel


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_HELPER_OPTIONS)(function))


def any_order(function: Function) -> Function:
    """A helper whose sums the compiler may reorder, and so vectorise."""
    return cast(Function, numba.njit(fastmath={"reassoc"}, **_HELPER_OPTIONS)(function))


def section(function: Function) -> Function:
    """A helper with one caller, which takes it in as source: that compiles faster."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def callable_in_kernels(*functions: Callable[..., Any]) -> None:
    """Let kernels call plain functions, which are written where numba is not loaded."""
    for function in functions:
        register_jitable(error_model="numpy", _nrt=False)(function)


def compiled_as(plain: Callable[..., Any], **options: Any) -> Callable[[Function], Function]:
    """Define what a kernel runs where its source calls the plain function."""

    def register(function: Function) -> Function:
        options_in_all = {"error_model": "numpy", "_nrt": False, **options}
        overload(plain, options_in_all, strict=False)(lambda *_: function)
        return function

    return register


def instruction(function: Callable[..., Any]) -> Callable[..., Any]:
    """Define a processor instruction that numba has no word for, in LLVM's portable terms."""
    return cast(Callable[..., Any], intrinsic(function))


@instruction
def count_bits(_: Any, word: Any) -> Any:
    return numba.types.int64(word), lambda _, builder, __, values: builder.ctpop(values[0])


@instruction
def fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda _, builder, __, values: builder.fma(*values)
