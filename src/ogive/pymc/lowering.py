"""A formula as a Numba function that PyTensor links in, which runs it on the vector machine."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit

from ogive.maths.evaluate import Function
from ogive.maths.machine.assembler import Assembler
from ogive.maths.machine.instructions import LANES, execute, machine
from ogive.maths.machine.jit import cache_folder


@numba_njit
def _copy(source: np.ndarray, at: int, stride: int, target: np.ndarray, to: int, size: int) -> None:
    for i in range(np.uint64(size)):  # unsigned, so that no index is tested for wrapping round
        target[np.uint64(to) + i] = source[np.uint64(at) + i if stride else np.uint64(0)]


@numba_njit
def _workspace(initial: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line. Chains may be threads, so each call has its own."""
    padded = np.empty(initial.size + 8)
    memory = padded[8 - np.int64(padded.ctypes.data) % 64 // 8 :]
    _copy(initial, 0, 1, memory, 0, initial.size)
    return memory


def lower(function: Function, singles: Sequence[bool]) -> tuple[Any, str]:
    """The compiled function and its key in PyTensor's cache. `singles` marks one-value inputs."""
    machine.link()
    assembler = Assembler()
    known = {node: assembler.reserve() for node in function.inputs}
    stores = [(assembler.reserve(), node) for node in function.outputs]
    stop = assembler.routine(known, stores).stop
    code, initial = assembler.code(), assembler.memory()

    inputs = list(enumerate(known.values()))
    arrays = [(k, address) for k, address in inputs if not singles[k]]
    full = f"x{arrays[0][0] if arrays else 0}"
    # Numba would compile `copy` afresh for each literal address, so they are cast to integers.
    lines = [
        f"def formula({', '.join(f'x{k}' for k, _ in inputs)}):",
        "    memory = workspace(initial)",
        *(f"    if x{k}.shape != {full}.shape: raise ValueError(unequal)" for k, _ in arrays[1:]),
        *(f"    flat{k} = x{k}.ravel()" for k, _ in inputs),
        *(f"    copy(flat{k}, 0, 0, memory, int({a}), {LANES})" for k, a in inputs if singles[k]),
        *(f"    y{k} = np.empty({full}.size)" for k in range(len(stores))),
        f"    for start in range(0, {full}.size, {LANES}):",
        f"        used = min({LANES}, {full}.size - start)",
        *(f"        copy(flat{k}, start, 1, memory, int({a}), used)" for k, a in arrays),
        f"        execute(code.ctypes, 0, {stop}, memory.ctypes)",
        *(
            f"        copy(memory, int({a}), 1, y{k}, start, used)"
            for k, (a, _) in enumerate(stores)
        ),
        f"    return {', '.join(f'y{k}.reshape({full}.shape)' for k in range(len(stores)))}",
    ]
    source = "\n".join(lines)
    names = {
        "__name__": __name__,
        "np": np,
        "copy": _copy,
        "workspace": _workspace,
        "execute": execute,
    }
    values = {"code": code, "initial": initial, "unequal": "A formula's inputs differ in shape."}
    key = hashlib.sha256(Path(__file__).read_bytes() + code.tobytes() + initial.tobytes())
    key.update(f"{source} {cache_folder().name}".encode())
    compiled = compile_numba_function_src(source, "formula", names | values)
    return numba_njit(compiled), key.hexdigest()
