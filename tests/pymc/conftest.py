from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("pymc") else ["test_*.py"]


@pytest.fixture
def uncompiled():
    """Run PyTensor's graphs in Python, where compiling them would take far longer."""
    import pytensor

    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        yield
