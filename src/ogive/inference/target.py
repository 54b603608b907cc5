"""A `Problem` made ready for the compiled code, with its derivatives in theta."""

from functools import cached_property

import numpy as np

from ogive.inference import density
from ogive.inference.problem import Bent, Problem, bend_function
from ogive.kernels.likelihood import Likelihood
from ogive.kernels.loops import GRADIENT, VALUE
from ogive.maths.graph import ZERO, Expr
from ogive.maths.machine.assembler import Assembler, aligned
from ogive.maths.machine.instructions import FIELDS, LANES
from ogive.maths.ops import expand


def _program(
    size: int, known: dict[Expr, int], stores: list[tuple[int, Expr]]
) -> tuple[np.ndarray, np.ndarray]:
    assembler = Assembler()
    assembler.reserve(size // LANES)
    assembler.routine(known, stores)
    return assembler.code().reshape(-1, FIELDS), assembler.memory()


class Target:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.likelihood = problem, Likelihood(problem.parts)
        self.size, self.shared = problem.prior.sd.size, problem.coefficients.linear.shape[1]
        self.effects = problem.effects if problem.levels else 0
        self.start = np.array([each.start for each in problem.hyperparameters], dtype=float)
        self._own_map, self._own_prior = self.new_map(), self.new_prior()
        self._last_curvature = np.zeros(0), np.zeros(0)

    @cached_property
    def _shared_map(self) -> tuple[np.ndarray, ...]:
        to = self.problem.coefficients
        none = np.zeros(0)
        bent = to.bent or Bent(np.zeros((to.offset.size, 0)), none, none, to.linear[:0])
        arrays = np.append(to.offset, bent.shift), np.vstack([to.linear, bent.spreading])
        function = bend_function()
        known = dict(zip(function.inputs, (density.BEND_INPUT, density.BEND_KIND), strict=True))
        stores = list(zip((density.BEND_VALUE, density.BEND_SLOPE), function.outputs, strict=True))
        return (
            *(
                np.array(each, dtype=float, order="C")
                for each in (*arrays, bent.mixing.T, bent.kinds)
            ),
            *_program(density.HYPERS, known, stores),
        )

    def new_map(self) -> density.Map:
        """With working space for one thread."""
        origin, affine, mixing, kinds, code, memory = self._shared_map
        tables, betas = self.likelihood.table_size, mixing.shape[1] + self.size - self.shared
        space = map(np.zeros, (tables, tables, betas, betas, kinds.size))
        registers = self.likelihood.registers()
        return density.Map(origin, affine, mixing, kinds, code, aligned(memory), registers, *space)

    @cached_property
    def _shared_prior(self) -> tuple[np.ndarray, ...]:
        prior, hypers = self.problem.prior, self.problem.hyperparameters
        elements = np.empty(self.size, density.PRIOR)
        elements["precision"], elements["scale"] = prior.sd**-2.0, prior.scale
        elements["partner"], elements["tilt"] = prior.partner, prior.tilt
        counts = np.bincount(elements["scale"] + 1, minlength=len(hypers) + 1)[1:].astype(float)
        known = {each.variable: density.HYPERS + k * LANES for k, each in enumerate(hypers)}
        (total,) = expand([sum((each.log_prior for each in hypers), ZERO)])
        size = density.HYPERS + len(hypers) * LANES
        return elements, counts, *_program(size, known, [(density.HYPERPRIOR, total)])

    def new_prior(self) -> density.Prior:
        """With working space for one thread."""
        elements, counts, code, memory = self._shared_prior
        space = np.ones(counts.size + 1), np.zeros(counts.size + 1)
        return density.Prior(elements, counts, code, aligned(memory), *space)

    def prior_sds(self, hypers: np.ndarray) -> np.ndarray:
        """Of each element of theta, with 1 for a flat prior."""
        prior = self.problem.prior
        return np.where(np.isinf(prior.sd), 1, prior.sd * np.exp(np.append(hypers, 0))[prior.scale])

    def log_prior(self, hypers: np.ndarray, theta: np.ndarray) -> float:
        return density.log_prior(self._own_prior, hypers, theta, np.zeros(self.size))

    def value(self, theta: np.ndarray, to: density.Map | None = None) -> float:
        """The log-likelihood, or -inf."""
        value = density.log_likelihood(
            self.likelihood.rows, to or self._own_map, theta, VALUE, theta
        )
        return value if np.isfinite(value) else -np.inf

    def values(self, thetas: np.ndarray) -> np.ndarray:
        """`value` at each of many thetas, for much less work than one at a time."""
        values = self.likelihood.totals(self.problem.coefficients(thetas))
        return np.where(np.isfinite(values), values, -np.inf)

    def gradient(self, theta: np.ndarray, to: density.Map | None = None) -> np.ndarray:
        gradient = np.empty(self.size)
        density.log_likelihood(self.likelihood.rows, to or self._own_map, theta, GRADIENT, gradient)
        return gradient

    @cached_property
    def _units(self) -> list[np.ndarray]:
        signs = np.random.default_rng(0).choice([-1e-3, 1e-3], (3, self.size))
        to = self.problem.coefficients
        return self.likelihood.units(1e3 * (to(signs * self.prior_sds(self.start)) - to(0 * signs)))

    def slope_in_beta(self, theta: np.ndarray) -> np.ndarray:
        self.gradient(theta)
        return self._own_map.pull.copy()

    def curvature_in_beta(self, thetas: np.ndarray) -> np.ndarray:
        if not np.array_equal(thetas, self._last_curvature[0]):
            to = self.problem.coefficients
            found = self.likelihood.curvature(to(thetas), self._units, to.offset.size, self.effects)
            self._last_curvature = thetas.copy(), found
        return self._last_curvature[1]

    def curvature(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Minus the Hessian averaged over `thetas`, in the three blocks of a `Surrogate`."""
        to = self.problem.coefficients
        if to.bent and len(thetas) > 1:
            blocks = zip(*(self.curvature(theta[None]) for theta in thetas), strict=True)
            shared, cross, own = (np.mean(each, axis=0) for each in blocks)
            return shared, cross, own
        count, jacobian = to.offset.size, to.jacobian(thetas[0])
        whole = self.curvature_in_beta(thetas)
        shared = jacobian.T @ whole[:count, :count] @ jacobian
        if bent := to.bent:
            inputs = bent.shift + bent.spreading @ thetas[0, : self.shared]
            below, above = bend_function()(inputs + np.array([[-0.05], [0.05]]), bent.kinds)[1]
            turning = (above - below) / 0.1 * (self.slope_in_beta(thetas[0])[:count] @ bent.mixing)
            shared -= bent.spreading.T * turning @ bent.spreading
        return shared, whole[count:, :count] @ jacobian, whole[count:, count:].copy()
