"""Compilation with numba.

Importing numba is slow, so import this only from modules that are loaded on first use.
"""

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
    """Mark a function that Python calls, to be compiled at its first call and cached on disk.

    Pass it contiguous arrays, since each memory layout is compiled separately. For a kernel that
    takes seconds to compile, `announced` is its name in a message that explains the wait.
    """

    @wraps(function)
    def call(*arguments: object) -> object:
        types = tuple(map(numba.typeof, arguments))
        return _compiled(function, types, announced)(*arguments)

    return cast(Function, call)


@cache
def _compiled(function: FunctionType, types: tuple[object, ...], announced: str) -> Any:
    """Return `function` compiled for these argument types, through the disk cache if it works."""
    renamed = _renamed_for_the_cache(function, types)
    compile_with_cache = numba.njit(types, cache=True, **_OPTIONS)

    # A damaged cache file can raise any exception in the unpickler.
    with suppress(Exception):
        folder = Path(numba.njit(cache=True)(renamed).stats.cache_path)
        if announced and not any(folder.glob(f"*{renamed.__qualname__}*")):
            say(f"Compiling the {announced} estimator. This takes a few seconds, once.")
        return compile_with_cache(renamed)

    # Try again with an empty cache. That fails too if the disk is full or no folder is writable.
    with suppress(Exception):
        numba.njit(cache=True)(renamed).recompile()  # empties the cache's index
        return compile_with_cache(renamed)

    return numba.njit(types, **_OPTIONS)(renamed)


def _renamed_for_the_cache(function: FunctionType, types: tuple[object, ...]) -> FunctionType:
    """Return a copy of `function` whose name ends in a hash of its sources and argument types.

    numba names its cache files after the function, and watches only that function's own source
    file. Hashing the function's folder and this one makes a change in a helper count too. Hashing
    the types gives each signature its own files, so that processes that start together cannot mix
    up their entries.
    """
    folders = [Path(function.__code__.co_filename).parent, Path(__file__).parent]
    paths = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    sources = b"".join(path.read_bytes() for path in paths)
    digest = hashlib.sha256(sources + str(types).encode()).hexdigest()

    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ += "_" + digest[:12]
    return renamed


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls. It must not allocate arrays."""
    return cast(Function, numba.njit(**_HELPER_OPTIONS)(function))


def any_order(function: Function) -> Function:
    """Compile a helper whose sums the compiler may reorder, and so vectorise."""
    return cast(Function, numba.njit(fastmath={"reassoc"}, **_HELPER_OPTIONS)(function))


def section(function: Function) -> Function:
    """Inline a helper into its only caller, which compiles faster than a separate function."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def compiled_as(plain: Callable[..., Any], compiled: Callable[..., Any], **options: object) -> None:
    """Make compiled code run `compiled` wherever it calls `plain`.

    The module that defines `plain` then has no need to import numba. `options` are numba's.
    """
    options |= {"error_model": "numpy", "_nrt": False}
    register = overload(plain, options, strict=False)
    register(lambda *argument_types: compiled)


# numba offers neither of the next two instructions, but LLVM has a portable form of each. An
# intrinsic receives the types of its arguments, and returns a signature and a code generator.


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    """Return the number of bits that are set in a 64-bit word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.types.int64(word), generate


@intrinsic
def fused_multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, rounded only once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    result_type = a
    return result_type(a, b, c), generate
