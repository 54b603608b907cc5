"""Run a case, and word the outcome as rows of a Markdown table."""

import math
from dataclasses import replace

import polars as pl

from benchmarks import tables
from benchmarks.measuring import Measure, measure

HEADINGS = ("Case", "Rows", "Ogive", "Memory", "Peer", "Peer's time", "Ratio", "Target", "Result")


class Racer:
    """Runs cases in one folder, and never measures the same job on the same table twice."""

    def __init__(self, folder, cap):
        self.folder, self.cap, self.known = folder, cap, {}

    def rows(self, case):
        paths = [tables.write(case.table, rows, self.folder) for rows in case.rows]
        ours = self._measure(case.ours, paths, [self.cap] * len(paths))
        fastest = [("none ran", Measure())] * len(paths)
        for peer in case.peers:
            sizes = [case.peer_rows or rows for rows in case.rows if (rows or 0) <= peer.most_rows]
            theirs = [tables.write(case.table, rows, self.folder) for rows in sizes]
            caps = [self._peer_cap(case, a, b) for a, (_, b) in zip(ours, fastest, strict=True)]
            for i, found in enumerate(self._measure(peer, theirs, caps[: len(sizes)])):
                if math.isnan(fastest[i][1].seconds) or found.seconds < fastest[i][1].seconds:
                    fastest[i] = (peer.name, found)
        for path, own, (name, theirs) in zip(paths, ours, fastest, strict=True):
            size = pl.scan_parquet(path).select(pl.len()).collect().item()
            yield (case.name, f"{size:,}", *cells(case, own, name, theirs))

    def _peer_cap(self, case, ours, fastest):
        """Long enough to settle the target, and no longer than the fastest peer so far."""
        needed = 1.1 * (case.target or 0) * ours.seconds
        # A comparison with NaN is false, so a missing time leaves the first argument standing.
        return min(self.cap, max(case.patience, needed), fastest.seconds)

    def _measure(self, job, paths, caps):
        keys = [(replace(job, name=""), path) for path in paths]
        new = [i for i, key in enumerate(keys) if self._is_open(key, caps[i])]
        if new:
            found = measure(job, [paths[i] for i in new], [caps[i] for i in new], self.cap)
            self.known.update(zip([keys[i] for i in new], found, strict=True))
        return [self.known[key] for key in keys]

    def _is_open(self, key, cap):
        found = self.known.get(key)
        return found is None or (found.stopped and found.seconds < cap)


def cells(case, ours, name, theirs):
    ratio = theirs.seconds / ours.seconds
    bound = "> " * theirs.stopped + "< " * ours.stopped
    unknown = math.isnan(ratio) or (theirs.stopped and ours.stopped)
    goals = []
    if case.target and not theirs.seconds <= case.target_from:
        if unknown:
            met = None
        elif ratio >= case.target:
            met = None if ours.stopped else True
        else:
            met = None if theirs.stopped else False
        goals.append((f"≥ {case.target:.3g}", met))
    if case.megabytes:
        met = None if math.isnan(ours.megabytes) else ours.megabytes < case.megabytes
        goals.append((f"< {case.megabytes:,} MB", met))
    outcomes = [met for _, met in goals]
    result = "**missed**" if False in outcomes else "undecided" if None in outcomes else "met"
    return (
        _duration(ours),
        "" if math.isnan(ours.megabytes) else f"{ours.megabytes:,.0f} MB",
        name,
        _duration(theirs),
        "" if unknown else f"{bound}{_figure(ratio)}",
        ", ".join(goal for goal, _ in goals),
        "**failed**" if ours.failure else result if goals else "",
    )


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(found):
    if found.failure:
        return f"failed: {found.failure[:120]}"
    return "" if math.isnan(found.seconds) else f"{'> ' * found.stopped}{_figure(found.seconds)} s"


def markdown(row):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
