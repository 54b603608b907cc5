"""Run a piece of Python, R or shell in a fresh process, and read off its time and peak memory."""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

HERE = Path(__file__).parent
# The first makes every import compile again, and the others tie BLAS to another processor.
DISTORTING = ("PYTHONDONTWRITEBYTECODE", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass(frozen=True)
class Job:
    """Code to time. Python and R see the table as `data`, and the shell sees its path as $DATA.

    Python code may set `seconds` to report a time other than its own.
    """

    name: str
    language: Literal["python", "r", "shell"]
    timed: str
    setup: str = ""  # runs before each timing
    warm_up: str = ""  # runs once, on the smallest table
    most_rows: float = math.inf


@dataclass(frozen=True)
class Measure:
    seconds: float = math.nan
    megabytes: float = math.nan
    stopped: bool = False  # at the cap, so that `seconds` is a lower bound
    failure: str = ""


def environment():
    """This interpreter's commands come first, so that `ogive` and `python` are its own."""
    kept = {name: value for name, value in os.environ.items() if name not in DISTORTING}
    return kept | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), kept.get("PATH", "")]),
        "PYTHONPATH": str(HERE.parent),
    }


def measure(job, tables, caps, setup_cap):
    """A Measure for each table, smallest first.

    Peak memory never falls, so with growing tables each figure belongs to its own table.
    """
    measures = _measure_in_one_process(job, tables, caps, setup_cap)
    for i in range(len(measures), len(caps)):
        if measures[-1].stopped and caps[i] > measures[-1].seconds:
            return measures + measure(job, tables[i:], caps[i:], setup_cap)
        measures.append(measures[-1])  # a larger table would fare no better
    return measures


def _measure_in_one_process(job, tables, caps, setup_cap):
    """Up to the first table on which the job fails or is stopped."""
    paths = [str(table) for table in tables]
    if job.language == "r":
        rscript = os.environ.get("OGIVE_RSCRIPT", "Rscript")
        command = [rscript, str(HERE / "runner.R"), f"{{{job.setup}}}", job.timed, *paths]
    else:
        command = [sys.executable, "-m", "benchmarks.runner", json.dumps(asdict(job)), *paths]
    with tempfile.TemporaryFile("w+") as errors:
        try:
            process = subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env=environment(),
                cwd=tables[0].parent,
                start_new_session=True,
            )
        except FileNotFoundError:
            return [Measure(failure="no Rscript: put it on PATH or set OGIVE_RSCRIPT")]
        measures = []
        try:
            for cap in caps:
                measures.append(_next_measure(process, cap, setup_cap, errors))
                if measures[-1].stopped or measures[-1].failure:
                    break
        finally:
            _stop(process)
            process.communicate()
    return measures


def _next_measure(process, cap, setup_cap, errors):
    if (started := _wait_for(process, "@start", setup_cap)) is None:
        return Measure(failure=f"its set-up or warm-up took over {setup_cap:g} s")
    if started:
        if words := _wait_for(process, "@done", cap):
            return Measure(float(words[1]), float(words[2]))
        if words is None:
            return Measure(cap, stopped=True)
    errors.seek(0)
    lines = [line.strip() for line in errors if line.strip()]
    return Measure(failure=lines[-1] if lines else "stopped without a message")


def _wait_for(process, marker, seconds):
    """The words of the marked line; none if the process ends first, and None if time runs out."""
    late = threading.Event()
    timer = threading.Timer(seconds, lambda: (late.set(), _stop(process)))
    timer.start()
    try:
        words = next((line.split() for line in process.stdout if line.startswith(marker)), [])
    finally:
        timer.cancel()
    return words or (None if late.is_set() else [])


def _stop(process):
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
