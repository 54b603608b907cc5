"""The two models whose posterior is known exactly."""

import numpy as np

from ogive.families import FAMILIES
from ogive.families.links import LINKS
from ogive.model.observations import Observations
from ogive.model.posterior import Exact, constant_parameters
from ogive.model.request import Request
from ogive.model.structure import Model
from ogive.priors import Beta, Gamma

_USUAL_DRAWS = 4000  # over all chains


def is_conjugate(request: Request) -> bool:
    """A BI with a Beta prior on mu or a PO with a Gamma, where an exact answer is wanted."""
    kind = {FAMILIES["BI"]: Beta, FAMILIES["PO"]: Gamma}.get(request.family, ())
    is_plain = request.exact and not request.survey and set(request.priors) == {"mu"}
    return is_plain and isinstance(request.priors["mu"], kind)


def exact_posterior(request: Request, model: Model, observations: Observations) -> Exact | None:
    """Of mu, if it is constant and its prior is conjugate."""
    if not is_conjugate(request) or "mu" not in constant_parameters(model):
        return None
    prior, counts = request.priors["mu"], observations.counts
    events, size = counts @ observations.y, np.sum(counts * observations.units)
    if isinstance(prior, Beta):
        beta = prior.update(successes=events, trials=size)
        return Exact("Beta", beta.settings())
    assert isinstance(prior, Gamma)
    return Exact("Gamma", prior.update(events=events, exposure=size).settings())


def exact_draws(exact: Exact, model: Model, request: Request) -> np.ndarray:
    """(chains, draws, 1) intercepts: evenly spaced quantiles, in random order."""
    size = request.chains * max(request.draws or 0, -(-_USUAL_DRAWS // request.chains))
    posterior = exact.distribution()
    shares = (np.random.default_rng(request.seed).permutation(size) + 0.5) / size
    # A prior such as Gamma(0.001, 0.001) with no events has quantiles that round to its bounds.
    mu = np.clip(posterior.ppf(shares), np.finfo(float).tiny, np.nextafter(posterior.bounds[1], 0))
    return LINKS[model.predictors[0].link].apply(mu).reshape(request.chains, -1, 1)
