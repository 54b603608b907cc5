import numpy as np

from ogive.families.base import Family
from ogive.families.catalogue.no import NO
from ogive.families.parameters import POSITIVE, REAL, REALS, Parameter, location, scale
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


class SHASHo(Family):
    """Sinh-arcsinh: sinh(tau asinh((Y - mu) / sigma) - nu) is standard normal."""

    aliases = ("sinh-arcsinh",)
    parameters = (
        location(REAL),
        scale(),
        Parameter("nu", REAL, "skewness", typical=0, spread=1, effect=0.25),
        Parameter("tau", POSITIVE, "shape", typical=1, spread=0.5, effect=0.15),
    )
    support = REALS
    start = NO.start

    @staticmethod
    def log_density(y: Expr, mu: Expr, sigma: Expr, nu: Expr, tau: Expr) -> Expr:
        x = (y - mu) * (1 / sigma)
        z = m.sinh(tau * m.asinh(x) - nu)
        log_slope = m.log(tau) - m.log(sigma) + 0.5 * (m.log1p_square(z) - m.log1p_square(x))
        return special.normal_log_density(z) + m.minimum(log_slope, 1e300)

    @staticmethod
    def log_tails(y: Expr, mu: Expr, sigma: Expr, nu: Expr, tau: Expr) -> Tails:
        return special.normal_tails(m.sinh(tau * m.asinh((y - mu) / sigma) - nu))

    @staticmethod
    def quantile(lower: Expr, upper: Expr, mu: Expr, sigma: Expr, nu: Expr, tau: Expr) -> Expr:
        return mu + sigma * m.sinh((m.asinh(special.normal_quantile(lower, upper)) + nu) / tau)

    @staticmethod
    def moments(
        mu: np.ndarray, sigma: np.ndarray, nu: np.ndarray, tau: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import kve

        def mean_cosh(q: np.ndarray) -> np.ndarray:
            """E cosh(q asinh Z), from Jones and Pewsey (2009)."""
            return (kve((q + 1) / 2, 0.25) + kve((q - 1) / 2, 0.25)) / np.sqrt(8 * np.pi)

        first = np.sinh(nu / tau) * mean_cosh(1 / tau)
        second = (np.cosh(2 * nu / tau) * mean_cosh(2 / tau) - 1) / 2
        return mu + sigma * first, sigma**2 * (second - first**2)
