"""Split a log density into phases, so that each piece of work is done as seldom as it can be.

Rows with the same covariates form a cell. Work on constant parameters is done once a pass, work
on the other parameters once a cell, and only the rest once a row. Derivatives flow back the same
way, summed at each level before they go on to the next.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ogive.maths.derivatives import backpropagate
from ogive.maths.evaluate import Function
from ogive.maths.graph import ONE, ZERO, Expr, apply, ordered, variable
from ogive.maths.machine.assembler import Assembler
from ogive.maths.ops import expand

PHASES = PASS, CELL, ROW, CELL_BACK, PASS_BACK = range(5)
_CHEAP = {"variable", "constant", "add", "sub", "mul", "neg", "less", "less_equal"}
_WEIGHT = variable("kernel weight")

type Placements = list[list[tuple[int, Expr]]]  # for each phase, addresses and what goes there


@dataclass(frozen=True)
class Program:
    """Its registers begin: the total, the predictors, their scores, the weight, the columns."""

    code: np.ndarray
    memory: np.ndarray
    marks: np.ndarray  # where each phase starts and the last ends: for the value, and with scores
    columns: Function  # from the data to the values that a row is given

    def cost(self, *phases: int) -> int:
        return int(np.diff(self.marks[1])[list(phases)].sum())


@lru_cache(maxsize=64)
def write_program(
    log_density: Expr,
    predictors: tuple[Expr, ...],
    varying: tuple[bool, ...],
    data: tuple[Expr, ...],
) -> Program:
    """The program for a weighted sum of `log_density`, less the terms that are data alone."""
    free = set(predictors)
    for node in ordered([log_density]):
        if not free.isdisjoint(node.args):
            free.add(node)
    terms = [(sign, term) for sign, term in _terms(log_density) if term in free]
    columns = _columns([term for _, term in terms], free)
    names = {node: variable(f"kernel column {k}") for k, node in enumerate(columns)}
    replaced = _substitute([term for _, term in terms], names)

    assembler = Assembler()
    total = assembler.reserve()
    known = {node: assembler.reserve() for node in predictors}
    scores = {node: assembler.reserve() for node in predictors}
    phases = {node: CELL if v else PASS for node, v in zip(predictors, varying, strict=True)}
    for node in (_WEIGHT, *names.values()):
        known[node], phases[node] = assembler.reserve(), ROW
    _assign_phases(replaced, phases)
    by_row = by_cell = ZERO
    for (sign, _), term in zip(terms, replaced, strict=True):
        if phases[term] == ROW:
            by_row = by_row + sign * term
        else:
            by_cell = by_cell + sign * term

    marks = []
    for wanted in ({}, scores):
        plan = _Plan(assembler, dict(known), dict(phases))
        plan.add_up(total, by_row, by_cell, wanted)
        marks.append(plan.assemble())
    return Program(assembler.code(), assembler.memory(), np.array(marks), Function(data, columns))


def _terms(node: Expr, sign: int = 1) -> Iterator[tuple[int, Expr]]:
    if node.op in ("add", "sub"):
        yield from _terms(node.args[0], sign)
    if node.op in ("add", "sub", "neg"):
        yield from _terms(node.args[-1], sign if node.op == "add" else -sign)
    else:
        yield sign, node


def _columns(terms: list[Expr], free: set[Expr]) -> list[Expr]:
    """The functions of the data alone to work out beforehand. Cheap ones are not worth storing."""
    inputs = [a for node in ordered(terms) if node in free for a in node.args if a not in free]
    columns: list[Expr] = []
    for node in inputs:
        inside = ordered([node])
        leaves = [each for each in inside if each.op == "variable"]
        columns += [node] if leaves and any(each.op not in _CHEAP for each in inside) else leaves
    return list(dict.fromkeys(columns))


def _substitute(outputs: list[Expr], names: Mapping[Expr, Expr]) -> list[Expr]:
    new = dict(names)
    for node in ordered(outputs, names):
        args = [new[arg] for arg in node.args]
        new[node] = apply(node.op, *args, detail=node.detail) if args else node
    return [new[output] for output in outputs]


def _assign_phases(outputs: list[Expr], phases: dict[Expr, int]) -> None:
    for node in ordered(outputs, phases):
        phases[node] = max((phases[arg] for arg in node.args), default=PASS)


def _earlier_inputs(roots: list[Expr], phase: int, phases: Mapping[Expr, int]) -> list[Expr]:
    """The results of earlier phases that this one reads on its way to `roots`."""
    needed = ordered(roots, [node for node, its in phases.items() if its < phase])
    inputs = [*roots, *(arg for node in needed for arg in node.args)]
    return [n for n in dict.fromkeys(inputs) if phases[n] < phase and n.op != "constant"]


class _Plan:
    """What each phase stores, and what it adds to running sums."""

    def __init__(
        self, assembler: Assembler, known: dict[Expr, int], phases: dict[Expr, int]
    ) -> None:
        self.assembler, self.known, self.phases = assembler, known, phases
        self.stores: Placements = [[] for _ in PHASES]
        self.sums: Placements = [[] for _ in PHASES]
        self.running: dict[tuple[Expr, int], Expr] = {}

    def _add(self, phase: int, key: Expr, level: int, addend: Expr) -> Expr:
        """Add to a sum over one cell or one pass, and give the variable that holds it."""
        if (key, level) not in self.running:
            name = self.running[key, level] = variable(f"kernel sum {len(self.running)}")
            self.known[name], self.phases[name] = self.assembler.reserve(), PASS_BACK - level
            self.stores[level].append((self.known[name], ZERO))
        name = self.running[key, level]
        self.sums[phase].append((self.known[name], addend))
        return name

    def add_up(self, total: int, by_row: Expr, by_cell: Expr, scores: Mapping[Expr, int]) -> None:
        _assign_phases([by_row, by_cell, ONE], self.phases)
        seeds: list[dict[Expr, Expr]] = [{}, {}, {by_row: _WEIGHT}]
        self.stores[PASS].append((total, ZERO))
        self.sums[ROW].append((total, apply("chain", _WEIGHT, by_row)))
        if by_cell is not ZERO:
            seeds[CELL][by_cell] = self._add(ROW, ONE, CELL, _WEIGHT)
            self.sums[CELL_BACK].append((total, apply("chain", seeds[CELL][by_cell], by_cell)))
        for level in (ROW, CELL, PASS) if scores else ():
            own = [node for node in scores if self.phases[node] == level]
            earlier = _earlier_inputs(list(seeds[level]), level, self.phases)
            inputs = [*own, *earlier]
            for node, adjoint in zip(inputs, backpropagate(seeds[level], inputs), strict=True):
                if self.phases[node] == level:
                    self.stores[PASS_BACK - level].append((scores[node], adjoint))
                elif adjoint is not ZERO:
                    home = self.phases[node]
                    summed = self._add(PASS_BACK - level, node, home, adjoint)
                    if summed is not seeds[home].get(node):
                        seeds[home][node] = seeds[home].get(node, ZERO) + summed

    def assemble(self) -> list[int]:
        roots = [node for placed in (*self.stores, *self.sums) for _, node in placed]
        expanded = dict(zip(roots, expand(roots), strict=True))
        _assign_phases(list(expanded.values()), self.phases)
        stores, sums = (
            [[(address, expanded[node]) for address, node in placed] for placed in placements]
            for placements in (self.stores, self.sums)
        )
        kept: dict[Expr, int] = {}
        for phase in reversed(PHASES):
            wanted = [node for _, node in (*stores[phase], *sums[phase])]
            for node in _earlier_inputs(wanted, phase, self.phases):
                if node not in self.known and node not in kept:
                    kept[node] = self.assembler.reserve()
                    stores[self.phases[node]].append((kept[node], node))
        routines = [
            self.assembler.routine(
                self.known | {node: at for node, at in kept.items() if self.phases[node] < phase},
                stores[phase],
                sums[phase],
            )
            for phase in PHASES
        ]
        return [routine.start for routine in routines] + [routines[-1].stop]
