"""Take a site's effects out of its measurements, by matching quantiles."""

import numpy as np
import polars as pl

from ogive.errors import ModelError, listing
from ogive.maths.graph import variable
from ogive.model.likelihood import arguments
from ogive.model.observations import observe_new
from ogive.model.posterior import Posterior
from ogive.results.adaptation import known_groups
from ogive.results.draws import Predictions
from ogive.results.notes import INVALID, Columns, add_note
from ogive.results.ranks import median_and_ends
from ogive.results.scores import refusals

_BOUND_NOTES = {
    -1: "below a limit: the harmonised value is an upper bound",
    1: "above a limit: the harmonised value is a lower bound",
}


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
    y = variable("y")
    tails = own.function(model.distribution.mid_tails(y, *arguments(model)), y)

    def mapped(rows: np.ndarray) -> np.ndarray:
        values = common.distribution(rows).at_log_tails(*tails(rows, observed.y[rows, None]))
        return median_and_ends(values, prob)

    found = own.each_row(mapped, (3,), where=scorable, keys=[observed.y]).T
    answered = ~np.isnan(found[0])
    notes = add_note(notes, own.usable & scorable & ~answered, INVALID)
    domain = model.distribution.support.domain
    for direction, text in _BOUND_NOTES.items():
        bounded = answered & (observed.side == direction)
        found[1 if direction < 0 else 2, bounded] = domain.lower if direction < 0 else domain.upper
        notes = add_note(notes, bounded, text)
    names = ("harmonised", "harmonised_lower", "harmonised_upper")
    return dict(zip(names, found, strict=True)) | {"note": notes}
