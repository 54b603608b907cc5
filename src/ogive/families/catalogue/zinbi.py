from ogive.families.catalogue.nbi import NBI
from ogive.families.parameters import zero_share
from ogive.families.zeros import ZeroInflated


class ZINBI(ZeroInflated):
    """An extra zero with probability nu, and otherwise NBI(mu, sigma)."""

    aliases = ("zero-inflated negative binomial", "ZINB")
    base = NBI
    parameters = (*NBI.parameters, zero_share("nu", 0.2))
    diluted_by = "nu"
