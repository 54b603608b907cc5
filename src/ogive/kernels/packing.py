"""Arrange a part's rows for the machine.

Identical rows become one, with their weights summed. A chunk is `LANES` cells side by side, and
its layers hold the first row of each cell, the second, and so on, padded with zero weights.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ogive.kernels.lookups import Lookup, merge_designs
from ogive.kernels.parts import Part
from ogive.kernels.programs import CELL, CELL_BACK, ROW, Program, write_program
from ogive.maths.design import Design, joint_index, representatives
from ogive.maths.evaluate import Function
from ogive.maths.graph import Expr, as_expr, ordered, rewrite
from ogive.maths.machine.instructions import LANES
from ogive.maths.ops import exp


@dataclass(frozen=True)
class Packed:
    program: Program
    lookups: list[list[Lookup]]  # of each predictor
    cells: np.ndarray  # (chunks, LANES): the cell in each lane
    layers: np.ndarray  # of each chunk
    data: np.ndarray  # (all layers, 1 + columns, LANES), the weights first
    weight: float

    @property
    def cost(self) -> int:
        """About how many operations a gradient takes."""
        return _cost(self.program, self.layers) * LANES


def pack(part: Part) -> Packed | None:
    """None if the part does not depend on the coefficients."""
    if not (kept := np.flatnonzero(part.weights)).size:
        return None
    data = {name: np.asarray(values, dtype=float)[kept] for name, values in part.data.items()}
    fixed = {name: as_expr(v[0]) for name, v in data.items() if v.min() == v.max()}
    fixed |= {name: as_expr(0) for name, designs in part.predictors.items() if not designs}
    (log_density,) = rewrite([part.log_density], lambda node: fixed.get(node, node))
    log_density, weights = _factor_out(log_density, data, part.weights[kept])
    used = set(ordered([log_density]))
    data = {name: values for name, values in data.items() if name in used}
    predictors = {
        name: [design.take(kept) for design in designs]
        for name, designs in part.predictors.items()
        if name in used
    }
    if not predictors:
        return None

    cell = _cell_of_each_row([design for designs in predictors.values() for design in designs])
    row = reduce(joint_index, (np.unique(v, return_inverse=True)[1] for v in data.values()), cell)
    weights, rows = np.bincount(row, weights), representatives(row)
    examples = representatives(cell)
    lookups = [merge_designs([d.take(examples) for d in each]) for each in predictors.values()]
    varying = tuple(len(each) > 1 or each[0].run.size > 1 for each in lookups)
    program = write_program(log_density, tuple(predictors), varying, tuple(data))

    cells, starts, sizes = _fill_lanes(np.bincount(cell[rows]), program)
    layers = sizes[:, 0]
    chunk = np.arange(layers.size).repeat(layers)
    depth = (np.arange(chunk.size) - (np.cumsum(layers) - layers)[chunk])[:, None]
    is_real = depth < sizes[chunk]
    source = starts[chunk] + depth * is_real
    columns = program.columns(*(values[rows] for values in data.values()))
    stacked = np.stack([weights[source] * is_real, *(column[source] for column in columns)], axis=1)
    return Packed(program, lookups, cells, layers, stacked, float(part.weights.sum()))


def _factor_out(
    log_density: Expr, data: dict[Expr, np.ndarray], weights: np.ndarray
) -> tuple[Expr, np.ndarray]:
    """Move the offset of -exp(predictor + offset) into the weights, so that a cell is one row.

    This is the log density of no events, which most rows of a large portfolio have.
    """
    if log_density.op == "neg" and log_density.args[0].op == "exp":
        total = log_density.args[0].args[0]
        if total.op == "add":
            predictor, offset = total.args
            if all(node in data for node in ordered([offset]) if node.op == "variable"):
                (factors,) = Function(list(data), [exp(offset)]).interpreted(*data.values())
                return -exp(predictor), weights * factors
    return log_density, weights


def _cell_of_each_row(designs: list[Design]) -> np.ndarray:
    widest, *others = sorted(designs, key=lambda design: -len(design.columns))
    cell = joint_index(widest.index)
    for design in others:
        if len(design.columns) > 1 and not np.array_equal(design.index, widest.index):
            cell = joint_index(cell, design.index)
    return cell


def _cost(program: Program, layers: np.ndarray) -> int:
    return (program.cost(CELL, CELL_BACK) + 30) * layers.size + program.cost(ROW) * int(
        layers.sum()
    )


def _fill_lanes(counts: np.ndarray, program: Program) -> list[np.ndarray]:
    """The cell, first row and number of rows in each lane. A large cell takes several lanes."""
    distinct, how_many = np.unique(counts, return_counts=True)

    def cost(most: int) -> int:
        pieces = -(-distinct // most)
        return _cost(program, np.sort((-(-distinct // pieces)).repeat(pieces * how_many))[::-LANES])

    limits = [most for most in (1, 2, 4, 8, 16, 32, 64, 256) if most < 2 * distinct[-1]]
    pieces = -(-counts // min(limits, key=cost))
    cell = np.arange(counts.size).repeat(pieces)
    piece = np.arange(cell.size) - (np.cumsum(pieces) - pieces)[cell]
    begin, end = (counts[cell] * k // pieces[cell] for k in (piece, piece + 1))
    first = (np.cumsum(counts) - counts)[cell] + begin
    order = np.argsort((begin - end).astype(np.int16), kind="stable")
    spare = (0, -order.size % LANES)
    padded = np.pad(order, spare, mode="edge")
    lanes = cell[padded], first[padded], np.pad((end - begin)[order], spare)
    return [each.reshape(-1, LANES) for each in lanes]
