from ogive.families.catalogue.po import PO
from ogive.families.parameters import zero_share
from ogive.families.zeros import ZeroInflated


class ZIP(ZeroInflated):
    """An extra zero with probability sigma, and otherwise PO(mu)."""

    aliases = ("zero-inflated Poisson",)
    base = PO
    parameters = (*PO.parameters, zero_share("sigma", 0.2))
    diluted_by = "sigma"
