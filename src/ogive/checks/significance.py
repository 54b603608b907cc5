"""When a departure from the model counts as misfit: it must be both sure and large."""

import numpy as np
from scipy import special

FALSE_ALARMS = 0.005  # for each kind of test, however many cells it is made in
SLACK = 1.5  # the tolerance for a part of the data, relative to that for all of it
BAND = float(special.ndtri(0.975))


def threshold(tests: int, alarms: float = FALSE_ALARMS) -> float:
    """The |z| that any of these tests exceeds by chance with probability at most `alarms`."""
    return float(-special.ndtri(alarms / 2 / max(tests, 1)))


def is_sure(z: np.ndarray) -> np.ndarray:
    """Which of (cells, tests) are beyond chance. Cell 0, of all rows, gets half the allowance."""
    made = ~np.isnan(z)
    limits = np.full((len(z), 1), threshold(made[1:].sum(), FALSE_ALARMS / 2))
    limits[0] = threshold(made[0].sum(), FALSE_ALARMS / 2)
    return np.abs(z) > limits


def is_large(departure: np.ndarray, tolerances: np.ndarray | float) -> np.ndarray:
    """Which of (cells, tests) matter."""
    slack = np.full((len(departure), 1), SLACK)
    slack[0] = 1
    return np.abs(departure) > slack * tolerances
