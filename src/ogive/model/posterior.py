"""A fitted model: its draws, and the facts of the fit. It holds no training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from ogive import __version__
from ogive.families.links import LINKS
from ogive.maths.convergence import Diagnostics, diagnose
from ogive.model.request import Survey
from ogive.priors import Beta, Gamma

if TYPE_CHECKING:
    from ogive.model.structure import Model


class Choice(msgspec.Struct, frozen=True):
    """A candidate that `og.chart` tried."""

    candidate: str
    outcome: str
    elpd: float | None = None
    se: float | None = None
    chosen: bool = False


class Exact(msgspec.Struct, frozen=True):
    """A conjugate posterior on mu."""

    kind: Literal["Beta", "Gamma"]
    settings: dict[str, float]

    def __post_init__(self) -> None:
        self.distribution()  # so that a file with bad settings is refused as it is read

    def distribution(self) -> Beta | Gamma:
        return (Beta if self.kind == "Beta" else Gamma)(**self.settings)  # type: ignore[arg-type]


class Record(msgspec.Struct, frozen=True, kw_only=True):
    rows: int  # those fitted
    dropped: dict[str, int] = {}  # reason -> rows
    censored: tuple[int, int] = (0, 0)  # left, right
    seed: int = 0
    converged: bool = True
    survey: Survey | None = None
    where: str | None = None
    stated_priors: dict[str, str] = {}  # the user's own, by the names given
    design_df: int | None = None
    exact: Exact | None = None
    fingerprint: str = ""  # equal for fits to the same responses
    version: str = __version__
    choices: tuple[Choice, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Posterior:
    model: Model
    coefficients: np.ndarray  # (chains, draws, coefficients)
    scales: np.ndarray  # (chains, draws, scales)
    record: Record

    @property
    def exact(self) -> Beta | Gamma | None:
        """The posterior of mu itself, if the model is conjugate."""
        return None if self.record.exact is None else self.record.exact.distribution()

    def quantities(self) -> tuple[tuple[str, ...], np.ndarray]:
        """The summary's names, and their draws along the last axis."""
        return quantity_names(self.model), quantity_draws(
            self.model, self.coefficients, self.scales
        )

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Of the `quantities`."""
        return diagnose(self.quantities()[1])


def constant_parameters(model: Model) -> dict[str, int]:
    """The parameters that are the same on every row, with the position of each one's intercept."""
    names = model.coefficient_names
    return {
        predictor.parameter: names.index(f"{predictor.parameter}.Intercept")
        for predictor in model.predictors
        if predictor.is_constant
    }


def quantity_names(model: Model) -> tuple[str, ...]:
    return (*model.coefficient_names, *constant_parameters(model), *model.scale_names)


def quantity_draws(model: Model, coefficients: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Coefficients, then constant parameters on their own scale, then scales."""
    links = {predictor.parameter: LINKS[predictor.link] for predictor in model.predictors}
    constants = [
        links[name].invert(coefficients[..., [position]])
        for name, position in constant_parameters(model).items()
    ]
    return np.concatenate([coefficients, *constants, scales], axis=-1)


def round_for_storage(model: Model, coefficients: np.ndarray) -> np.ndarray:
    """Smooths and group effects to a few millionths of their sd, in place, so that they compress.

    A term has one step for all its coefficients, which keeps monotone weights in order.
    """
    for placed in model.placed():
        block = coefficients[..., placed.coefficients]
        if placed.term.scale_names and (sd := block.std(axis=(0, 1))).any():
            step = 2.0 ** (np.floor(np.log2(sd[sd > 0].min())) - 18)
            block /= step
            block.round(out=block)
            block *= step
    return coefficients
