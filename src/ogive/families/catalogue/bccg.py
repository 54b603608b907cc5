import numpy as np

from ogive.families.box_cox import BoxCox
from ogive.families.parameters import POSITIVE, location, scale, skewing_power
from ogive.maths.standard import Normal


class BCCG(BoxCox):
    """Cole and Green's LMS distribution: median mu, coefficient of variation sigma, power nu."""

    aliases = ("Box-Cox Cole and Green", "BCCGo", "LMS", "Box-Cox normal", "Box-Cox Cole Green")
    parameters = (location(POSITIVE), scale(), skewing_power())
    standard = Normal

    @staticmethod
    def has_moment(order: int, sigma: np.ndarray, nu: np.ndarray) -> np.ndarray:
        return nu >= 0
