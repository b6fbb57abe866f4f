"""numba's options for every kernel, in one place."""

import functools
import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_log = logging.getLogger(__name__)
_SOURCE_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (pcqa_dist[\w.]*) import (\w*)", re.MULTILINE)
# Dask supplies the parallelism, so kernels are serial and let go of the interpreter.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep its machine code on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    # Without a writable cache folder, as in a read-only container, each process compiles.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return dispatcher


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It may use arrays, but not allocate them.

    Leaving out the Python wrapper shortens compiling, and leaving out reference counting
    makes the call cheap.
    """
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small `subroutine` that is merged into its callers."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False, forceinline=True)(function)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only the kernel's own file, and would miss a change in what it calls.
        self._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler and SciPy, for a quarter of a short command.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@functools.cache
def _stamp(source: Path) -> bytes:
    """A digest of a source file and of all our kernel files that it imports, however deeply."""
    digest, files = hashlib.sha256(), [source]
    for file in files:
        text = file.read_text(encoding="utf-8")
        if "numba" not in text and "pcqa_dist.jit" not in text:
            continue
        digest.update(text.encode())
        for module, name in _IMPORT.findall(text):
            stem = _SOURCE_ROOT.joinpath(*module.split("."))
            candidates = (stem.with_suffix(".py"), stem / f"{name}.py")
            files += [path for path in candidates if path.is_file() and path not in files]
    return digest.digest()


class _CompileNotice(event.Listener):
    """Says once why a first run pauses."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("pcqa_dist"):
            self.said = True
            _log.warning("Compiling kernels for this machine; later runs start at once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
