from ogive.families.catalogue.nbi import NBI
from ogive.families.parameters import zero_share
from ogive.families.zeros import Hurdle


class ZANBI(Hurdle):
    """Zero with probability nu, and otherwise NBI(mu, sigma) given that it is not zero."""

    aliases = ("hurdle negative binomial", "zero-adjusted negative binomial")
    base = NBI
    parameters = (*NBI.parameters, zero_share("nu", None))
