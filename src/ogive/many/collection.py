"""The fits of many outcomes, read from their folder as they are needed."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ogive.api.fitted import Fit, load
from ogive.errors import DataError, ModelError, OgiveError, listing
from ogive.many.folder import Entry, Folder, model_file, table_hash
from ogive.many.outcomes import seed_for
from ogive.many.running import Job, run_jobs
from ogive.model.posterior import Posterior
from ogive.progress import notify
from ogive.results.harmonisation import harmonise
from ogive.results.scores import score
from ogive.storage import read_model
from ogive.tables import as_polars, find_column, has_column, with_results
from ogive.tables.names import borrowed_column
from ogive.threads import in_parallel

_PENDING = "The run stopped before this outcome. Run it again to resume."


class NoFitError(ModelError, KeyError):
    """An outcome has no model."""

    __str__ = ModelError.__str__


class Fits(Mapping[str, Fit]):
    """Each fitted outcome's `Fit`, by name. `failures` has the reason for each of the others."""

    def __init__(self, folder: Folder, entries: Sequence[Entry]) -> None:
        self._folder, self._entries = folder, entries
        self._files = {
            entry.outcome: folder.path / entry.file
            for entry in entries
            if entry.failure is None and (folder.path / entry.file).exists()
        }
        self.failures: dict[str, str] = {
            entry.outcome: entry.failure or _PENDING
            for entry in entries
            if entry.outcome not in self._files
        }

    @property
    def folder(self) -> Path:
        return self._folder.path

    def path(self, outcome: str) -> Path:
        """The outcome's model file."""
        if outcome in self.failures:
            raise NoFitError(f"Outcome {outcome!r} has no model. {self.failures[outcome]}")
        if outcome not in self._files:
            raise NoFitError(f"No outcome is named {outcome!r}. Try {listing(map(repr, self))}.")
        return self._files[outcome]

    def __getitem__(self, outcome: str) -> Fit:
        return load(self.path(outcome))

    def __contains__(self, outcome: object) -> bool:
        return outcome in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        lines = [f"{len(self):,} of {len(self._entries):,} outcomes fitted, in {self.folder}"]
        lines += [f"  {outcome}: {reason}" for outcome, reason in self.failures.items()][:10]
        return "\n".join(lines)

    @property
    def status(self) -> pl.DataFrame:
        """A row per outcome: fitted, failed or pending, with its rows and file, or the reason."""

        def describe(entry: Entry) -> tuple[Any, ...]:
            if path := self._files.get(entry.outcome):
                return entry.outcome, "fitted", read_model(path).record.rows, entry.file, None
            state = "failed" if entry.failure else "pending"
            return entry.outcome, state, None, None, self.failures[entry.outcome]

        schema = {"outcome": str, "status": str, "rows": int, "file": str, "reason": str}
        return pl.DataFrame(in_parallel(describe, self._entries), schema=schema, orient="row")

    def score(self, data: Any, *, prob: float = 0.9) -> Any:
        """The table, with the columns of `Fit.score` for each outcome in it: `<name>_z`, ..."""
        return self._for_each(data, partial(score, prob=prob))

    def harmonise(self, data: Any, *, prob: float = 0.9, group: str | None = None) -> Any:
        """The table, with the columns of `Fit.harmonise` for each outcome in it."""
        return self._for_each(data, partial(harmonise, prob=prob, group=group))

    def adapt(
        self,
        controls: Any,
        *,
        out: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Fits:
        """`Fit.adapt` for every outcome, saved in a folder of its own."""
        frame, folder = as_polars(controls), Folder(out)
        if folder.path.resolve() == self.folder.resolve():
            raise ModelError("Give out= a new folder, so that the reference models are kept.")

        def adapted(outcome: str) -> Fit:
            return self[outcome].adapt(frame, seed=seed_for(outcome, seed))

        jobs, content = [], table_hash(frame)
        for entry in self._entries:
            file = model_file(entry.outcome, (content, entry.file, seed_for(entry.outcome, seed)))
            jobs.append(Job(Entry(entry.outcome, file), partial(adapted, entry.outcome)))
        return Fits(folder, run_jobs(jobs, folder, None, progress))

    def _for_each(
        self, data: Any, results_of: Callable[[Posterior, pl.DataFrame], Mapping[str, Any]]
    ) -> Any:
        frame = as_polars(data)
        outcomes = {entry.outcome for entry in self._entries}
        present = [
            outcome
            for outcome in self
            if has_column(frame, outcome) and not borrowed_column(frame, outcome, outcomes)
        ]
        if not present:
            raise DataError(
                f"The table has none of the fitted outcomes: {listing(map(repr, self))}."
            )
        if unfitted := [outcome for outcome in self.failures if has_column(frame, outcome)]:
            notify(f"Left out, for want of a model: {listing(map(repr, unfitted))}.")

        def named_results(outcome: str) -> dict[str, Any]:
            try:
                results = results_of(read_model(self.path(outcome)), frame)
            except OgiveError as error:
                raise type(error)(f"For outcome {outcome!r}: {error}") from None
            return {f"{find_column(frame, outcome)}_{name}": results[name] for name in results}

        parts = in_parallel(named_results, present)
        return with_results(data, frame, {name: part[name] for part in parts for name in part})


def load_many(folder: str | os.PathLike[str]) -> Fits:
    """The fits that the latest run of `fit_many` or `chart_many` left in a folder."""
    opened = Folder(folder)
    return Fits(opened, opened.read_index())
