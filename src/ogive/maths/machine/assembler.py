"""Turn expression graphs into the machine's instructions and its initial memory."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ogive.maths.graph import Expr, ordered
from ogive.maths.machine.instructions import FIELDS, LANES, NAMES


class Routine(NamedTuple):
    """A range of instructions."""

    start: int
    stop: int


def aligned(values: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, so that no vector straddles two."""
    padded = np.empty(values.size + 8)
    start = -padded.ctypes.data % 64 // 8
    padded[start : start + values.size] = values
    return padded[start : start + values.size]


class Assembler:
    """Builds routines that share one memory. An address is an index into that memory."""

    def __init__(self) -> None:
        self._code: list[list[int]] = []
        self._size = 0
        self._preset: dict[int, Sequence[float]] = {}
        self._constants: dict[object, int] = {}
        self._free: list[int] = []

    def reserve(self, registers: int = 1) -> int:
        """The address of consecutive registers that nothing else will use."""
        self._size += registers * LANES
        return self._size - registers * LANES

    def routine(
        self,
        known: Mapping[Expr, int],
        stores: Sequence[tuple[int, Expr]] = (),
        sums: Sequence[tuple[int, Expr]] = (),
    ) -> Routine:
        """Compute expressions from the `known` registers; store some, and add others to totals."""
        start = len(self._code)
        roots = [node for _, node in (*stores, *sums)]
        order = ordered(roots, known)
        uses = Counter([*roots, *(arg for node in order for arg in node.args)])
        places = dict(known)
        targets = {node: address for address, node in stores}
        fused = {
            node: product
            for node in order
            if (product := _product_to_fuse(node, uses, known)) is not None
        }
        skipped = set(fused.values())
        skipped |= {node for _, node in sums if _is_lone_product(node, uses, known)}
        temporary: set[Expr] = set()

        def read(nodes: Sequence[Expr]) -> list[int]:
            for node in nodes:
                uses[node] -= 1
                if uses[node] == 0 and node in temporary:
                    self._free.append(places[node])
            return [places[node] for node in nodes]

        for node in order:
            if node.op == "constant":
                places[node] = self._constant(node, [node.detail] * LANES)
            elif node not in skipped:
                op, args = node.op, node.args
                if node in fused:
                    other = args[0] if args[1] is fused[node] else args[1]
                    op, args = f"{op}_{fused[node].op}", (*fused[node].args, other)
                addresses = read(args)
                if op == "polynomial":
                    first = self._constant(node.detail, node.detail[::-1])
                    addresses += [first, first + len(node.detail)]
                if node in targets:
                    places[node] = targets[node]
                else:
                    places[node] = self._free.pop() if self._free else self.reserve()
                    temporary.add(node)
                self._emit(op, places[node], *addresses)
        for address, node in stores:
            if places[node] != address:
                self._emit("copy", address, places[node])
        for address, node in sums:
            if node in skipped:
                self._emit(f"add_{node.op}", address, *read(node.args), address)
            else:
                self._emit("add", address, address, *read([node]))
        return Routine(start, len(self._code))

    def code(self) -> np.ndarray:
        return np.array(self._code, dtype=np.int64).ravel()

    def memory(self) -> np.ndarray:
        memory = np.zeros(self._size)
        for address, values in self._preset.items():
            memory[address : address + len(values)] = values
        return memory

    def _constant(self, key: object, values: Sequence[float]) -> int:
        if key not in self._constants:
            self._constants[key] = self.reserve()
            self._preset[self._constants[key]] = values
        return self._constants[key]

    def _emit(self, op: str, *addresses: int) -> None:
        self._code.append([NAMES.index(op), *addresses, *[0] * (FIELDS - 1 - len(addresses))])


def _is_lone_product(node: Expr, uses: Counter[Expr], known: Mapping[Expr, int]) -> bool:
    return node.op in ("mul", "chain") and uses[node] == 1 and node not in known


def _product_to_fuse(node: Expr, uses: Counter[Expr], known: Mapping[Expr, int]) -> Expr | None:
    """The product, if any, that a sum or difference can compute in its own instruction."""
    candidates = {"add": node.args[::-1], "sub": node.args[1:]}.get(node.op, ())
    return next((arg for arg in candidates if _is_lone_product(arg, uses, known)), None)
