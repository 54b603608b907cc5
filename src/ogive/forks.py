"""Refuse to hang in a forked process.

A fork copies Polars' pool of threads but not the threads, and Polars cannot start them again, so
its next query waits for ever. This is watched for only on Linux, which lists a process's threads.
"""

import os
from contextlib import suppress
from pathlib import Path

from ogive.errors import OgiveError

_pool_was_running = False
_pool_is_lost = False


def _before_fork() -> None:
    global _pool_was_running
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # a thread may end meanwhile
            _pool_was_running |= name.read_bytes() == b"polars-0\n"


def _in_child() -> None:
    global _pool_is_lost
    _pool_is_lost = _pool_was_running


def require_working_polars() -> None:
    if _pool_is_lost:
        raise OgiveError(
            "This process was forked from one that had already used Polars, on which Ogive's "
            "tables rest, and Polars would hang here. Start processes with "
            "multiprocessing.get_context('spawn'), or use threads or og.fit_many, which fit in "
            "parallel too."
        )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
