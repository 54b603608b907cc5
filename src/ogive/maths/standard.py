"""Standardised distributions, from which the continuous families are built."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


def _solve_tails(
    start: Expr,
    target: Tails,
    describe: Callable[[Expr], tuple[Tails, Expr, Expr]],
    steps: int,
) -> Expr:
    """Halley's method on log(-log P(X > x)), which is nearly straight in both tails.

    `describe(x)` gives the tails, the log density and the log density's slope.
    """

    def straightened(tails: Tails) -> Expr:
        return m.where(tails[0] < -35, tails[0], m.log(-tails[1]))

    x = start
    for _ in range(steps):
        tails, log_density, score = describe(x)
        level = straightened(tails)
        slope = m.exp(log_density - tails[1] - level)
        newton = (straightened(target) - level) / slope
        bend = score + m.exp(log_density - tails[1]) - slope
        step = newton / m.maximum(1 + 0.5 * newton * bend, 0.5)
        x = x + m.where(abs(step) < m.INF, step, 0)
    return x


class LogGamma:
    """W, where e^(qW) / q^2 is Gamma(1 / q^2). It is standard normal at q = 0."""

    # Temme's uniform expansion (DLMF 8.12), for large shapes near the centre.
    _TEMME = (
        (-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515, -571 / 261273600),
        (-1 / 540, -1 / 288, 1 / 378, -77 / 77760, 1 / 4860),
        (25 / 6048, -139 / 51840, 1 / 1296),
    )

    def __init__(self, q: Expr) -> None:
        self.q = q

    def log_density(self, w: Expr) -> Expr:
        constant = m.LOG_ROOT_2PI + special.stirling_error(self.q * self.q)
        return -0.5 * (w * w * m.exprel2(self.q * w)) - constant

    def tails(self, w: Expr) -> Tails:
        q, square = self.q, self.q * self.q
        root = w * m.sqrt(m.exprel2(q * w))
        eta = q * root
        expand = (square < 1 / 500) * (abs(eta) < 0.25)
        c0, c1, c2 = (m.polynomial(eta, terms) for terms in self._TEMME)
        correction = m.where(w < 0, -q, q) * (c0 + square * (c1 + square * c2))
        mills = special.mills_ratio(m.where(w < 0, -root, root))
        expanded = special.normal_log_density(root) + m.log(mills + correction)

        # Where the expansion serves, the series gets arguments that end it at once.
        a = m.where(expand, 1, 1 / square)
        x = m.where(expand, 0, a * m.exp(q * w))
        summed, upper = special.gamma_tail(a, x, self.log_density(w) - m.log(abs(q)))
        is_upper = m.where(expand, w >= 0, m.where(q < 0, 1 - upper, upper))
        return special.tails_from(m.where(expand, expanded, summed), is_upper)

    def quantile(self, log_lower: Expr, log_upper: Expr) -> Expr:
        # Mirror a negative q, so that the thin tail is always the upper one.
        q, square = abs(self.q), self.q * self.q
        target = m.swap_if(self.q < 0, log_lower, log_upper)
        mirrored = LogGamma(q)
        shift = special.normal_quantile(*target) - q / 3
        cube_root = m.where(q * shift > -3, shift * m.log1p_rel(q * shift / 3), -m.INF)
        # Wilson and Hilferty's start, held between two bounds that are tight at small shapes.
        log_gamma = special.lgamma(1 / square)
        lowest = q * (target[0] + log_gamma - m.log(square)) + m.log(square) / q
        highest = m.log(square * m.maximum(1, -target[1] - log_gamma)) / q
        start = m.where(q > 1e-4, m.maximum(cube_root, lowest), cube_root)
        start = m.where(q > 1, m.minimum(start, highest), start)

        def describe(w: Expr) -> tuple[Tails, Expr, Expr]:
            return mirrored.tails(w), mirrored.log_density(w), -w * m.exprel(q * w)

        return m.where(self.q < 0, -1, 1) * _solve_tails(start, target, describe, steps=4)


class Symmetric(ABC):
    """A distribution that is symmetric about zero."""

    @abstractmethod
    def log_density(self, z: Expr) -> Expr: ...

    @abstractmethod
    def log_tail(self, distance: Expr) -> Expr:
        """log P(Z > distance), for a distance of zero or more."""

    @abstractmethod
    def distance(self, log_tail: Expr) -> Expr:
        """The inverse of `log_tail`."""

    def tails(self, z: Expr) -> Tails:
        # A hair from the centre, where the tails go through log(0) and would lose their slope.
        return special.tails_from(self.log_tail(abs(z) + 1e-100), z >= 0)

    def quantile(self, log_lower: Expr, log_upper: Expr) -> Expr:
        log_tail = m.minimum(log_lower, log_upper)
        distance = m.where(log_tail >= -m.LOG_2, 0, self.distance(log_tail))
        return m.where(log_lower < log_upper, -distance, distance)


def _half_of_upper(log_tail: Expr, is_upper: Expr) -> Expr:
    return m.where(is_upper, log_tail, m.log1p(-m.exp(log_tail))) - m.LOG_2


class Normal(Symmetric):
    def log_density(self, z: Expr) -> Expr:
        return special.normal_log_density(z)

    def log_tail(self, distance: Expr) -> Expr:
        return special.normal_log_tail(distance)

    def distance(self, log_tail: Expr) -> Expr:
        return special.normal_distance(log_tail)


class PowerExponential(Symmetric):
    """Variance 1 and density proportional to exp(-|z / width|^power)."""

    def __init__(self, power: Expr) -> None:
        self.power, self.shape = power, 1 / power
        self.log_gamma = special.lgamma(self.shape)
        self.log_width = 0.5 * (self.log_gamma - special.lgamma(3 * self.shape))

    def _log_reach(self, distance: Expr) -> Expr:
        return m.log(m.maximum(distance, m.TINY)) - self.log_width

    def log_density(self, z: Expr) -> Expr:
        constant = m.log(self.power) - m.LOG_2 - self.log_width - self.log_gamma
        return constant - m.exp(self.power * self._log_reach(abs(z)))

    def log_tail(self, distance: Expr) -> Expr:
        log_reach = self._log_reach(distance)
        x = m.exp(self.power * log_reach)
        return _half_of_upper(*special.gamma_tail(self.shape, x, log_reach - x - self.log_gamma))

    def distance(self, log_tail: Expr) -> Expr:
        beyond, q = log_tail + m.LOG_2, m.sqrt(self.power)
        w = LogGamma(q).quantile(m.log1mexp(beyond), beyond)
        return m.exp(self.log_width + (q * w - m.log(self.power)) * self.shape)


class Student(Symmetric):
    def __init__(self, df: Expr) -> None:
        self.df = df
        self.log_peak = special.log_rising(2 / df, 0.5) - m.LOG_ROOT_2PI

    def _log_stretch(self, z: Expr) -> Expr:
        return m.log1p_square(z * (1 / m.sqrt(self.df)))

    def log_density(self, z: Expr) -> Expr:
        return self.log_peak - 0.5 * (self.df + 1) * self._log_stretch(z)

    def _log_tail_at(self, stretch: Expr) -> Expr:
        half, y = 0.5 * self.df, -m.expm1(-stretch)
        log_kernel = self.log_peak + 0.5 * m.log(self.df * y) - half * stretch
        log_tail, is_inner = special.beta_tail(half, 0.5, m.exp(-stretch), y, log_kernel)
        return _half_of_upper(log_tail, 1 - is_inner)

    def log_tail(self, distance: Expr) -> Expr:
        return self._log_tail_at(self._log_stretch(distance))

    def distance(self, log_tail: Expr) -> Expr:
        # Solve for v = sqrt(df log(1 + t^2 / df)), which is nearly normal at any df.
        def describe(v: Expr) -> tuple[Tails, Expr, Expr]:
            stretch = v * v / self.df
            log_density = self.log_peak - 0.5 * (v * v + m.log(m.exprel(-stretch)))
            score = v * (1 / (2 * self.df + v * v) - 1)  # close enough to steer by
            return special.tails_from(self._log_tail_at(stretch), v >= 0), log_density, score

        start = special.normal_distance(log_tail) * (1 + 1 / (4 * self.df + 2))
        v = _solve_tails(start, special.tails_from(log_tail, 1), describe, steps=4)
        stretch = v * v / self.df
        return abs(v) * m.exp(0.5 * stretch) * m.sqrt(m.exprel(-stretch))
