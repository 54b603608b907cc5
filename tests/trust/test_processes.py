"""Interrupts, full disks, forks, threads and terminals."""

import errno
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import ogive as og
from ogive.cli import main

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, fork and terminals")
FIT = """
    import ogive as og

    def fit(**options):
        return og.fit("weight ~ s(age)", og.datasets.growth()[:300], seed=1, **options)
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def terminal():
    """A pseudo-terminal's descriptor, and a function that reads until some text, or the end."""
    reader, writer = os.openpty()
    open_ends = [reader, writer]

    def read(until=None):
        if writer in open_ends:
            os.close(open_ends.pop())
        seen = b""
        with suppress(OSError):  # how Linux reports that the other end has closed
            while (until is None or until not in seen) and (more := os.read(reader, 4096)):
                seen += more
        return seen

    yield writer, read
    for end in open_ends:
        os.close(end)


@posix
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_running_fit_and_leaves_no_output(start, terminal, warm, tmp_path, threads):
    og.datasets.growth().write_parquet(tmp_path / "data.parquet")
    script = """
        import signal, sys
        from ogive.cli import main

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        model = ["weight ~ s(age)", "--family", "BCPE", "--draws", "100000"]
        sys.exit(main(["fit", "data.parquet", *model, "--out", "out"]))
    """
    screen, read = terminal
    child = start(script, stderr=screen, TERM="xterm", OGIVE_THREADS=threads)
    assert b"Sampling" in read(until=b"Sampling")
    child.send_signal(signal.SIGINT)
    sent = time.monotonic()
    rest = read()
    assert child.wait(timeout=60) == 130
    assert time.monotonic() - sent < 5  # the fit itself would take minutes
    assert b"Traceback" not in rest
    assert b"\x1b[?25h" in rest  # the cursor is shown again
    assert child.stdout.read() == ""
    assert [path.name for path in tmp_path.iterdir()] == ["data.parquet"]


@posix
def test_progress_is_on_a_terminal_and_never_on_stdout_or_in_a_log(start, finish, terminal, warm):
    screen, read = terminal
    watched = start(FIT + "\n    print(fit().n_rows)", stderr=screen, TERM="xterm")
    assert b"Sampling" in read()
    assert finish(watched)[0] == "300\n"
    assert finish(start(FIT + "\n    print(fit().n_rows)")) == ("300\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_forked_child_fits_or_says_why_it_cannot(start, finish, warm):
    script = """
    import multiprocessing

    def attempt(call):
        try:
            return eval(call)
        except og.OgiveError as error:
            return str(error)

    def in_child(call):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            return pool.apply_async(attempt, [call]).get(timeout=30)

    early = in_child("fit().draws('mu.Intercept')")
    own = fit()
    print((early == own.draws("mu.Intercept")).all())
    own.save("own.ogive")
    for call in (
        "fit()", "og.fit('y ~ 1', {'y': [1.0, 2, 4, 5]})", "og.load('own.ogive')", "own.score()",
        "og.read_table('a.csv')", "own.centiles()", "own.check()", "own.lms_table()",
        "own.plot()", "own.report()", "own.relativities()", "repr(own)",
    ):
        assert "get_context('spawn')" in in_child(call), call
    print(in_child("own.summary().height") == own.summary().height)
    """
    assert finish(start(FIT + script, OGIVE_THREADS=2))[0] == "True\nTrue\n"


def test_a_blas_that_loads_during_a_fit_is_held_to_one_thread_and_then_freed(start, finish, warm):
    script = """
    from threadpoolctl import threadpool_info
    from ogive.threads import one_blas_thread

    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    import numpy
    before = counts()
    with one_blas_thread:
        fit()
        print(counts() <= {1})
    print(counts() == before)
    """
    assert finish(start(FIT + script))[0] == "True\nTrue\n"


def test_fits_on_two_threads_at_once_match_those_made_in_turn(people, monkeypatch):
    monkeypatch.setenv("OGIVE_THREADS", "2")

    def scores(family):
        fit = og.fit("weight ~ s(age) + (1 | site)", people, family=family, seed=1)
        return fit.score(people)["z"].to_numpy()

    families = ["GA", "NO", "GA"]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(scores, families))
    in_turn = {family: scores(family) for family in set(families)}
    np.testing.assert_allclose(together, [in_turn[family] for family in families], atol=1e-10)


@pytest.fixture
def fill_disk(monkeypatch):
    """Make the disk full, once it has taken so many files."""

    def fill(after):
        room = iter(range(after))

        def fsync(descriptor):
            if next(room, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)

    return fill


@pytest.mark.parametrize(
    ("method", "name"), [("save", "a.ogive"), ("plot", "a.png"), ("report", "a.html")]
)
def test_a_full_disk_leaves_the_earlier_file(warm, fill_disk, tmp_path, method, name):
    (tmp_path / name).write_bytes(b"earlier")
    fill_disk(after=0)
    with pytest.raises(og.FileError, match="No space"):
        getattr(warm, method)(tmp_path / name)
    assert contents(tmp_path) == {name: b"earlier"}


def test_a_disk_that_fills_part_way_leaves_the_earlier_set(people, fill_disk, tmp_path, capsys):
    people.write_csv(data := tmp_path / "data.csv")
    (out := tmp_path / "out").mkdir()
    for name in ("model.ogive", "centiles.csv", "chart.png", "report.html"):
        (out / name).write_text(name)
    before = contents(out)
    fill_disk(after=2)
    assert main(["fit", str(data), "weight ~ age", "--out", str(out), "--force"]) == 1
    assert "No space" in capsys.readouterr().err
    assert contents(out) == before
