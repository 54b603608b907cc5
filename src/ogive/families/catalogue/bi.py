import numpy as np

from ogive.families.base import Family
from ogive.families.parameters import COUNTS, PROBABILITY, location
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


class BI(Family):
    """Binomial: successes in `trials`, each with probability mu."""

    aliases = ("binomial",)
    parameters = (location(PROBABILITY),)
    support = COUNTS
    has_trials = True

    @staticmethod
    def log_density(y: Expr, mu: Expr, trials: Expr) -> Expr:
        ways = (
            special.log_factorial(trials)
            - special.log_factorial(y)
            - special.log_factorial(trials - y)
        )
        return y * m.log(mu) + (trials - y) * m.log1p(-mu) + ways

    @classmethod
    def log_tails(cls, y: Expr, mu: Expr, trials: Expr) -> Tails:
        log_kernel = cls.log_density(y, mu, trials) + m.log((trials - y) * mu)
        return special.tails_from(*special.beta_tail(trials - y, y + 1, 1 - mu, mu, log_kernel))

    @staticmethod
    def moments(mu: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return trials * mu, trials * mu * (1 - mu)

    @staticmethod
    def draw(rng: np.random.Generator, mu: np.ndarray, trials: np.ndarray) -> np.ndarray:
        return rng.binomial(trials.astype(np.int64), mu)

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return {"mu": min(sample.mean, 1 - 0.25 / (1 + sample.weights.sum()))}
