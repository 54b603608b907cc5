import copy
import io
import os
import random
import struct
import time
import tracemalloc
import zipfile

import numpy as np
import polars as pl
import pytest

import ogive as og

FUZZ_SECONDS = float(os.environ.get("OGIVE_FUZZ_SECONDS", 4))
ODD_VALUES = [None, True, 0, -1, 2, 0.5, 1e-300, 1e308, -1e308, 10**30, "", "age", "sex", [], {}]


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def test_a_newer_format_asks_for_an_upgrade(repack):
    with pytest.raises(og.FileError, match=r"version 2.*Upgrade"):
        og.load(repack({"format": "ogive-model", "version": 2, "model": "changed"}, b""))


@pytest.mark.parametrize("content", [b"", b"age,weight\n1,2\n", b"PK\x03\x04 and no more"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(og.FileError, match="not an Ogive model"):
        og.load(tmp_path / "other")


def test_an_absent_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(og.FileError, match=r"no file .*absent"):
        og.load(tmp_path / "absent")
    with pytest.raises(og.FileError, match=r"Name a \.ogive file"):
        og.load(tmp_path)


def test_a_changed_or_cut_file_never_gives_other_numbers(saved, tmp_path):
    content, original, rng = saved.read_bytes(), og.load(saved).posterior, random.Random(1)
    refused = 0
    for trial in range(200):
        changed = bytearray(content)
        place = rng.choice([rng.randrange(len(content)), rng.randrange(-150, 150)])
        changed[place] ^= 1 << rng.randrange(8)
        (tmp_path / "m").write_bytes(changed if trial % 4 else content[:place])
        try:
            loaded = og.load(tmp_path / "m").posterior
        except og.FileError:
            refused += 1
            continue
        assert loaded.model == original.model
        np.testing.assert_array_equal(loaded.coefficients, original.coefficients)
    assert refused > 100


def test_faulty_draws_are_refused(members, repack):
    header, draws = members
    planes = np.load(io.BytesIO(draws))
    not_a_number = planes.copy()
    not_a_number[:, 0, 0, 0] = 255
    for array in (planes[:, 1:], planes.astype(float), not_a_number, np.array([{}], dtype=object)):
        with pytest.raises(og.FileError, match="draws"):
            og.load(repack(header, npy(array)))


@pytest.mark.parametrize(("stated", "message"), [(2**31, "the limit is"), (100, "damaged")])
def test_a_file_that_would_unpack_too_large_is_refused_in_little_memory(tmp_path, stated, message):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", b" " * 2**25)
    content = bytearray(buffer.getvalue())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, stated)
    (tmp_path / "m").write_bytes(content)
    from ogive.storage import read_model

    tracemalloc.start()
    try:
        with pytest.raises(og.FileError, match=message):
            read_model(tmp_path / "m")
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def places(node):
    """Every (container, key) in a JSON value."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def test_fuzzed_headers_raise_only_ogive_errors(saved, members, repack):
    rows = pl.read_csv(saved.with_suffix(".csv")).head(3)
    deadline, outcomes, seed = time.process_time() + FUZZ_SECONDS, set(), 0
    while (seed := seed + 1) < 50 or time.process_time() < deadline:
        rng, header = random.Random(seed), copy.deepcopy(members[0])
        (node, key), (other, other_key) = rng.sample(list(places(header)), 2)
        if rng.random() < 0.2:
            del node[key]
        else:
            node[key] = copy.deepcopy(rng.choice([*ODD_VALUES, *[other[other_key]] * 5]))
        try:
            fit = og.load(repack(header, members[1]))
            fit.score(rows), fit.centiles(rows, 50), fit.predict(), repr(fit)
            outcomes.add("used")
        except og.OgiveError:
            outcomes.add("refused")
        except Exception as error:
            error.add_note(f"seed {seed} changed {key!r} in {node!r:.300}")
            raise
    assert outcomes == {"used", "refused"}
