import numpy as np

from ogive.families.location_scale import LocationScale
from ogive.families.parameters import REAL, degrees_of_freedom, location, scale
from ogive.maths.standard import Student


class TF(LocationScale):
    """Student's t, with median mu, scale sigma and nu degrees of freedom."""

    aliases = ("Student t", "t", "student")
    parameters = (location(REAL), scale(), degrees_of_freedom("nu"))
    standard = Student

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray, nu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variance = np.where(nu > 2, sigma**2 * nu / (nu - 2), np.inf)
        return np.where(nu > 1, mu, np.nan), np.where(nu > 1, variance, np.nan)
