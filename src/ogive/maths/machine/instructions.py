"""The machine itself: each instruction works on registers of `LANES` values."""

from typing import Any

from numba import types

from ogive.maths.machine.functions import exp_less, log, log1p, summation
from ogive.maths.machine.jit import Linked
from ogive.maths.machine.vectors import WIDTH, floor, load, select, splat, sqrt, store
from ogive.maths.series import SERIES

LANES = 128
FIELDS = 6  # of an instruction: its code, where its result goes, and where four arguments are

NAMES = (
    *("add", "sub", "mul", "div", "chain", "add_chain", "sub_chain", "add_mul", "sub_mul"),
    *("copy", "neg", "abs", "floor", "sqrt", "exp", "expm1", "log", "log1p"),
    *("less", "less_equal", "minimum", "maximum", "where", "polynomial"),
    *("gamma_series", "beta_series", "beta_binomial_series"),
)
(
    _ADD, _SUB, _MUL, _DIV, _CHAIN, _ADD_CHAIN, _SUB_CHAIN, _ADD_MUL, _SUB_MUL,
    _COPY, _NEG, _ABS, _FLOOR, _SQRT, _EXP, _EXPM1, _LOG, _LOG1P,
    _LESS, _LESS_EQUAL, _MINIMUM, _MAXIMUM, _WHERE, _POLYNOMIAL,
    _GAMMA, _BETA, _BETA_BINOMIAL,
) = range(len(NAMES))  # fmt: skip

_gamma, _beta, _beta_binomial = (summation(SERIES[name]) for name in NAMES[_GAMMA:])


def _execute(code: Any, start: int, stop: int, memory: Any) -> None:
    for at in range(start * FIELDS, stop * FIELDS, FIELDS):
        op, out, a, b, c = code[at], code[at + 1], code[at + 2], code[at + 3], code[at + 4]
        for i in range(0, LANES, WIDTH):
            x = load(memory, a + i)
            if op == _ADD:
                result = x + load(memory, b + i)
            elif op == _SUB:
                result = x - load(memory, b + i)
            elif op == _MUL:
                result = x * load(memory, b + i)
            elif op == _DIV:
                result = x / load(memory, b + i)
            elif op == _CHAIN:
                result = select(x, x * load(memory, b + i), 0.0)
            elif op == _ADD_CHAIN:
                base = load(memory, c + i)
                result = select(x, base + x * load(memory, b + i), base)
            elif op == _SUB_CHAIN:
                base = load(memory, c + i)
                result = select(x, base - x * load(memory, b + i), base)
            elif op == _ADD_MUL:
                result = load(memory, c + i) + x * load(memory, b + i)
            elif op == _SUB_MUL:
                result = load(memory, c + i) - x * load(memory, b + i)
            elif op == _COPY:
                result = x
            elif op == _NEG:
                result = -x
            elif op == _ABS:
                result = abs(x)
            elif op == _FLOOR:
                result = floor(x)
            elif op == _SQRT:
                result = sqrt(x)
            elif op == _EXP:
                result = exp_less(x, 0.0)
            elif op == _EXPM1:
                result = exp_less(x, 1.0)
            elif op == _LOG:
                result = log(x)
            elif op == _LOG1P:
                result = log1p(x)
            elif op == _LESS:
                result = x < load(memory, b + i)
            elif op == _LESS_EQUAL:
                result = x <= load(memory, b + i)
            elif op == _MINIMUM:
                y = load(memory, b + i)
                result = select(y == y, select(y < x, y, x), y)
            elif op == _MAXIMUM:
                y = load(memory, b + i)
                result = select(y == y, select(y > x, y, x), y)
            elif op == _WHERE:
                result = select(x, load(memory, b + i), load(memory, c + i))
            elif op == _POLYNOMIAL:  # its coefficients lie from b to c, highest first
                result = splat(memory[b])
                for k in range(b + 1, c):
                    result = result * x + memory[k]
            else:
                q, r, s = load(memory, b + i), load(memory, c + i), load(memory, code[at + 5] + i)
                if op == _GAMMA:
                    result = _gamma(x, q, r, s)
                elif op == _BETA:
                    result = _beta(x, q, r, s)
                else:
                    result = _beta_binomial(x, q, r, s)
            store(memory, out + i, result)


machine = Linked(
    _execute,
    types.void(types.CPointer(types.int64), types.intp, types.intp, types.CPointer(types.float64)),
)
execute = machine.call
