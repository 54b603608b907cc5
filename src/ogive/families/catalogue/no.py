import numpy as np

from ogive.families.location_scale import LocationScale
from ogive.families.parameters import REAL, location, scale
from ogive.maths.standard import Normal


class NO(LocationScale):
    """Normal, with mean mu and sd sigma."""

    aliases = ("normal", "gaussian")
    parameters = (location(REAL), scale())
    standard = Normal

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return mu, sigma**2
