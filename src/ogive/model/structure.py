"""A model as data: all that is needed to predict from coefficients, and no training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from msgspec import Struct, field

from ogive.errors import DataError
from ogive.families import FAMILIES
from ogive.families.base import Family
from ogive.formula import Expression
from ogive.maths.design import Design
from ogive.tables.codes import refuse_unknown
from ogive.tables.names import borrowed_column
from ogive.terms import Grouped, Term
from ogive.terms.covariates import Covariates, Flag
from ogive.terms.linear import check_levels


class Input(Struct, frozen=True):
    """A column on the right-hand side of some formula."""

    name: str
    levels: tuple[str, ...] = ()  # empty for a number
    low: float = 0.0
    high: float = 0.0
    typical: float | str = 0.0  # the median, or the commonest level
    grouping: bool = False  # used only as the g of (... | g)
    smooth: bool = False
    power: float = 1.0  # of its smooth
    binary: bool = False  # a number that is only ever 0 or 1, and is not smoothed

    def __post_init__(self) -> None:
        check_levels(self.levels, least=0)

    @property
    def panels(self) -> tuple[str, ...] | tuple[float, ...]:
        """The values that each get a panel and rows of their own. None for a measure or a group."""
        return (0.0, 1.0) if self.binary else () if self.grouping else self.levels


class Predictor(Struct, frozen=True):
    parameter: str
    link: str
    formula: str
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...] = ()

    @property
    def is_constant(self) -> bool:
        return not self.offsets and not any(term.columns for term in self.terms)


@dataclass(frozen=True)
class Placed:
    """A term, and where its coefficients and scales sit among the model's."""

    parameter: str
    term: Term
    coefficients: slice
    scales: slice


@dataclass(frozen=True)
class Unseen:
    """The groups that a random effect was not fitted to. Columns run label by label."""

    placed: Placed
    labels: tuple[str, ...]
    design: Design


@dataclass(frozen=True)
class Rows:
    """A table under a model. A predictor is its designs times the coefficients, plus its offset."""

    usable: np.ndarray
    notes: pl.Series
    designs: dict[str, list[Design]]
    offsets: dict[str, np.ndarray]
    unseen: list[Unseen]


class Model(Struct, frozen=True, dict=True):
    family: str
    response: Expression
    predictors: tuple[Predictor, ...]
    inputs: tuple[Input, ...]
    exposure: str | None = None
    trials: str | int | None = None
    censored: str | None = None
    frequency: str | None = None
    priors: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise ValueError(f"there is no family {self.family!r}")
        for parameter, predictor in zip(self.distribution.parameters, self.predictors, strict=True):
            if parameter.name != predictor.parameter or not predictor.terms:
                raise ValueError(f"{parameter.name} has no terms")
            if predictor.link not in parameter.domain.links:
                raise ValueError(f"{parameter.name} takes no link {predictor.link!r}")

    @property
    def distribution(self) -> type[Family]:
        return FAMILIES[self.family]

    @property
    def factors(self) -> list[Input]:
        """The inputs with levels, but for those that only name a random effect's groups."""
        return [each for each in self.inputs if each.levels and not each.grouping]

    @cached_property
    def coefficient_names(self) -> list[str]:
        return [f"{p.parameter}.{name}" for p in self.placed() for name in p.term.names]

    @cached_property
    def scale_names(self) -> list[str]:
        return [f"{p.parameter}.{name}" for p in self.placed() for name in p.term.scale_names]

    def placed(self) -> list[Placed]:
        result, coefficients, scales = [], slice(0, 0), slice(0, 0)
        for predictor in self.predictors:
            for term in predictor.terms:
                coefficients = slice(coefficients.stop, coefficients.stop + term.size)
                scales = slice(scales.stop, scales.stop + len(term.scale_names))
                result.append(Placed(predictor.parameter, term, coefficients, scales))
        return result

    def rows(self, frame: pl.DataFrame) -> Rows:
        return self.rows_of(Covariates(frame))

    def rows_of(self, covariates: Covariates) -> Rows:
        self._require_own_columns(covariates.frame)
        usable, notes = _annotate(covariates.size, self._flags(covariates))
        designs: dict[str, list[Design]] = {each.parameter: [] for each in self.predictors}
        unseen = []
        for placed in self.placed():
            design = covariates.design(placed.term)
            columns = design.columns + placed.coefficients.start
            designs[placed.parameter].append(replace(design, columns=columns))
            if isinstance(placed.term, Grouped) and (new := placed.term.unseen(covariates)):
                unseen.append(Unseen(placed, *new))
        offsets = {each.parameter: offset_of(each, covariates) for each in self.predictors}
        return Rows(usable, notes, designs, offsets, unseen)

    def _require_own_columns(self, frame: pl.DataFrame) -> None:
        """Letter case is forgiven, but a column `N` must not also stand in for an absent `n`."""
        roles = (self.exposure, self.trials, self.censored, self.frequency)
        read = [*self.response.columns, *(each.name for each in self.inputs), *roles]
        names = [name for name in read if isinstance(name, str)]
        for name in names:
            if (column := borrowed_column(frame, name, names)) is not None:
                raise DataError(
                    f"The model reads both {column!r} and {name!r}, but the table has only "
                    f"{column!r}. Give both columns, spelt exactly."
                )

    def _flags(self, covariates: Covariates) -> Iterator[Flag]:
        for column in self.factors:
            yield _missing_level(column, covariates)
        terms = [placed.term for placed in self.placed()]
        expressions = [x for term in terms for x in term.expressions]
        for x in dict.fromkeys(expressions + [x for p in self.predictors for x in p.offsets]):
            numbers, columns = covariates.numbers(x), " or ".join(x.columns)
            yield Flag(x.text, numbers.undefined, f"{x.text} has no finite value")
            yield Flag(
                columns, np.isnan(numbers.values) & ~numbers.undefined, f"{columns} is missing"
            )
        for term in terms:
            yield from term.flags(covariates)


def offset_of(predictor: Predictor, covariates: Covariates) -> np.ndarray:
    values = (np.nan_to_num(covariates.numbers(x).values) for x in predictor.offsets)
    return sum(values, np.zeros(covariates.size))


def _missing_level(column: Input, covariates: Covariates) -> Flag:
    labels = covariates.labels(column.name)
    missing = labels.is_null().to_numpy()
    if (covariates.codes(column.name, column.levels)[~missing] < 0).any():
        refuse_unknown(labels.alias(column.name), column.levels, "the model")
    return Flag(column.name, missing, f"{column.name} is missing")


def _annotate(size: int, flags: Iterator[Flag]) -> tuple[np.ndarray, pl.Series]:
    usable = np.ones(size, dtype=bool)
    noted: dict[str, np.ndarray] = {}
    texts = []
    for flag in sorted((flag for flag in flags if flag.rows.any()), key=lambda flag: flag.usable):
        if not flag.usable:
            usable &= ~flag.rows
        earlier = noted.setdefault(flag.subject, np.zeros(size, dtype=bool))
        texts.append(pl.when(pl.Series(flag.rows & ~earlier)).then(pl.lit(flag.text)))
        earlier |= flag.rows
    if not texts:
        return usable, pl.Series("note", dtype=pl.String).extend_constant(None, size)
    joined = pl.concat_str(texts, separator="; ", ignore_nulls=True)
    return usable, pl.select(note=pl.when(joined != "").then(joined)).to_series()
