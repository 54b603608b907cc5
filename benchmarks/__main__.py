"""Time Ogive and its peers in one run, and print a Markdown table.

A ratio is the fastest peer's time over Ogive's, so above 1 Ogive is faster. A peer that is stopped
shows as "> cap". R is Rscript on PATH, or OGIVE_RSCRIPT; real data come from OGIVE_DATA.
"""

import argparse
import re
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks import features, headlines, tables
from benchmarks.racing import HEADINGS, Racer, markdown
from ogive import OgiveError

SUITES = {
    suite.__name__: suite
    for suite in (
        headlines.model,
        headlines.distributions,
        headlines.claims,
        headlines.chart,
        headlines.many,
        features.startup,
        features.scaling,
        features.families,
        features.terms,
        features.studies,
        features.results,
        features.commands,
        headlines.bridge,
    )
}


def read_options():
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:15}{s.__doc__}" for name, s in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="all of them by default")
    add("--rows", type=sizes, default="200,10000,1000000", help="simulated sizes (%(default)s)")
    add("--only", default="", metavar="REGEX", help="run the cases whose names match")
    add("--outcomes", type=int, default=tables.OUTCOMES, help="for many (at most %(default)s)")
    add("--cap", type=float, default=300, help="seconds after which any job stops (%(default)s)")
    add("--patience", type=float, default=3, help="the same for a peer that has lost (%(default)s)")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    return options


def sizes(text):
    return tuple(sorted(int(each) for each in text.split(",")))


def main():
    options = read_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the running job stops too
    print(markdown(HEADINGS), "|---|--:|--:|--:|---|--:|--:|---|---|", sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        racer = Racer(Path(folder), options.cap)
        for suite in options.suites or SUITES:
            for case in SUITES[suite](options):
                if not re.search(options.only, case.name):
                    continue
                try:
                    print(*map(markdown, racer.rows(case)), sep="\n", flush=True)
                except OgiveError as error:
                    print(f"Skipped {case.name}. {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
