"""Take a site's effects out of its measurements, by matching quantiles."""

import numpy as np
import polars as pl

from ogive.errors import ModelError, listing
from ogive.model.likelihood import Y, arguments
from ogive.model.observations import observe_new
from ogive.model.posterior import Posterior
from ogive.results.adaptation import known_groups
from ogive.results.draws import Predictions
from ogive.results.notes import INVALID, Columns, add_note
from ogive.results.ranks import median_and_ends
from ogive.results.scores import open_censored_ends, refusals

_BOUNDS = "the harmonised value is an upper bound", "the harmonised value is a lower bound"


def harmonise(
    posterior: Posterior, frame: pl.DataFrame, prob: float = 0.9, group: str | None = None
) -> Columns:
    """The value with the same centile where the effects of `group` are zero."""
    model = posterior.model
    groups = known_groups(model, "harmonise")
    if group is None and len(groups) == 1:
        (group,) = groups
    if group not in list(groups):
        raise ModelError(
            f"Say whose effects to take out: group= must be one of {listing(map(repr, groups))}."
        )
    own = Predictions.for_interval(posterior, frame, prob)
    common = own.without_group(group)
    observed = observe_new(model, frame)
    notes, scorable = refusals(own, observed)
    tails = own.function(model.distribution.mid_tails(Y, *arguments(model)), Y)

    def mapped(rows: np.ndarray) -> np.ndarray:
        values = common.distribution(rows).at_log_tails(*tails(rows, observed.y[rows, None]))
        return median_and_ends(values, prob)

    found = own.each_row(mapped, (3,), where=scorable, keys=[observed.y]).T
    notes = add_note(notes, own.usable & scorable & np.isnan(found[0]), INVALID)
    domain = model.distribution.support.domain
    notes = open_censored_ends(found, observed.side, (domain.lower, domain.upper), notes, _BOUNDS)
    names = ("harmonised", "harmonised_lower", "harmonised_upper")
    return dict(zip(names, found, strict=True)) | {"note": notes}
