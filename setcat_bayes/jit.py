"""The one way in which numba kernels are compiled and cached."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

_FINGERPRINT = "source_fingerprint"
_SETTINGS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    # These two keep rounding the same in every process. Left alone, a kernel takes its first
    # caller's arithmetic, and a call reaches whichever optimised copy happened to be loaded first.
    "fastmath": False,
    "forceinline": True,
}


def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Compile a function with numba: cached on disk, free of the GIL, dividing as NumPy does.

    numba renews a cache entry only when the function's own file changes. The entry's name
    therefore also carries a fingerprint of every kernel that the file imports by name.
    """

    def compile_function(function: F) -> F:
        imported = {
            getattr(value, _FINGERPRINT)
            for value in function.__globals__.values()
            if isinstance(value, numba.core.dispatcher.Dispatcher)
            and hasattr(value, _FINGERPRINT)
            and value.__module__ != function.__module__
        }
        fingerprint = _fingerprint(function.__code__.co_filename, *sorted(imported))
        function.__qualname__ += f"_{fingerprint}"
        compiled = numba.njit(**_SETTINGS | options)(function)
        setattr(compiled, _FINGERPRINT, fingerprint)
        return cast(F, compiled)

    return compile_function


def source_fingerprint(compiled: Callable[..., Any]) -> str:
    """A digest of a kernel's file and of all the kernels that it imports."""
    return str(getattr(compiled, _FINGERPRINT))


@contextmanager
def on_first_compile(action: Callable[[], None]) -> Iterator[None]:
    """Call ``action`` once, if in the block numba compiles instead of loading from its cache."""
    pending = [action]

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


@cache
def _fingerprint(path: str, *imported: str) -> str:
    return hashlib.sha256(
        Path(path).read_bytes() + repr((_SETTINGS, imported)).encode()
    ).hexdigest()[:12]
