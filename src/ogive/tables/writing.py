"""Write outputs whole or not at all, and CSV that is safe to open in a spreadsheet."""

import errno
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from ogive.errors import FileError
from ogive.tables.names import distinct

_FORMULA = r"^(\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r])"
_HARMLESS = r"^\s*[-+]([0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?)?\s*$"


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    write_all({Path(path): content})


def write_all(files: Mapping[Path, bytes]) -> None:
    """Write every file beside its target, and only then replace the targets."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            target = Path(path).expanduser()
            if target.is_dir():
                raise IsADirectoryError(errno.EISDIR, "It is a folder")
            if target.exists() and not target.is_file():
                target.write_bytes(content)  # a pipe or a device must not be replaced
                continue
            target = target.resolve()
            temporary = target.with_name(f".ogive-{os.urandom(8).hex()}.tmp")
            staged[temporary] = target
            _stage(temporary, target, content)
        try:
            for temporary, path in staged.items():
                temporary.replace(path)
        except KeyboardInterrupt:
            # Too late to keep the old set, so finish the new one rather than leave a mixture.
            for temporary, path in staged.items():
                with suppress(FileNotFoundError):
                    temporary.replace(path)
            raise
    except OSError as error:
        raise FileError(
            f"Cannot write {path}: {error.strerror or error}. Choose a file in a folder that "
            "exists, can be written to and has room."
        ) from error
    finally:
        for temporary in staged:
            with suppress(OSError):
                temporary.unlink()


def _stage(temporary: Path, target: Path, content: bytes) -> None:
    with temporary.open("xb") as stream:
        if target.exists():
            with suppress(OSError):  # some network drives have no permissions to copy
                shutil.copymode(target, temporary)  # a private file stays private
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """UTF-8 CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""
    names = distinct(_inert(pl.Series(frame.columns, dtype=pl.String)).to_list())
    columns = {name: _inert(column) for name, column in zip(names, frame, strict=True)}
    return pl.DataFrame(columns).write_csv().encode()


def _inert(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        column = pl.Series([v if v is None else str(v) for v in column.to_list()], dtype=pl.String)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return ("'" + text).zip_with(risky.fill_null(False), text)
