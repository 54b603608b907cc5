from ogive.families.catalogue.po import PO
from ogive.families.parameters import zero_share
from ogive.families.zeros import Hurdle


class ZAP(Hurdle):
    """Zero with probability sigma, and otherwise PO(mu) given that it is not zero."""

    aliases = ("hurdle Poisson", "zero-adjusted Poisson")
    base = PO
    parameters = (*PO.parameters, zero_share("sigma", None))
