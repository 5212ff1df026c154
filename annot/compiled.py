"""The one way that annot compiles a hot loop."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from annot.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code in annot's cache."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered into vector lanes. The order is fixed once compiled."""
    return _compile(function, fastmath={"reassoc", "contract", "nnan", "nsz"})


def inlined(function: Function) -> Function:
    """A small helper for kernels; inlining spares the reference counting of its array arguments."""
    return _compile(function, inline="always")


def _compile(function: Function, **options: Any) -> Function:
    # Numba reads CACHE_DIR while decorating; restoring it leaves the host program's own kernels alone.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder("compiled"))
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = theirs


@cache
def _announce() -> None:
    logging.getLogger(__name__).info(
        "Compiling for this machine. This happens once per command and takes up to a minute."
    )


class _CompilationListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("annot."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())
