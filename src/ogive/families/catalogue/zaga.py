from ogive.families.catalogue.ga import GA
from ogive.families.parameters import ZERO_OR_POSITIVES, zero_share
from ogive.families.sample import Sample
from ogive.families.zeros import ZeroInflated
from ogive.maths import ops as m
from ogive.maths.graph import Expr


class ZAGA(ZeroInflated):
    """Zero with probability nu, and otherwise GA(mu, sigma)."""

    aliases = ("zero-adjusted gamma", "hurdle gamma")
    base = GA
    parameters = (*GA.parameters, zero_share("nu", None))
    support = ZERO_OR_POSITIVES

    @staticmethod
    def quantile(lower: Expr, upper: Expr, mu: Expr, sigma: Expr, nu: Expr) -> Expr:
        rest = m.log1p(-nu)
        above_zero = GA.quantile(
            lower + m.log1mexp(m.log(nu) - lower) - rest, upper - rest, mu, sigma
        )
        return m.where(lower <= m.log(nu), 0, above_zero)

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        positive = GA.start(sample.inside) if sample.y.any() else {"mu": 1.0, "sigma": 1.0}
        return positive | {"nu": sample.zero_share}
