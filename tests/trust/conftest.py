import os
import subprocess
import sys
import textwrap

import numpy as np
import polars as pl
import pytest

import ogive as og


@pytest.fixture(scope="session")
def people():
    rng = np.random.default_rng(0)
    age, site = rng.uniform(18, 60, 240), np.arange(240) % 4
    years = rng.uniform(0.2, 2, 240)
    return pl.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["F", "M"], 240),
            "site": np.array(["Oslo", "Le Mans", "01", "7"])[site],
            "weight": np.exp(3.5 + age / 100 + site / 20 + rng.normal(0, 0.15, 240)),
            "years": years,
            "claims": rng.poisson(2 * years),
            "tosses": 20,
        }
    )


@pytest.fixture(scope="session")
def warm(people):
    """Compile here, so that a child process only has to load the kernels."""
    return og.fit("weight ~ age + (1 | site)", people, family="GA", seed=1)


@pytest.fixture
def start(tmp_path):
    """Start a script in a new process, in an empty folder. It is ended with the test."""
    children = []

    def begin(script, *, stderr=subprocess.PIPE, **environment):
        child = subprocess.Popen(
            [sys.executable, "-c", textwrap.dedent(script)],
            cwd=tmp_path,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
        )
        children.append(child)
        return child

    yield begin
    for child in children:
        with child:
            child.kill()


@pytest.fixture
def finish():
    """The stdout and stderr of a process that must succeed."""

    def wait(child):
        out, err = child.communicate(timeout=300)
        assert child.returncode == 0, err
        return out, err

    return wait
