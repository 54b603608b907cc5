"""Each limit of docs/limits.md, in a process whose memory and processor time are capped."""

import json
import re
import sys
import zipfile

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

SCRIPT = """
    import json, resource, time
    import numpy as np
    import polars as pl
    import ogive as og

    rng, n = np.random.default_rng(0), 200_000
    row = np.arange(n)
    table = pl.DataFrame({name: rng.normal(size=n) for name in "yxw"}).with_columns(
        id="p" + pl.Series(row).cast(pl.String), many=row % 5000, g=row % 150, h=row % 149
    )
    fit, load = og.fit, og.load
    status = dict(line.split(":") for line in open("/proc/self/status"))
    memory = int(status["VmData"].split()[0]) * 1024 + 500 * 2**20
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    wide = " * ".join(f"I(x + {k})" for k in range(40))
    formulas = {
        "length": "y ~ " + "x + " * 1_000_000 + "x",
        "brackets": "y ~ " + "(" * 4000 + "x" + ")" * 4000,
        "chain": "y ~ I(" + "x+" * 4000 + "x)",
        "signs": "y ~ I(" + "-" * 9000 + "x)",
        "terms": "y ~ " + wide,
        "k": "y ~ s(x, k=1000000000)",
        "surface": "y ~ te(x, w, k=200)",
        "id": "y ~ id",
        "id as by": "y ~ s(x, by=id)",
        "measurement as a factor": "y ~ C(x)",
        "levels": "y ~ C(many)",
        "curves": "y ~ s(x, by=g)",
        "interaction": "y ~ C(g):C(h):x",
        "second group": "y ~ (1 | id) + (1 | many)",
        "effects": "y ~ (C(g) | h)",
    }
    calls = {name: (lambda f=f: fit(f, table)) for name, f in formulas.items()}
    calls["draws"] = lambda: fit("y ~ x", table, draws=10**9)
    calls["chains"] = lambda: fit("y ~ x", table, chains=10**6)
    calls["header"] = lambda: load("header.ogive")
    calls["simulation"] = lambda: load("model.ogive").simulate({"age": table["x"]}, 100_000)
    for name, call in calls.items():
        began = time.process_time()
        try:
            call()
        except og.OgiveError as error:
            print(json.dumps([name, str(error), time.process_time() - began]), flush=True)
"""
EXPECTED = {
    "length": "10,000",
    "brackets": "20",
    "chain": "100",
    "signs": "100",
    "terms": "500",
    "k": "200",
    "surface": "2,000",
    "id": "'id'",
    "id as by": "'id'",
    "measurement as a factor": "'x'",
    "levels": "'many'|2,000",
    "curves": "2,000",
    "interaction": "2,000",
    "second group": "2,000",
    "effects": "20",
    "draws": "100,000",
    "chains": "64",
    "header": "the limit is",
    "simulation": "GB",
}


def test_every_limit_is_refused_quickly_and_in_little_memory(start, finish, warm, tmp_path):
    warm.save(tmp_path / "model.ogive")
    with zipfile.ZipFile(tmp_path / "header.ogive", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", b" " * 2**25)
    out, _ = finish(start(SCRIPT, OGIVE_THREADS=1, POLARS_MAX_THREADS=1))
    refusals = [json.loads(line) for line in out.splitlines()]
    assert [name for name, _, _ in refusals] == list(EXPECTED)
    for name, message, seconds in refusals:
        assert re.search(EXPECTED[name], message), name
        assert len(message) < 500, name
        assert seconds < 3, name
