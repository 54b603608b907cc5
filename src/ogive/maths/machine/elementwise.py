"""Run expressions over whole arrays on the machine."""

from collections.abc import Sequence

import numpy as np

from ogive.maths.graph import Expr
from ogive.maths.machine.assembler import Assembler, aligned
from ogive.maths.machine.instructions import LANES, execute, machine
from ogive.maths.machine.jit import entry
from ogive.threads import in_parallel

_PIECE = 512 * LANES  # values per task: short enough for Ctrl-C, and to stay in the cache


@entry
def _run(
    code: np.ndarray, stop: int, memory: np.ndarray, inputs: np.ndarray, outputs: np.ndarray
) -> None:
    count, size = inputs.shape
    for start in range(0, size, LANES):
        used = min(LANES, size - start)
        for k in range(count):
            source, register = inputs[k, start:], memory[k * LANES :]
            for i in range(used):
                register[i] = source[i]
        execute(code.ctypes, 0, stop, memory.ctypes)
        for k in range(outputs.shape[0]):
            target, register = outputs[k, start:], memory[(count + k) * LANES :]
            for i in range(used):
                target[i] = register[i]


class Elementwise:
    def __init__(self, inputs: Sequence[Expr], outputs: Sequence[Expr]) -> None:
        machine.link()
        assembler = Assembler()
        known = {node: assembler.reserve() for node in inputs}
        stores = [(assembler.reserve(), node) for node in outputs]
        self._stop = assembler.routine(known, stores).stop
        self._code, self._memory = assembler.code(), assembler.memory()
        self._outputs = len(outputs)

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        shape = np.broadcast_shapes(*(np.shape(array) for array in arrays))
        size = int(np.prod(shape))
        flat = [np.broadcast_to(array, shape).reshape(-1) for array in arrays]
        results = np.empty((self._outputs, size))

        def run(start: int) -> None:
            inputs = np.array([array[start : start + _PIECE] for array in flat], dtype=float)
            outputs = np.empty((self._outputs, inputs.shape[1]))
            _run(self._code, self._stop, aligned(self._memory), inputs, outputs)
            results[:, start : start + _PIECE] = outputs

        in_parallel(run, range(0, size, _PIECE))
        return [result.reshape(shape) for result in results]
