"""What a benchmark case is, and short ways to write its jobs."""

import math
from dataclasses import dataclass

from benchmarks.measuring import Job


@dataclass(frozen=True)
class Case:
    """Ogive's job beside its peers' jobs, the likeliest to be fastest first."""

    name: str
    table: str  # a key of tables.TABLES
    ours: Job
    peers: tuple[Job, ...]
    rows: tuple[int | None, ...] = (None,)  # None is the whole table
    target: float | None = None  # the least ratio of the fastest peer's time to Ogive's
    target_from: float = 0  # the target holds where the peer takes longer than this, in seconds
    megabytes: float | None = None  # the most memory that Ogive may use
    patience: float = math.inf  # after this many seconds, a peer that has lost is stopped
    peer_rows: int | None = None  # if the peers run on another number of rows


def python(timed, setup="", name="Ogive", *, warm_up=None, **options):
    """Python code, run once beforehand so that imports and cached kernels are loaded."""
    return Job(name, "python", timed, setup, timed if warm_up is None else warm_up, **options)


def fitting(call, name="Ogive"):
    """A fit to `data`, warmed up on as few of its rows as load the same kernels."""
    few = "data.gather_every(1 + len(data) // (60_000 if len(data) > 60_000 else 4000))"
    return python(call, name=name, warm_up=f"(lambda data: {call})({few})")


def shell(command, name="Ogive", setup="", *, warm=True):
    return Job(name, "shell", command, setup, command if warm else "")


def r(package, timed, setup="", name=None):
    loading = f"suppressMessages(library({package})); loadNamespace('Matrix')"  # slow, and lazy
    return Job(name or package, "r", timed, f"{loading}; {setup}")


def gamlss(arguments):
    return r("gamlss", f"gamlss({arguments}, data=data, n.cyc=100, trace=FALSE)")


def bam(arguments):
    return r("mgcv", f"bam({arguments}, data=data, discrete=TRUE, nthreads=2)", name="mgcv bam")


def gam(arguments):
    return r("mgcv", f"gam({arguments}, data=data)", name="mgcv gam")


def nutpie(call, *, plain=True):
    """The model of an Ogive fit, sampled by nutpie for as long as it needs to match its ESS."""
    setup = f"from benchmarks.nutpie_peer import prepare; sample = prepare({call}, {plain})"
    name = "PyMC, nutpie" if plain else "PyMC, nutpie, on Ogive's density"
    return python("seconds = sample()", setup, f"{name} (same ESS)", warm_up="")
