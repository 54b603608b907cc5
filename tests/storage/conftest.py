import io
import json
import zipfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def saved():
    return Path(__file__).parents[1] / "fixtures" / "models" / "format-1.ogive"


@pytest.fixture
def members(saved):
    """The saved model's header, parsed, and its draws as bytes."""
    with zipfile.ZipFile(saved) as archive:
        return json.loads(archive.read("model.json")), archive.read("draws.npy")


@pytest.fixture
def repack(tmp_path):
    def write(header, draws):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("model.json", json.dumps(header))
            archive.writestr("draws.npy", draws)
        (tmp_path / "changed.ogive").write_bytes(content.getvalue())
        return tmp_path / "changed.ogive"

    return write
