"""A fit's model and priors as a `pymc.Model`."""

import re
import warnings
from typing import Any

from ogive import priors
from ogive.errors import ModelError
from ogive.model.layout import Layout, lay_out
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.pymc.centring import choose_centring
from ogive.pymc.extra import require


def to_pymc(posterior: Posterior, observations: Observations | None, layout: Layout | None) -> Any:
    require("pymc")
    from ogive.pymc.regression import build_model

    if observations is None:
        raise ModelError(
            "This fit holds no rows, so give to_pymc the table that it was fitted to: "
            "fit.to_pymc(data)."
        )
    if observations.design is not None:
        warnings.warn(
            "The PyMC model has the survey's weights but not Ogive's correction for its design, "
            "so its intervals are not the fit's and are usually too narrow.",
            stacklevel=3,
        )
    layout = layout or _recover_layout(posterior, observations)
    return build_model(layout, observations, choose_centring(posterior, layout))


def _recover_layout(posterior: Posterior, observations: Observations) -> Layout:
    """A saved model keeps its priors as text, and the default ones follow from the data."""
    model = posterior.model
    if observations.fingerprint == posterior.record.fingerprint:
        defaults = lay_out(model, observations, {}).model.priors
        stated = {
            name: prior
            for name, text in model.priors.items()
            if text != defaults.get(name) and (prior := _read_prior(text))
        }
        layout = lay_out(model, observations, stated)
        if layout.model.priors == model.priors:
            return layout
    raise ModelError(
        "The priors of this fit cannot be rebuilt from that table. Give to_pymc the table that "
        "the model was fitted to, or fit the model again and call to_pymc on the result."
    )


def _read_prior(text: str) -> priors.Prior | None:
    match = re.match(r"(\w+)\(([^()]*)\)", text)
    if match is None or match[1] not in priors.__all__:
        return None
    try:
        settings = (pair.split("=") for pair in match[2].split(", "))
        return getattr(priors, match[1])(**{name: float(value) for name, value in settings})
    except TypeError, ValueError:
        return None
