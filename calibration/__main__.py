"""Run the calibration suite and print Markdown. The exit status is 1 if a target is missed."""

import argparse
import sys
import time

from calibration import adaptation, convergence, coverage, ranks
from ogive.threads import thread_count

PARTS = {"ranks": ranks, "coverage": coverage, "convergence": convergence, "adaptation": adaptation}


def main():
    parser = argparse.ArgumentParser("python -m calibration", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    add("--scale", type=float, default=1.0, help="multiplies the number of replicates")
    add("--seed", type=int, default=0)
    add("--workers", type=int, default=thread_count(), help="processes")
    add("--only", default="", help="ranks and coverage: the cases whose name holds this text")
    sizes = list(coverage.REPLICATES)
    add("--rows", type=int, nargs="+", choices=sizes, default=sizes, help="coverage: these sizes")
    add("--numbers", type=int, nargs="+", help="convergence: these data sets")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    for name in options.parts or PARTS:
        cases = {"ranks": ranks.CASES, "coverage": coverage.SCENARIOS}.get(name)
        if cases and not any(options.only.lower() in case.lower() for case in cases):
            parser.error(f"--only matches no case of {name}: {'; '.join(cases)}")
    missed = False
    for name in options.parts or PARTS:
        start = time.perf_counter()
        text, passed = PARTS[name].report(options)
        verdict = f"Target {'met' if passed else 'MISSED'}, in {time.perf_counter() - start:.0f} s."
        print(f"### {name.capitalize()}\n\n{text}\n\n{verdict}\n", flush=True)
        missed |= not passed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
