"""Write and read the zip that docs/format.md describes."""

import io
import math
import os
import zipfile
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from ogive.errors import FileError
from ogive.forks import require_working_polars
from ogive.model.posterior import Posterior, Record
from ogive.model.structure import Model
from ogive.storage.consistency import check_posterior

FORMAT, VERSION = "ogive-model", 1
HEADER, DRAWS = "model.json", "draws.npy"
MOST_BYTES = {HEADER: 16 * 2**20, DRAWS: 2**30}
MOST_COEFFICIENTS = 1_000_000
_DOUBLE = np.dtype("<f8")

type _Count = Annotated[int, msgspec.Meta(ge=1)]


class _Stamp(msgspec.Struct):
    """What every version of the format starts with."""

    format: str
    version: _Count


class _Header(_Stamp):
    chains: _Count
    draws: _Count
    model: Model
    record: Record


def model_bytes(posterior: Posterior) -> bytes:
    """A model file. The same posterior always gives the same bytes."""
    values = np.concatenate([posterior.coefficients, posterior.scales], axis=2)
    chains, draws, _ = values.shape
    header = _Header(FORMAT, VERSION, chains, draws, posterior.model, posterior.record)
    # Grouping like bytes lets the zip squeeze out shared exponents and trailing zeros.
    planes = values.astype(_DOUBLE)[..., None].view(np.uint8).transpose(3, 2, 0, 1)
    array, output = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array(array, np.ascontiguousarray(planes), (1, 0), allow_pickle=False)
    members = {HEADER: msgspec.json.format(msgspec.json.encode(header)), DRAWS: array.getvalue()}
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in members.items():
            if excess := _excess(name, len(content)):
                raise FileError(f"Cannot save this model: {excess} Use fewer draws or groups.")
            member = zipfile.ZipInfo(name)  # dated 1980 on every machine
            member.create_system, member.external_attr = 3, 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return output.getvalue()


def read_model(path: str | os.PathLike[str]) -> Posterior:
    """The posterior in a model file, which may come from anyone."""
    require_working_polars()
    file = Path(path).expanduser()
    try:
        with zipfile.ZipFile(file) as archive:
            header = _read_header(_unpack(archive, HEADER))
            posterior = _with_draws(header, _unpack(archive, DRAWS))
        check_posterior(posterior)
    except FileNotFoundError:
        raise FileError(f"There is no file {file}. Check its name and folder.") from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise FileError(f"Cannot read {file}: {error.strerror}. Name a .ogive file.") from None
    except FileError as error:
        raise FileError(f"Cannot load {file}: {error}") from None
    except Exception as error:  # the zip, JSON and array readers each have their own kinds
        cause = str(error).partition("\n")[0][:300].rstrip(".")
        raise FileError(
            f"Cannot load {file}: it is damaged, or is not an Ogive model ({cause}). "
            "Get a fresh copy, or save the model again."
        ) from error
    return posterior


def _excess(name: str, size: int) -> str | None:
    if size <= MOST_BYTES[name]:
        return None
    return f"its {name} takes {size >> 20:,} MiB, and the limit is {MOST_BYTES[name] >> 20:,} MiB."


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if excess := _excess(name, member.file_size):
        raise FileError(f"{excess} Ogive saves no such file, so get a fresh copy.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # bounded even if the stated size is false


def _read_header(content: bytes) -> _Header:
    stamp = msgspec.json.decode(content, type=_Stamp)
    if stamp.format != FORMAT:
        raise ValueError(f"its format is {stamp.format!r}")
    if stamp.version > VERSION:
        raise FileError(
            f"a newer Ogive saved it, in format version {stamp.version}, and this one reads up to "
            f"version {VERSION}. Upgrade Ogive."
        )
    return msgspec.json.decode(content, type=_Header)


def _with_draws(header: _Header, content: bytes) -> Posterior:
    coefficients = sum(term.size for each in header.model.predictors for term in each.terms)
    if coefficients > MOST_COEFFICIENTS:  # checked first, as naming them all takes time
        raise ValueError(f"it claims {coefficients:,} coefficients")
    quantities = coefficients + len(header.model.scale_names)
    shape = (_DOUBLE.itemsize, quantities, header.chains, header.draws)
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    stated = np.lib.format.read_array_header_1_0(stream)
    planes = np.frombuffer(content, np.uint8, offset=stream.tell())
    if stated != (shape, False, np.uint8) or planes.size != math.prod(shape):
        raise ValueError("the draws do not match the model")
    values = np.ascontiguousarray(planes.reshape(shape).transpose(2, 3, 1, 0)).view(_DOUBLE)[..., 0]
    parts = (np.ascontiguousarray(part, float) for part in np.split(values, [coefficients], axis=2))
    return Posterior(header.model, next(parts), next(parts), header.record)
