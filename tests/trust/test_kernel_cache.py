"""The cache of compiled code, tried on the elementwise machine, which compiles quickly."""

import math

import pytest

SCRIPT = """
    import numpy as np
    from ogive.maths import ops
    from ogive.maths.evaluate import Function
    from ogive.maths.graph import variable

    x = variable("x")
    print(Function([x], [ops.exp(x)]).compiled(np.ones(3))[0][0])
"""


@pytest.fixture
def compiled(finish):
    """Whether the process said that it was compiling. Its answer must be right either way."""

    def wait(child):
        out, err = finish(child)
        assert float(out) == pytest.approx(math.e, rel=1e-14)
        assert err.count("\n") == err.count("compiling") <= 1
        return bool(err)

    return wait


def test_two_first_runs_at_once_and_then_a_damaged_cache(start, compiled, tmp_path):
    def run():
        return start(SCRIPT, OGIVE_CACHE_DIR=tmp_path / "cache")

    pair = run(), run()
    assert [compiled(child) for child in pair].count(True) >= 1
    assert not compiled(run())

    cut, *changed = sorted((tmp_path / "cache").glob("*/*"))
    assert changed
    cut.write_bytes(cut.read_bytes()[:1000])
    for path in changed:
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    assert compiled(run())
    assert not compiled(run())


def test_a_cache_that_cannot_be_written_costs_only_a_compilation(start, compiled, tmp_path):
    # A folder under a file is unwritable even for root, whom permissions do not stop.
    (tmp_path / "file").touch()
    assert compiled(start(SCRIPT, OGIVE_CACHE_DIR=tmp_path / "file" / "cache"))
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
