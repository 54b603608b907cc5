"""The sum over all parts as a function of beta, and its curvature."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ogive.kernels import loops
from ogive.kernels.batches import sum_rows_by_draw
from ogive.kernels.lookups import STRIP
from ogive.kernels.packing import Packed, pack
from ogive.kernels.parts import Part
from ogive.maths.machine.assembler import aligned
from ogive.maths.machine.instructions import FIELDS, LANES, machine
from ogive.threads import in_parallel

_WORTH_THREADS = 5_000_000  # operations in a pass
_COST_OF_EIGHT_SHARES = 200_000_000


class _Pile:
    """Arrays to be joined end to end."""

    def __init__(self, dtype: np.typing.DTypeLike) -> None:
        self._arrays, self.size = [np.empty(0, dtype)], 0

    def add(self, values: np.typing.ArrayLike) -> int:
        """Where the values will start."""
        self._arrays.append(np.asarray(values, self._arrays[0].dtype).ravel())
        self.size += self._arrays[-1].size
        return self.size - self._arrays[-1].size

    def joined(self) -> np.ndarray:
        return np.concatenate(self._arrays)


class Likelihood:
    def __init__(self, parts: Sequence[Part]) -> None:
        machine.link()
        packed = [each for each in in_parallel(pack, parts) if each is not None]
        self.cost = sum(each.cost for each in packed)
        self._weights = [each.weight for each in packed]
        self.row_count = sum(self._weights)
        kinds: tuple[Any, ...] = (
            np.int64,
            np.int64,
            loops.PART,
            loops.FEED,
            np.int64,
            np.uint32,
            float,
            STRIP,
            float,
        )
        piles = dict(zip(loops.Rows._fields, map(_Pile, kinds), strict=True))
        piles |= {"memory": _Pile(float), "first_strips": _Pile(np.uint32)}
        self._score_count = 0
        while packed:
            self._add(packed.pop(0), piles)
        arrays = {name: piles.pop(name).joined() for name in list(piles)}
        self._memory, self._first_strips = arrays.pop("memory"), arrays.pop("first_strips")
        arrays["marks"] = arrays["marks"].reshape(-1, 2, 6)
        self.rows = loops.Rows(**arrays)
        self.table_size = self._first_strips.size

    def _add(self, packed: Packed, piles: dict[str, _Pile]) -> None:
        constant, varying, indices = [], [], []
        for predictor, lookups in enumerate(packed.lookups):
            for lookup in lookups:
                entries, strips, multipliers = lookup.as_strips()
                start = piles["first_strips"].size
                strips["entry"] += start
                strips["value"] += piles["multipliers"].add(multipliers)
                runs = piles["strips"].add(strips) + lookup.width * np.arange(len(strips))
                piles["first_strips"].add(runs.repeat(strips["length"][:, 0]))
                feed = (predictor, start, lookup.run.size, lookup.width, lookup is lookups[0])
                if lookup.run.size == 1:
                    constant.append(feed)
                else:
                    varying.append(feed)
                    indices.append((start + entries).astype(np.uint32)[packed.cells])
        piles["marks"].add(packed.program.marks + piles["code"].add(packed.program.code) // FIELDS)
        starts = (
            piles["memory"].add(packed.program.memory),
            piles["feeds"].add([*constant, *varying]),
            piles["layers"].add(packed.layers),
            piles["entries"].add(np.stack(indices, axis=1) if indices else []),
            piles["data"].add(packed.data),
            self._score_count,
        )
        counts = len(packed.lookups), len(constant) + len(varying), len(constant)
        piles["parts"].add([(*starts, *counts, packed.layers.size, packed.data.shape[1])])
        self._score_count += packed.cells.size * len(packed.lookups)

    def registers(self) -> np.ndarray:
        """The machine's memory, for one thread."""
        return aligned(self._memory)

    def totals(self, betas: np.ndarray) -> np.ndarray:
        """The total log density at each row of `betas`."""
        padded = np.pad(betas, ((0, -len(betas) % LANES), (0, 0)), mode="edge")
        # Short tasks, so that Ctrl-C need not wait for a whole pass.
        shares = 8 * (1 + self.cost // _COST_OF_EIGHT_SHARES)

        def share(batch: np.ndarray, number: int) -> np.ndarray:
            totals, feeds = np.zeros(LANES), self.rows.feeds.size
            space = np.full(feeds, -1), aligned(np.zeros((feeds + 1) * LANES))
            arrays = self._first_strips, self.registers(), batch
            sum_rows_by_draw(self.rows, *arrays, (number, shares), *space, totals)
            return totals

        batches = (aligned(each.T.ravel()) for each in np.split(padded, len(padded) // LANES))
        found = [np.sum(in_parallel(partial(share, b), range(shares)), axis=0) for b in batches]
        return np.concatenate(found)[: len(betas)]

    def _tables(self, beta: np.ndarray) -> np.ndarray:
        tables = np.empty(self.table_size)
        loops.fill_tables(self.rows, np.ascontiguousarray(beta), tables)
        return tables

    def _scores(self, tables: np.ndarray) -> np.ndarray:
        scores = np.empty(self._score_count)
        loops.sum_rows(self.rows, self.registers(), tables, loops.SCORES, scores)
        return scores

    def _by_predictor(self, scores: np.ndarray) -> list[np.ndarray]:
        """For each part, a view that is (chunks, predictors, lanes)."""
        parts = self.rows.parts
        bounds = pairwise([*parts["score"], self._score_count])
        return [
            scores[start:stop].reshape(-1, count, LANES)
            for (start, stop), count in zip(bounds, parts["predictors"], strict=True)
        ]

    def _entries(self, number: int, predictor: int) -> list[slice]:
        """Where each of a predictor's tables is."""
        part = self.rows.parts[number]
        feeds = self.rows.feeds[part["feed"] :][: part["feeds"]].tolist()
        return [slice(entry, entry + size) for own, entry, size, *_ in feeds if own == predictor]

    def units(self, changes: np.ndarray) -> list[np.ndarray]:
        """For each part, how far these changes in beta typically move each predictor."""
        squares = np.mean([self._tables(change) ** 2 for change in changes], axis=0)
        return [
            np.sqrt([sum(squares[at].mean() for at in self._entries(n, k)) for k in range(count)])
            for n, count in enumerate(self.rows.parts["predictors"])
        ]

    def curvature(
        self, betas: np.ndarray, units: list[np.ndarray], shared: int, effects: int
    ) -> np.ndarray:
        """Minus the Hessian, averaged over `betas`, with a row per coefficient.

        Its columns are the shared coefficients, then the effects of the row's own level. It comes
        from differences of the scores that are wide enough to bridge a cusp in the density.
        """
        steps = []
        scores = self._by_predictor(self._scores(self._tables(betas[0])))
        for score, weight, unit in zip(scores, self._weights, units, strict=True):
            size = np.sqrt(np.einsum("ikl,ikl->k", score, score) / weight)
            steps.append(1 / np.fmax(5 * size, 50 / np.maximum(unit, 1e-100)))
        curvatures = np.zeros((max(map(len, steps), default=0), self._score_count), np.float64)

        def difference(predictor: int) -> None:
            numbers = [number for number, step in enumerate(steps) if predictor < step.size]
            for beta in betas:
                tables = self._tables(beta)
                for sign, move in ((1, -1), (-1, 2)):
                    for number in numbers:
                        tables[self._entries(number, predictor)[0]] += (
                            move * steps[number][predictor]
                        )
                    add = np.add if sign > 0 else np.subtract
                    add(curvatures[predictor], self._scores(tables), out=curvatures[predictor])
            views = self._by_predictor(curvatures[predictor])
            for number in numbers:
                views[number] /= 2 * steps[number][predictor] * len(betas)
            curvatures[predictor, ~np.isfinite(curvatures[predictor])] = 0

        def quiet_difference(predictor: int) -> None:
            with np.errstate(all="ignore"):
                difference(predictor)

        if self.cost * len(betas) > _WORTH_THREADS:
            in_parallel(quiet_difference, range(len(curvatures)))
        else:
            list(map(quiet_difference, range(len(curvatures))))
        return self._assemble(curvatures, betas.shape[1], shared, effects)

    def _assemble(self, curvatures: np.ndarray, size: int, shared: int, effects: int) -> np.ndarray:
        shares = 4 if self.cost > _WORTH_THREADS else 1
        widest = int(self.rows.feeds["width"].sum()) + 1

        def share(number: int) -> np.ndarray:
            half = np.zeros((size, shared + effects))
            scratch = np.zeros((3, widest), np.uint32), np.zeros((len(curvatures) + 1, widest))
            loops.add_outer_products(
                self.rows, self._first_strips, curvatures, (number, shares), effects, *scratch, half
            )
            return half

        total = np.sum(in_parallel(share, range(shares)), axis=0)
        total[:shared, :shared] += total[:shared, :shared].T.copy()
        if effects:
            blocks = total[shared:, shared:].reshape(-1, effects, effects)
            total[shared:, shared:] = (blocks + blocks.transpose(0, 2, 1)).reshape(-1, effects)
        return total
