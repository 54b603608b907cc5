"""Read a table from any of the formats that measurements come in."""

import gzip
import os
from pathlib import Path

import polars as pl

from ogive.errors import DataError, FileError, OgiveError
from ogive.forks import require_working_polars
from ogive.tables.cells import typed
from ogive.tables.delimited import read_delimited
from ogive.tables.workbook import read_workbook

_STATISTICAL_READERS = {
    ".xpt": "read_xport",
    ".xport": "read_xport",
    ".sas7bdat": "read_sas7bdat",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
}
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, SAS, SPSS or Stata file.

    The options are worked out from the file unless given. `sheet` is a name, or a position
    counted from 1; `decimal` is "." or ",". A number column that holds stray text stays text,
    and is an error only once a model uses it.
    """
    require_working_polars()
    if decimal not in (None, ".", ","):
        raise DataError(f"decimal must be '.' or ',', not {decimal!r}.")
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise DataError(f"separator must be one character, such as ';', not {separator!r}.")
    file = Path(path).expanduser()
    try:
        if file.suffix.lower() in _STATISTICAL_READERS:
            return _read_statistical(file, encoding)
        content = file.read_bytes()
        if file.suffix.lower() == ".gz":
            content = gzip.decompress(content)
        # By content, since laboratory systems export plain text under the name .xls.
        if content.startswith(_WORKBOOK_SIGNATURES):
            return typed(read_workbook(content, sheet, decimal), decimal)
        if file.suffix.lower() in (".parquet", ".pq"):
            return pl.read_parquet(content).fill_nan(None)
        return typed(read_delimited(content, encoding, separator), decimal)
    except OgiveError as error:
        raise type(error)(f"Cannot read {file}. {error}") from None
    except FileNotFoundError:
        raise FileError(f"There is no file {file}. Check its name and folder.") from None
    except (Exception, pl.exceptions.PanicException) as error:  # each reader has its own kinds
        if isinstance(error, OSError) and error.strerror:
            raise FileError(f"Cannot read {file}: {error.strerror}.") from error
        cause = str(error).partition("\n")[0]
        raise FileError(
            f"Cannot read {file}: {cause}. It may be damaged, protected by a password, or not "
            "what its name says. Export it again."
        ) from error


def _read_statistical(file: Path, encoding: str | None) -> pl.DataFrame:
    import pyreadstat

    file.open("rb").close()  # for the system's own account of an unreadable file
    reader = _STATISTICAL_READERS[file.suffix.lower()]
    if reader == "read_xport":
        encoding = encoding or "windows-1252"  # the format does not record one
    options = {"encoding": encoding} if encoding else {}
    frame, _ = getattr(pyreadstat, reader)(str(file), output_format="polars", **options)
    return frame.fill_nan(None).with_columns(
        pl.col(pl.String).str.strip_chars().replace("", None), pl.col(pl.Null).cast(pl.Float64)
    )
