"""A predictor as a sum of look-up tables, each over the distinct values of some of its terms.

A table is filled once a pass, and a cell then costs one look-up per table, however wide the terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.maths.design import Design, joint_index, representatives

# Rough costs in nanoseconds, which decide when two tables are better as one.
_PER_VALUE, _PER_STRIP, _PER_LOOKUP = 0.6, 8.0, 0.4

# A stretch of a table's entries that all take the same coefficient, and where its multipliers are.
STRIP = np.dtype([(name, np.int64) for name in ("entry", "length", "column", "value")])


@dataclass(frozen=True)
class Lookup:
    designs: tuple[Design, ...]  # over cells
    entry: np.ndarray  # of each cell
    run: np.ndarray  # of each entry; the entries of a run have the same columns

    @classmethod
    def of(cls, design: Design) -> Lookup:
        entry = joint_index(design.index)
        columns = design.columns[design.index[representatives(entry)]]
        changes = (columns[1:] != columns[:-1]).any(axis=1)
        return cls((design,), entry, np.concatenate([[0], np.cumsum(changes)]))

    @cached_property
    def width(self) -> int:
        return sum(design.columns.shape[1] for design in self.designs)

    @cached_property
    def cost(self) -> float:
        filling = self.width * (_PER_VALUE * self.run.size + _PER_STRIP * (self.run.max() + 1))
        return filling + _PER_LOOKUP * self.entry.size

    def joined(self, other: Lookup) -> Lookup:
        designs = (*self.designs, *other.designs)
        if other.run.size == 1:
            return Lookup(designs, self.entry, self.run)
        entry = joint_index(self.entry, other.entry)
        cells = representatives(entry)
        run = joint_index(self.run[self.entry[cells]], other.run[other.entry[cells]])
        return Lookup(designs, entry, run)

    def as_strips(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cell's entry, once entries are in order of run; the strips; their multipliers."""
        order = np.argsort(self.run, kind="stable")
        cells = representatives(self.entry)[order]
        lengths = np.bincount(self.run)
        starts = np.cumsum(lengths) - lengths
        strips = np.empty((starts.size, self.width), dtype=STRIP)
        strips["entry"], strips["length"] = starts[:, None], lengths[:, None]
        strips["column"] = np.hstack([d.columns[d.index[cells[starts]]] for d in self.designs])
        strips["value"] = starts[:, None] + cells.size * np.arange(self.width)
        values = np.vstack([d.values[d.index[cells]].T for d in self.designs], dtype=float)
        return representatives(order)[self.entry], strips, values.ravel()


def merge_designs(designs: Sequence[Design]) -> list[Lookup]:
    """Join tables greedily, the largest first, wherever that saves work."""
    lookups: list[Lookup] = []
    for new in sorted(map(Lookup.of, designs), key=lambda lookup: -lookup.run.size):
        options = [lookup.joined(new) for lookup in lookups]
        extra = [option.cost - old.cost for option, old in zip(options, lookups, strict=True)]
        if extra and (min(extra) <= new.cost or new.run.size == 1):
            best = extra.index(min(extra))
            lookups[best] = options[best]
        else:
            lookups.append(new)
    return lookups
