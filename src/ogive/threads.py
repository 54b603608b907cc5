"""Ogive's threads. Results never depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from ogive.errors import ModelError

_local = threading.local()


def thread_count() -> int:
    """`OGIVE_THREADS`, or else every core that this process may use; one inside a worker."""
    if getattr(_local, "serial", False):
        return 1
    if setting := os.environ.get("OGIVE_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise ModelError(f"OGIVE_THREADS must be a positive whole number, not {setting!r}.")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def serially() -> Iterator[None]:
    """Keep this thread's work on this thread."""
    before, _local.serial = getattr(_local, "serial", False), True
    try:
        yield
    finally:
        _local.serial = before


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed on the process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, "ogive", lambda: setattr(_local, "serial", True))


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`work` of each item, in order. An error or Ctrl-C cancels those not yet started."""
    tasks, threads = list(items), thread_count()
    if len(tasks) < 2 or threads == 1:
        return [work(task) for task in tasks]
    return list(_pool(threads, os.getpid()).map(work, tasks))


class _OneBlasThread:
    """BLAS's own threads would fight Ogive's, and change rounding with their number."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._controller: ThreadpoolController | None = None
        self._limits = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._limit()
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limits.close()

    def rescan(self) -> None:
        """Cover a BLAS library that has just been loaded."""
        with self._lock:
            self._controller = None
            if self._holders:
                self._limit()

    def _limit(self) -> None:
        self._controller = self._controller or ThreadpoolController()
        self._limits.enter_context(self._controller.limit(limits=1, user_api="blas"))


one_blas_thread = _OneBlasThread()
