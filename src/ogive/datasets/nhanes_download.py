"""NHANES tables, from a folder or from CDC."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from ogive.errors import DataError, FileError, listing
from ogive.tables import find_column, read_table

CDC_URL = "https://wwwn.cdc.gov/Nchs/Data/Nhanes/Public"
_FILE_STEMS = {
    "1999-2000": "{}",
    **{f"{2001 + 2 * i}-{2002 + 2 * i}": "{}_" + letter for i, letter in enumerate("BCDEFGHIJ")},
    "2017-2020": "P_{}",
    "2021-2023": "{}_L",
}


def nhanes(
    cycle: str | int,
    tables: str | Iterable[str],
    *,
    folder: str | os.PathLike[str] | None = None,
    base_url: str = CDC_URL,
) -> pl.DataFrame:
    """NHANES tables such as ["DEMO", "BMX"], left-joined on SEQN onto the first.

    `cycle` is "2021-2023" or its first year. Files are read from `folder` if it is given, and
    otherwise downloaded once into the user's cache. A column that an earlier table also has
    takes its file's name as a suffix.
    """
    cycle = _full_cycle(cycle)
    names = [tables] if isinstance(tables, str) else tables
    stems = list(dict.fromkeys(_file_stem(name, cycle) for name in names))
    if not stems:
        raise DataError("Name at least one NHANES table, such as ['DEMO', 'BMX'].")
    source = f"{base_url.rstrip('/')}/{cycle[:4]}/DataFiles/"
    joined = None
    for stem in stems:
        name = f"{stem}.xpt"
        table = read_table(_download(name, source) if folder is None else _find(name, folder))
        person = table[find_column(table, "SEQN")].cast(pl.Int64)
        table = table.with_columns(person)
        if joined is None:
            joined = table
        elif person.is_duplicated().any():
            raise DataError(
                f"{stem} has several rows for SEQN {person.filter(person.is_duplicated())[0]}, so "
                "joining it would repeat people. Name it first to get a row for each of its rows."
            )
        else:
            joined = joined.join(table, "SEQN", "left", suffix=f"_{stem}", maintain_order="left")
    assert joined is not None
    return joined


def _full_cycle(cycle: str | int) -> str:
    given = str(cycle).strip().replace("\N{EN DASH}", "-")
    for known in _FILE_STEMS:
        if given in (known, known[:4]):
            return known
    raise DataError(f"There is no NHANES cycle {cycle!r}. Choose from {listing(_FILE_STEMS, 20)}.")


def _file_stem(table: str, cycle: str) -> str:
    name = table.strip().upper().removesuffix(".XPT")
    parts = re.fullmatch(r"(?:P_)?([A-Z0-9_]+?)(?:_[B-L])?", name)
    if parts is None:
        raise DataError(f"{table!r} is not the name of an NHANES table, such as 'DEMO' or 'BMX'.")
    stem = _FILE_STEMS[cycle].format(parts[1])
    if name not in (stem, parts[1]):
        raise DataError(f"{name} belongs to another cycle than {cycle}. Ask for {parts[1]!r}.")
    return stem


def _find(name: str, folder: str | os.PathLike[str]) -> Path:
    for file in Path(folder).expanduser().glob(name, case_sensitive=False):
        return file
    raise FileError(
        f"There is no {name} in {folder}. Put it there, or omit folder= to download it."
    )


def _download(name: str, source: str) -> Path:
    import pooch

    def download_and_check(url: str, temporary: str, cache: Any) -> None:
        pooch.HTTPDownloader(timeout=60)(url, temporary, cache)
        # CDC answers an unknown name with a web page and status 200. Raising keeps it uncached.
        with Path(temporary).open("rb") as stream:
            if stream.read(13) != b"HEADER RECORD":
                raise FileError(
                    f"{url} is not a SAS transport file. Check that this cycle has such a table."
                )

    folder = pooch.os_cache("ogive") / "nhanes" / re.sub(r"\W+", "-", source).strip("-")
    try:
        cache = pooch.create(folder, source, registry={name: None})
        return Path(cache.fetch(name, downloader=download_and_check))
    except OSError as error:  # which the errors of requests all are
        raise FileError(
            f"Cannot download {source}{name}: {error}. Check the table's name and your "
            "connection, or download it yourself and pass folder=."
        ) from error
