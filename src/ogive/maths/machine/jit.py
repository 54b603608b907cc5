"""How Ogive compiles with Numba: the options, the cache on disk, and calls between units."""

import hashlib
import os
import pickle
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
from numba.core import caching, ccallback, compiler, serialize, types
from numba.core.event import Listener, register
from platformdirs import user_cache_path

from ogive.progress import notify

# Compiled code allocates nothing, so it needs no reference counts, which threads would fight over.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_njit: Any = numba.njit
# Lets sums vectorise, but unlike full fast-math keeps NaN and infinity.
REORDER = {"reassoc", "contract", "nsz"}


@cache
def cache_folder() -> Path:
    """A folder per version of the compiled sources: Numba itself misses edits to callees."""
    package = Path(__file__).parents[2]
    digest = hashlib.sha256(numba.__version__.encode())
    for pattern in ("maths/series.py", "maths/machine/*.py", "kernels/*.py", "inference/*.py"):
        for source in sorted(package.glob(pattern)):
            text = source.read_bytes()
            if b"machine.jit import" in text or source.parent.name in ("maths", "machine"):
                digest.update(text)
    root = (
        os.environ.get("OGIVE_CACHE_DIR")
        or os.environ.get("NUMBA_CACHE_DIR")
        or user_cache_path("ogive")
    )
    return Path(root) / f"kernels-{digest.hexdigest()[:16]}"


class _Cache(caching.NullCache):
    """One checksummed file per function. A damaged or unwritable one only costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _path(self, signature: Any, context: Any) -> Path:
        key = repr((str(signature), context.codegen().magic_tuple(), sys.version))
        return cache_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._path(signature, context).read_bytes()
        except OSError:
            return None
        if hashlib.sha256(content[32:]).digest() != content[:32]:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(content[32:]))

    def save_overload(self, signature: Any, result: Any) -> None:
        content = serialize.dumps(result._reduce())
        path = self._path(signature, result.target_context)
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            path.write_bytes(hashlib.sha256(content).digest() + content)
        except OSError:
            pass


class _Announcer(Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, event: Any) -> None:
        module = event.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith(("ogive.maths", "ogive.kernels", "ogive.inference")):
            self.said = True
            notify("Ogive is compiling its kernels. This happens once; later runs start at once.")

    def on_end(self, event: Any) -> None:
        pass


register("numba:compile", _Announcer())


def inner[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile a function that only compiled code calls."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _njit(**_OPTIONS, **wrappers, **options)(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    return inner(function, forceinline=True)


def summing[F: Callable[..., Any]](function: F) -> F:
    return inner(function, forceinline=True, fastmath=REORDER)


def entry[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and keep it on disk."""
    dispatcher = _njit(**_OPTIONS, no_cfunc_wrapper=True)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


class Linked:
    """A compiled function that others call by name, so that it is not compiled again into each."""

    _lock = threading.Lock()

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        self._name = f"ogive_{function.__name__}"
        callback: Any = ccallback.CFunc(
            function, (signature.args, signature.return_type), {}, _OPTIONS
        )
        callback._cache = _Cache(function)
        self._callback = callback
        self.call: Any = types.ExternalFunction(self._name, signature)

    def link(self) -> None:
        """Make the name known. This must come before any caller is compiled or loaded."""
        with self._lock:
            if self._callback.address is None:
                self._callback.compile()
                llvmlite.binding.add_symbol(self._name, self._callback.address)
