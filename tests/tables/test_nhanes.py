import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pooch
import pyreadstat
import pytest

from ogive.datasets.nhanes_download import nhanes
from ogive.errors import DataError, FileError


def write(path, **columns):
    pyreadstat.write_xport(pd.DataFrame(columns), str(path), file_format_version=5)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "site/2021/DataFiles"
    folder.mkdir(parents=True)
    write(folder / "DEMO_L.xpt", SEQN=[3.0, 1.0, 2.0], AGE=[30.0, 10.0, 0.0])
    write(folder / "BMX_L.xpt", SEQN=[1.0, 3.0, 9.0], WT=[31.5, 70.0, 5.0])
    return folder


@pytest.fixture
def base_url(tmp_path, folder, monkeypatch):
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_tables_are_downloaded_once_and_joined_onto_the_first(folder, base_url):
    expected = [(3, 30, 70), (1, 10, 31.5), (2, 0, None)]
    assert nhanes("2021-2023", ["DEMO", "BMX"], base_url=base_url).rows() == expected
    (folder / "BMX_L.xpt").unlink()
    assert nhanes(2021, ["demo_l", "bmx"], base_url=base_url).rows() == expected


def test_an_error_page_is_not_cached(tmp_path, folder, base_url):
    with pytest.raises(FileError, match=r"LAB_L\.xpt.*404"):
        nhanes(2021, "LAB", base_url=base_url)
    (folder / "LAB_L.xpt").write_text("<!DOCTYPE html><title>Page not found</title>")
    with pytest.raises(FileError, match="not a SAS transport file"):
        nhanes(2021, "LAB", base_url=base_url)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    write(folder / "LAB_L.xpt", SEQN=[1.0])
    assert nhanes(2021, "LAB", base_url=base_url).rows() == [(1,)]


@pytest.mark.parametrize(
    ("cycle", "name"),
    [(1999, "BMX.XPT"), ("2001", "BMX_B.xpt"), (2017, "bmx_j.xpt"), ("2017-2020", "P_BMX.xpt")],
)
def test_file_names_of_other_cycles(folder, cycle, name):
    write(folder / name, SEQN=[7.0])
    assert nhanes(cycle, "BMX", folder=folder).rows() == [(7,)]


def test_shared_columns_and_repeated_people(folder):
    write(folder / "RX_L.xpt", SEQN=[1.0, 1.0], AGE=[8.0, 9.0])
    joined = nhanes(2021, ["RX", "DEMO"], folder=folder)
    assert joined.to_dict(as_series=False) == {
        "SEQN": [1, 1],
        "AGE": [8, 9],
        "AGE_DEMO_L": [10, 10],
    }
    with pytest.raises(DataError, match="RX_L has several rows for SEQN 1"):
        nhanes(2021, ["DEMO", "RX"], folder=folder)


@pytest.mark.parametrize(
    ("cycle", "tables", "message"),
    [
        (2020, "DEMO", "no NHANES cycle 2020.*2021-2023"),
        (2021, "DEMO_J", "another cycle"),
        (2021, "../DEMO", "not the name"),
        (2021, [], "at least one"),
        (2021, "LAB", "no LAB_L.xpt"),
    ],
)
def test_refusals(folder, cycle, tables, message):
    with pytest.raises((DataError, FileError), match=message):
        nhanes(cycle, tables, folder=folder)


def test_the_real_tables(data_dir):
    joined = nhanes("2021-2023", ["DEMO", "BMX", "PBCD"], folder=data_dir / "nhanes")
    weights = pd.read_sas(data_dir / "nhanes/BMX_L.xpt").dropna(subset="BMXWT")
    assert joined.height == 11933
    assert dict(joined["SEQN", "BMXWT"].drop_nulls().rows()) == dict(
        zip(weights.SEQN, weights.BMXWT, strict=True)
    )
