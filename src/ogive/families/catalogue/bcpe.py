import numpy as np

from ogive.families.box_cox import BoxCox
from ogive.families.parameters import POSITIVE, location, power, scale, skewing_power
from ogive.maths.standard import PowerExponential


class BCPE(BoxCox):
    """As BCCG, with kurtosis: tau is 1 for Laplace tails, 2 for normal, and more for thinner."""

    aliases = ("Box-Cox power exponential", "BCPEo")
    parameters = (location(POSITIVE), scale(), skewing_power(), power("tau"))
    standard = PowerExponential

    @staticmethod
    def has_moment(order: int, sigma: np.ndarray, nu: np.ndarray, tau: np.ndarray) -> np.ndarray:
        return (nu > 0) | (tau > 1) | ((tau == 1) & (order * sigma < np.sqrt(2)))
