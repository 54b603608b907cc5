"""The loop over rows for many draws at once: a lane holds a draw, and each row is read once."""

from typing import Any

import numpy as np

from ogive.kernels.loops import VALUE, Rows
from ogive.kernels.programs import CELL, CELL_BACK, PASS, PASS_BACK, ROW
from ogive.maths.machine.instructions import LANES, execute
from ogive.maths.machine.jit import entry, inlined
from ogive.maths.machine.vectors import WIDTH, load, splat, store


@inlined
def _add_entry(
    rows: Rows,
    strips: np.ndarray,
    at: Any,
    betas: np.ndarray,
    is_first: bool,
    sums: np.ndarray,
    eta: np.ndarray,
) -> None:
    """Add a table's entry to the first running sum, and put that in the second and in `eta`."""
    for i in range(0, LANES, WIDTH):
        total = splat(0.0) if is_first else load(sums, i)
        for strip in strips:
            value = rows.multipliers[strip.value + at - strip.entry]
            total = total + value * load(betas, strip.column * LANES + i)
        store(sums, LANES + i, total)
        store(eta, i, total)


@entry
def sum_rows_by_draw(
    rows: Rows,
    first_strips: np.ndarray,
    registers: np.ndarray,
    betas: np.ndarray,
    share: tuple[int, int],
    latest: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add up the log density of a share of the cells. `betas` is (coefficients, LANES), flat.

    Cells are sorted, so most begin with the same entries as the one before. `latest` holds each
    feed's entry, at first -1, and `sums` its predictor up to there.
    """
    code = rows.code.ctypes
    for number in range(rows.parts.size):
        part, marks = rows.parts[number], rows.marks[number, VALUE]
        memory, feeds = registers[part.memory :], rows.feeds[part.feed :]
        row_start, row_size = (1 + 2 * part.predictors) * LANES, part.columns * LANES
        varying, at_data = part.feeds - part.constants, part.data
        for feed in feeds[: part.constants]:
            strips = rows.strips[first_strips[feed.entry] :][: feed.width]
            eta = memory[(1 + feed.predictor) * LANES :]
            _add_entry(rows, strips, feed.entry, betas, True, sums, eta)
        execute(code, marks[PASS], marks[CELL], memory.ctypes)
        for chunk in range(part.chunks):
            end = at_data + rows.layers[part.chunk + chunk] * row_size
            for lane in range(LANES if chunk % share[1] == share[0] else 0):
                is_stale = False
                for k in range(varying):
                    feed = feeds[part.constants + k]
                    at = np.int64(rows.entries[part.index + (chunk * varying + k) * LANES + lane])
                    is_first = feed.is_first != 0
                    is_stale = at != latest[k] or (is_stale and not is_first)
                    if is_stale:
                        latest[k] = at
                        strips = rows.strips[first_strips[at] :][: feed.width]
                        eta = memory[(1 + feed.predictor) * LANES :]
                        _add_entry(rows, strips, at, betas, is_first, sums[k * LANES :], eta)
                execute(code, marks[CELL], marks[ROW], memory.ctypes)
                row = at_data + lane
                while row < end:
                    for i in range(0, row_size, WIDTH):
                        store(memory, row_start + i, splat(rows.data[row + i - i % LANES]))
                    execute(code, marks[ROW], marks[CELL_BACK], memory.ctypes)
                    row += row_size
                execute(code, marks[CELL_BACK], marks[PASS_BACK], memory.ctypes)
            at_data = end
        for lane in range(LANES):
            totals[lane] += memory[lane]
