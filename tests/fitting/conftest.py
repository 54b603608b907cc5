import json
from pathlib import Path

import pytest

import ogive as og


@pytest.fixture(scope="session")
def references():
    return json.loads((Path(__file__).parents[1] / "fixtures" / "fits.json").read_text())


@pytest.fixture(scope="session")
def rows_of():
    """A fit's summary as a dict of rows by name."""
    return lambda fit, **options: {row["name"]: row for row in fit.summary(**options).to_dicts()}


@pytest.fixture(scope="session")
def nhanes(data_dir):
    def joined(table):
        both = og.datasets.nhanes("2021-2023", ["DEMO", table], folder=data_dir / "nhanes")
        return both.with_columns(female=(both["RIAGENDR"] == 2).cast(int))

    return joined
