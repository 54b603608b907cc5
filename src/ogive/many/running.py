"""Make each outcome's model, on local cores or on a Dask cluster, and save it at once."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from msgspec.structs import replace

from ogive.api.fitted import Fit
from ogive.errors import FileError, ModelError, OgiveError, listing
from ogive.many.folder import Entry, Folder
from ogive.progress import notify, progress_bar
from ogive.storage import model_bytes, read_model
from ogive.threads import in_parallel, one_blas_thread, serially

type Result = bytes | str  # a model file's content, or the reason why there is none

_LEAST_QUEUED = 32


@dataclass(frozen=True)
class Job:
    entry: Entry
    make: Callable[[], Fit]


def run_jobs(
    jobs: Sequence[Job], folder: Folder, client: Any, progress: bool | None
) -> list[Entry]:
    """Do the jobs whose models are not in the folder yet, and give every job's entry."""
    entries = {job.entry.outcome: job.entry for job in jobs}
    lock = threading.Lock()
    with ExitStack() as stack:
        cluster = None if client is None else _connect(client, stack)
        folder.begin(list(entries.values()))
        advance = stack.enter_context(progress_bar(progress))
        waiting = [job for job in jobs if not _is_saved(job, folder)]
        done = len(jobs) - len(waiting)
        advance("Outcomes", done, len(jobs))

        def keep(job: Job, result: Result) -> None:
            nonlocal done
            if isinstance(result, bytes):
                folder.save(job.entry, result)
            with lock:
                if isinstance(result, str):
                    entries[job.entry.outcome] = replace(job.entry, failure=result)
                done += 1
                advance("Outcomes", done, len(jobs))

        try:
            if cluster is None:
                in_parallel(lambda job: keep(job, _attempt(job)), waiting)
            else:
                for job, result in stack.enter_context(closing(_on_cluster(cluster, waiting))):
                    keep(job, result)
        finally:
            if any(entry.failure for entry in entries.values()):
                folder.write_index(list(entries.values()))
    if failed := [entry for entry in entries.values() if entry.failure]:
        notify(
            f"{len(failed):,} of {len(jobs):,} outcomes failed: "
            f"{listing(repr(entry.outcome) for entry in failed)}. "
            f"For {failed[0].outcome!r}: {failed[0].failure}"
        )
    return list(entries.values())


def _is_saved(job: Job, folder: Folder) -> bool:
    """A damaged file counts as absent."""
    path = folder.path / job.entry.file
    try:
        return path.exists() and read_model(path).record.converged
    except FileError:
        return False


def _attempt(job: Job) -> Result:
    try:
        with one_blas_thread:  # or its idle threads spin on the cores of the other fits
            return model_bytes(job.make().posterior)
    except OgiveError as error:
        return str(error)
    except Exception as error:  # even running out of memory must not cost the other outcomes
        return f"Unexpected {type(error).__name__}: {error}"


def _attempt_on_worker(job: Job) -> Result:
    with serially():  # Dask gives each core a task of its own
        return _attempt(job)


def _connect(client: Any, stack: ExitStack) -> Any:
    """The user's client, or one of our own for a scheduler's address."""
    try:
        from distributed import Client
    except ImportError:
        raise ModelError("A cluster needs Dask: pip install 'ogive[dask]'.") from None
    if isinstance(client, str):
        try:
            return stack.enter_context(Client(client, set_as_default=False))
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot reach a Dask scheduler at {client!r}: {error}") from None
    if not (isinstance(client, Client) and client.status == "running"):
        raise ModelError(
            f"client must be a running dask.distributed.Client, or an address, not {client!r}."
        )
    return client


def _on_cluster(client: Any, jobs: Sequence[Job]) -> Generator[tuple[Job, Result]]:
    """Results as they arrive. Only a few jobs are out at once, which keeps memory flat.

    Each job carries its own columns, so the scheduler can rerun it if its worker dies, and
    models come back to be saved here, so workers need no shared disk.
    """
    from distributed import KilledWorker, as_completed

    remaining = iter(jobs)
    running: dict[Any, Job] = {}
    finished = as_completed(loop=client.loop)
    try:
        while True:
            room = max(_LEAST_QUEUED, 3 * sum(client.nthreads().values())) - len(running)
            for job in islice(remaining, max(room, 0)):
                future = client.submit(_attempt_on_worker, job, pure=False)
                running[future] = job
                finished.add(future)
            if not running:
                return
            future = next(finished)
            try:
                result = future.result()
            except KilledWorker:
                result = "Every worker that tried it died. Give the workers more memory."
            yield running.pop(future), result
            future.release()
    except Exception as error:  # a fit's own errors come back as results, so this is Dask's
        raise ModelError(
            f"The Dask cluster failed ({type(error).__name__}: {error}). Check that it is running "
            "and has this version of Ogive, then run again: finished models are kept."
        ) from error
    finally:
        for future in running:
            future.release()
