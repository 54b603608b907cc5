"""How precisely the data fix each centile, on the z scale."""

import numpy as np
import polars as pl

from ogive.checks.shares import CENTILES
from ogive.model.posterior import Posterior
from ogive.results.draws import Predictions
from ogive.results.grids import grid, main_input
from ogive.results.ranks import median_and_ends
from ogive.tables import labels

_POINTS = 9
_DRAWS = 399


def centile_precision(posterior: Posterior) -> pl.DataFrame:
    """Half the width of the 90% interval of the z-score of a value on each centile curve."""
    model = posterior.model
    frame, main = grid(model, points=_POINTS), main_input(model)
    predictions = Predictions(posterior, frame, draws=_DRAWS)

    def margins(rows: np.ndarray) -> np.ndarray:
        distribution = predictions.distribution(rows)
        curves = median_and_ends(distribution.ppf(CENTILES[:, None, None] / 100), 0.9)[..., :1]
        z = median_and_ends(distribution.z(curves), 0.9)
        with np.errstate(invalid="ignore"):
            return (z[..., 2] - z[..., 1]).T / 2

    factors = {each.name: labels(frame, each.name) for each in model.inputs if each.panels}
    groups = [", ".join(f"{n} {own[i]}" for n, own in factors.items()) for i in range(frame.height)]
    places = pl.DataFrame(
        {"group": groups, "x": frame[main.name] if main else [None] * frame.height},
        schema={"group": pl.String, "x": pl.Float64},
    )
    return places[np.repeat(np.arange(frame.height), CENTILES.size)].with_columns(
        centile=np.tile(CENTILES, frame.height),
        margin=pl.Series(predictions.each_row(margins, CENTILES.shape).ravel()).fill_nan(None),
    )
