"""Where results go, and what they may not replace."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from ogive.errors import FileError, listing
from ogive.progress import notify
from ogive.tables import csv_bytes, write_all

MODEL_FILE = "model.ogive"
_INPUT_OPTIONS = ("data", "model", "adapt", "at")


def presentation(options: Namespace) -> dict[str, Any]:
    """The keywords that a chart and a report share."""
    return {name: getattr(options, name) for name in ("centiles", "title", "xlabel", "ylabel")}


def guard(targets: Iterable[Path], options: Namespace, more_inputs: Iterable[Path] = ()) -> None:
    """Refuse to replace an input at all, or an earlier result without --force."""
    named = [getattr(options, name, None) for name in _INPUT_OPTIONS]
    inputs = [path for path in (*named, *getattr(options, "join", ()), *more_inputs) if path]
    earlier = [target for target in targets if _check_place(target, inputs)]
    if earlier and not options.force:
        raise FileError(
            f"{listing(earlier)} {'exists' if len(earlier) == 1 else 'exist'} already. "
            "Choose another --out, or add --force to replace earlier results."
        )


def _check_place(target: Path, inputs: list[Path]) -> bool:
    """Whether a file is there already."""
    if target.is_dir():
        raise FileError(f"{target} is a folder, where a file must go. Choose another --out.")
    if target.exists() and not target.is_file():
        return False  # a pipe or a device
    folder = next(parent for parent in Path(os.path.realpath(target)).parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FileError(f"{folder} is not a folder that you can write to. Choose another --out.")
    for source in inputs:
        if target.exists() and source.exists() and target.samefile(source):
            raise FileError(f"{target} is the input {source}. Choose another --out.")
    return target.exists()


def write_files(files: Mapping[Path, bytes], options: Namespace) -> None:
    guard(files, options)  # again, since another run may have finished meanwhile
    for folder in {path.parent for path in files}:
        folder.mkdir(parents=True, exist_ok=True)
    write_all(files)
    notify(f"Wrote {listing(files)}")


def write_table(table: pl.DataFrame, options: Namespace) -> None:
    content = f"{table.write_json()}\n".encode() if options.json else csv_bytes(table)
    if options.out is None:
        write_out(content)
    else:
        write_files({options.out: content}, options)


def write_out(content: bytes) -> None:
    """As bytes, so that results are UTF-8 whatever the console's code page."""
    remaining = memoryview(content)
    while remaining:  # an unbuffered stream may take only a part
        remaining = remaining[sys.stdout.buffer.write(remaining) :]
    sys.stdout.buffer.flush()
