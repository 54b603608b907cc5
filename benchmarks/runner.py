"""The process that times one Python or shell job: `python -m benchmarks.runner JOB TABLE...`."""

import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path


def megabytes(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def own_peak():
    if (status := Path("/proc/self/status")).exists():  # Linux's rusage counts the parent's peak
        return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) * 1024 / 1e6
    return megabytes(resource.getrusage(resource.RUSAGE_SELF))


def python_on(table):
    """A function that runs code, and gives any seconds that the code states, and peak memory."""
    import polars as pl

    import ogive as og

    names = {"og": og, "pl": pl, "data": pl.read_parquet(table)}

    def run(code):
        exec(code, names)
        return names.pop("seconds", None), own_peak()

    return run


def shell_on(table):
    def run(code):
        settings = os.environ | {"DATA": table}
        shell = subprocess.Popen(code, shell=True, env=settings, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(shell.pid, 0)
        if status:
            sys.exit(1)
        return None, megabytes(usage)

    return run


def main(job, tables):
    for position, table in enumerate(tables):
        run = (python_on if job["language"] == "python" else shell_on)(table)
        run(job["setup"])
        if position == 0:
            run(job["warm_up"])
        print("\n@start", flush=True)
        start = time.perf_counter()
        stated, peak = run(job["timed"])
        print("\n@done", stated or time.perf_counter() - start, peak, flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2:])
