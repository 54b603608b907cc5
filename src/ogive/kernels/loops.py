"""The compiled loops over tables, cells and rows."""

from typing import NamedTuple

import numpy as np

from ogive.kernels.programs import CELL, CELL_BACK, PASS, PASS_BACK, ROW
from ogive.maths.machine.instructions import LANES, execute
from ogive.maths.machine.jit import entry, inlined, summing
from ogive.maths.machine.vectors import WIDTH, load, store

VALUE, GRADIENT, SCORES = range(3)


def _record(*names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names])


# Where a part's share of each array begins, and how many of each thing it has.
PART = _record(
    *("memory", "feed", "chunk", "index", "data", "score"),
    *("predictors", "feeds", "constants", "chunks", "columns"),
)
# One table's place in one predictor. A part's constant feeds come before its other feeds.
FEED = _record("predictor", "entry", "entries", "width", "is_first")


class Rows(NamedTuple):
    """Every part, in flat arrays that threads share."""

    code: np.ndarray
    marks: np.ndarray
    parts: np.ndarray
    feeds: np.ndarray
    layers: np.ndarray
    entries: np.ndarray  # for each chunk and varying feed, the table entry in each lane
    data: np.ndarray
    strips: np.ndarray
    multipliers: np.ndarray


@summing
def dot(a: np.ndarray, b: np.ndarray, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += a[i] * b[i]
    return total


@summing
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray, size: int) -> None:
    for i in range(size):
        target[i] += factor * source[i]


@inlined
def fill(target: np.ndarray, value: float, size: int) -> None:
    for i in range(size):
        target[i] = value


@inlined
def copy(target: np.ndarray, source: np.ndarray, size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@summing
def _sum_lanes(register: np.ndarray) -> float:
    total = 0.0
    for lane in range(LANES):
        total += register[lane]
    return total


@entry
def fill_tables(rows: Rows, beta: np.ndarray, tables: np.ndarray) -> None:
    fill(tables, 0.0, tables.size)
    for strip in rows.strips:
        multipliers = rows.multipliers[strip.value :]
        add_multiple(tables[strip.entry :], beta[strip.column], multipliers, strip.length)


@entry
def collect_gradient(rows: Rows, slopes: np.ndarray, gradient: np.ndarray) -> None:
    fill(gradient, 0.0, gradient.size)
    for strip in rows.strips:
        multipliers = rows.multipliers[strip.value :]
        gradient[strip.column] += dot(slopes[strip.entry :], multipliers, strip.length)


@entry
def sum_rows(
    rows: Rows, registers: np.ndarray, tables: np.ndarray, mode: int, out: np.ndarray
) -> float:
    """The total log density. `out` takes its slope in each table entry, or each cell's scores."""
    total, code = 0.0, rows.code.ctypes
    if mode == GRADIENT:
        fill(out, 0.0, out.size)
    for number in range(rows.parts.size):
        part, marks = rows.parts[number], rows.marks[number, min(mode, GRADIENT)]
        memory, feeds = registers[part.memory :], rows.feeds[part.feed :]
        etas, scores = memory[LANES:], memory[(1 + part.predictors) * LANES :]
        row_start, row_size = (1 + 2 * part.predictors) * LANES, part.columns * LANES
        at_data, at_index = part.data, part.index
        for k in range(part.constants):
            fill(etas[feeds[k].predictor * LANES :], tables[feeds[k].entry], LANES)
        for chunk in range(part.chunks):
            if chunk == 0 or mode == SCORES:
                execute(code, marks[PASS], marks[CELL], memory.ctypes)
            for k in range(part.constants, part.feeds):
                eta = etas[feeds[k].predictor * LANES :]
                index = rows.entries[at_index + (k - part.constants) * LANES :]
                if feeds[k].is_first:
                    for lane in range(LANES):
                        eta[lane] = tables[index[lane]]
                else:
                    for lane in range(LANES):
                        eta[lane] += tables[index[lane]]
            execute(code, marks[CELL], marks[ROW], memory.ctypes)
            for _ in range(rows.layers[part.chunk + chunk]):
                for i in range(0, row_size, WIDTH):
                    store(memory, row_start + i, load(rows.data, at_data + i))
                at_data += row_size
                execute(code, marks[ROW], marks[CELL_BACK], memory.ctypes)
            end = PASS_BACK + (mode == SCORES or chunk == part.chunks - 1)
            execute(code, marks[CELL_BACK], marks[end], memory.ctypes)
            if mode == SCORES:
                size = part.predictors * LANES
                copy(out[part.score + chunk * size :], scores, size)
            elif mode == GRADIENT:
                for k in range(part.constants, part.feeds):
                    score = scores[feeds[k].predictor * LANES :]
                    index = rows.entries[at_index + (k - part.constants) * LANES :]
                    for lane in range(LANES):
                        out[index[lane]] += score[lane]
            at_index += (part.feeds - part.constants) * LANES
        total += _sum_lanes(memory)
        for k in range(part.constants if mode == GRADIENT else 0):
            out[feeds[k].entry] = _sum_lanes(scores[feeds[k].predictor * LANES :])
    return total


@entry
def add_outer_products(
    rows: Rows,
    first_strips: np.ndarray,
    curvatures: np.ndarray,
    share: tuple[int, int],
    effects: int,
    places: np.ndarray,
    values: np.ndarray,
    half: np.ndarray,
) -> None:
    """Add up X'WX over a share of the cells. Of each pair of mirrored entries one gets the sum.

    `half` has a column per shared coefficient, then one per effect of a row's own level.
    `places` and `values` are working space for a cell's non-zeros, with group effects last.
    """
    shared = half.shape[1] - effects
    owns, columns, predictors, plain = places[0], places[1], places[2], values[-1]
    for part in rows.parts:
        varying, cells = part.feeds - part.constants, part.chunks * LANES
        for cell in range(cells * share[0] // share[1], cells * (share[0] + 1) // share[1]):
            chunk, lane, size, front = cell // LANES, cell % LANES, 0, 0
            for k in range(part.feeds):
                feed = rows.feeds[part.feed + k]
                entry = feed.entry
                if k >= part.constants:
                    slot = chunk * varying + k - part.constants
                    entry = np.int64(rows.entries[part.index + slot * LANES + lane])
                for strip in rows.strips[first_strips[entry] :][: feed.width]:
                    value, at = rows.multipliers[strip.value + entry - strip.entry], size
                    if value == 0:
                        continue
                    column = strip.column
                    if column >= shared:
                        column = shared + (column - shared) % effects
                    else:
                        owns[at], columns[at] = owns[front], columns[front]
                        predictors[at], plain[at] = predictors[front], plain[front]
                        at, front = front, front + 1
                    owns[at], columns[at] = strip.column, column
                    predictors[at], plain[at] = feed.predictor, value
                    size += 1
            at = part.score + chunk * part.predictors * LANES + lane
            for a in range(part.predictors):
                for j in range(size):
                    b = predictors[j]
                    weight = curvatures[a, at + b * LANES] + curvatures[b, at + a * LANES]
                    values[a, j] = 0.5 * weight * plain[j]
            for i in range(size):
                row, weighted, value = half[owns[i]], values[predictors[i]], plain[i]
                for j in range(i):
                    row[columns[j]] += value * weighted[j]
                row[columns[i]] += 0.5 * value * weighted[i]
