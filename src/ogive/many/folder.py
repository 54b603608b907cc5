"""The folder of models.

A model's file name ends in a hash of all that went into it. So a model that exists is finished
and up to date, and no separate record can fall out of step with it.
"""

import dataclasses
import hashlib
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import msgspec
import polars as pl

from ogive import __version__
from ogive.errors import FileError, listing
from ogive.tables import write_atomically

INDEX = "outcomes.json"
_MODEL_FILE = r"\A([A-Za-z0-9_]+-[0-9a-f]{8})-[0-9a-f]{16}\.ogive\Z"


class Entry(msgspec.Struct, frozen=True):
    """An outcome of the latest run. It is pending if it has not failed and its file is absent."""

    outcome: str
    file: Annotated[str, msgspec.Meta(pattern=_MODEL_FILE)]
    failure: str | None = None


def safe_name(outcome: str) -> str:
    """A name that every file system takes, and that differs whenever the outcomes' names do."""
    plain = unicodedata.normalize("NFKD", outcome).encode("ascii", "ignore").decode()
    readable = re.sub(r"\W+", "_", plain).strip("_")[:60] or "outcome"
    return f"{readable}-{hashlib.sha256(outcome.encode()).hexdigest()[:8]}"


def table_hash(table: pl.DataFrame) -> str:
    digest = hashlib.sha256(repr(table.schema).encode())
    for column in table:
        # A category's hash is that of its code, which varies from one process to the next.
        values = column.cast(pl.String) if column.dtype == pl.Categorical else column
        digest.update(values.hash(0).to_numpy().tobytes())
    return digest.hexdigest()


def model_file(outcome: str, recipe: Any) -> str:
    """The name for a model. `recipe` holds all that it is made from, tables by their hashes."""
    digest = hashlib.sha256(repr((__version__, _settled(recipe))).encode())
    return f"{safe_name(outcome)}-{digest.hexdigest()[:16]}.ogive"


def _settled(value: Any) -> Any:
    """A value whose `repr` shows every digit, and does not depend on the order of keywords."""
    if isinstance(value, Mapping):
        return sorted((str(key), _settled(each)) for key, each in value.items())
    if isinstance(value, list | tuple):
        return [_settled(each) for each in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return type(value).__name__, _settled(dataclasses.asdict(value))
    return value


class Folder:
    """With no path it is temporary, and lasts as long as this object does."""

    def __init__(self, path: str | os.PathLike[str] | None, *, replace: bool = True) -> None:
        if path is None:
            self._temporary = TemporaryDirectory(prefix="ogive-")
            path = self._temporary.name
        self.path = Path(path).expanduser().absolute()
        self._replace = replace
        self._earlier: dict[str, list[Path]] = defaultdict(list)

    def begin(self, entries: Sequence[Entry]) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            for file in self.path.iterdir():
                if match := re.match(_MODEL_FILE, file.name):
                    self._earlier[match[1]].append(file)
        except OSError as error:
            raise FileError(
                f"Cannot use {self.path} as a folder: {error.strerror or error}. Choose another."
            ) from error
        if not self._replace and (clashes := [e.outcome for e in entries if self._replaced_by(e)]):
            raise FileError(
                f"{self.path} has models of {listing(map(repr, clashes))} from other data or "
                "options. Choose another folder, or give replace=True."
            )
        self.write_index(entries)

    def _replaced_by(self, entry: Entry) -> list[Path]:
        earlier = self._earlier.get(safe_name(entry.outcome), ())
        return [file for file in earlier if file.name != entry.file]

    def save(self, entry: Entry, content: bytes) -> None:
        """Save a model, and only then remove those of the same outcome that it replaces."""
        write_atomically(self.path / entry.file, content)
        for earlier in self._replaced_by(entry):
            with suppress(OSError):  # one that stays is never read
                earlier.unlink()

    def write_index(self, entries: Sequence[Entry]) -> None:
        write_atomically(self.path / INDEX, msgspec.json.format(msgspec.json.encode(entries)))

    def read_index(self) -> list[Entry]:
        try:
            return msgspec.json.decode((self.path / INDEX).read_bytes(), type=list[Entry])
        except (OSError, ValueError, msgspec.MsgspecError) as error:
            raise FileError(
                f"Cannot read {self.path / INDEX}: {getattr(error, 'strerror', error)}. Give the "
                "folder that fit_many wrote, or run it again, which keeps the finished models."
            ) from error
