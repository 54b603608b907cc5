import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("OGIVE_DATA")
    if not folder:
        pytest.skip("set OGIVE_DATA to the folder of third-party data (see docs/development.md)")
    return Path(folder)
