import csv
import errno
import io
import os
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ogive.errors import FileError
from ogive.tables import csv_bytes, write_all, write_atomically

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), FileError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_fault_in_the_second_file_leaves_the_folder_as_it_was(
    tmp_path, monkeypatch, fault, raised
):
    (tmp_path / "a").write_bytes(b"old")
    faults = iter([None, fault])

    def fsync(_):
        if error := next(faults):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(raised):
        write_all({tmp_path / "a": b"new", tmp_path / "b": b"new"})
    assert contents(tmp_path) == {"a": b"old"}


def test_an_interrupt_between_renames_leaves_no_mixture(tmp_path, monkeypatch):
    def replace_then_interrupt(path, target):
        monkeypatch.undo()
        path.replace(target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", replace_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_all({tmp_path / "a": b"1", tmp_path / "b": b"2"})
    assert contents(tmp_path) == {"a": b"1", "b": b"2"}


@pytest.mark.parametrize("bad", [".", "absent/b"])
def test_a_bad_target_stops_the_whole_set(tmp_path, bad):
    with pytest.raises(FileError, match="Cannot write"):
        write_all({tmp_path / "a": b"1", tmp_path / bad: b"2"})
    assert contents(tmp_path) == {}


@posix_only
def test_permissions_and_links(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    before = os.umask(0o027)
    try:
        write_atomically(str(file), b"1")
    finally:
        os.umask(before)
    assert file.stat().st_mode & 0o777 == 0o640
    file.chmod(0o600)
    link.symlink_to(file)
    write_atomically(link, b"2")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"2", 0o600)


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(tmp_path / "pipe", b"1")
    assert os.read(reader, 9) == b"1"
    os.close(reader)


def test_formulas_stay_text_and_numbers_stay_numbers():
    frame = pl.DataFrame(
        {
            "=name": ["=1+1", "-2+3", " @SUM(A1)", "-1.5", None],
            "group": pl.Series(["+a", "a", "-", "<0.1", None], dtype=pl.Categorical),
            "z": [-1.5, 2.0, None, -3.0, 0.0],
        }
    )
    assert csv_bytes(frame).decode().splitlines() == [
        "'=name,group,z",
        "'=1+1,'+a,-1.5",
        "'-2+3,a,2.0",
        "' @SUM(A1),-,",
        "-1.5,<0.1,-3.0",
        ",,0.0",
    ]


def test_columns_that_csv_has_no_type_for():
    assert csv_bytes(pl.DataFrame({"x": [[1, 2], None]})) == b'x\n"[1, 2]"\n\n'


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.text('=+-@\t\r\n ,"a', max_size=4).map("{}a".format), min_size=1))
def test_no_text_is_lost_or_left_runnable(cells):
    written = csv_bytes(pl.DataFrame({"x": cells})).decode()
    read = [row[0] for row in csv.reader(io.StringIO(written, newline=""))][1:]
    assert [cell.removeprefix("'") for cell in read] == cells
    assert not any(cell.lstrip()[0] in "=+-@" for cell in read)
