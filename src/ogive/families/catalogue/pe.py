import numpy as np

from ogive.families.location_scale import LocationScale
from ogive.families.parameters import REAL, location, power, scale
from ogive.maths.standard import PowerExponential


class PE(LocationScale):
    """Power exponential, with mean mu, sd sigma and power nu (1 is Laplace, 2 is normal)."""

    aliases = ("power exponential", "generalised normal", "generalized normal")
    parameters = (location(REAL), scale(), power("nu"))
    standard = PowerExponential

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray, nu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return mu, sigma**2
