from types import SimpleNamespace

import polars as pl
import pytest

import ogive as og
from ogive.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        try:
            status = main([str(each) for each in arguments])
        except SystemExit as stop:
            status = stop.code
        output = capsys.readouterr()
        return SimpleNamespace(status=status, out=output.out, err=output.err)

    return command


@pytest.fixture
def refusal(run):
    """The one line with which a command fails."""

    def message(*arguments):
        result = run(*arguments)
        assert result.status in (1, 2)
        assert result.out == ""
        (line,) = result.err.splitlines()
        return line

    return message


@pytest.fixture(scope="session")
def children(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "children.csv"
    sample = og.datasets.growth().filter(pl.col("age").is_between(2, 10)).drop_nulls()
    sample.head(400).with_row_index("id").write_csv(path)
    return path


@pytest.fixture(scope="session")
def model(children, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.ogive"
    og.fit("weight ~ age + sex", children, family="LOGNO", seed=1).save(path)
    return path
