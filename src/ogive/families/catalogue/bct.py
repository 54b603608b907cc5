import numpy as np

from ogive.families.box_cox import BoxCox
from ogive.families.parameters import POSITIVE, degrees_of_freedom, location, scale, skewing_power
from ogive.maths.standard import Student


class BCT(BoxCox):
    """As BCCG, with the heavier tails of Student's t on tau degrees of freedom."""

    aliases = ("Box-Cox t", "BCTo")
    parameters = (location(POSITIVE), scale(), skewing_power(), degrees_of_freedom("tau"))
    standard = Student

    @staticmethod
    def has_moment(order: int, sigma: np.ndarray, nu: np.ndarray, tau: np.ndarray) -> np.ndarray:
        return nu * tau > order
