"""From formulas and the fitted rows to a model: levels, knots, powers and ranges."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from ogive import tables
from ogive.errors import FormulaError, ModelError, OgiveError
from ogive.families.base import Family
from ogive.formula import Expression, Formula, GroupSpec, Product, SmoothSpec, parse_formula
from ogive.formula.expressions import column_of, undefined_error
from ogive.formula.specs import INTERCEPT, Variable
from ogive.model.structure import Input, Model, Predictor
from ogive.terms import Grouped, Smooth, building
from ogive.terms.covariates import Covariates
from ogive.terms.power import choose_axis
from ogive.terms.splines import Axis
from ogive.threads import in_parallel, one_blas_thread

if TYPE_CHECKING:
    from ogive.model.observations import Observations
    from ogive.model.request import Request


def resolve_formulas(
    family: type[Family], formula: str, others: Mapping[str, str]
) -> dict[str, Formula]:
    """A formula for every parameter. An unstated one follows the location's, by its role."""
    location = parse_formula(formula, response=True)
    inherited = [_unconstrained(t) if isinstance(t, SmoothSpec) else t for t in location.terms]
    formulas = {"mu": location}
    for parameter in family.parameters[1:]:
        terms = []
        if parameter.role == "scale" and not family.support.discrete:
            terms = inherited
        elif parameter.role == "skewness":
            terms = [term for term in inherited if isinstance(term, SmoothSpec)]
        formulas[parameter.name] = Formula(None, tuple(dict.fromkeys([INTERCEPT, *terms])))
        if parameter.name in others:
            formulas[parameter.name] = parse_formula(others[parameter.name], response=False)
    assert location.response is not None
    for name, each in formulas.items():
        if location.response.column in each.covariates:
            raise FormulaError(
                f"{location.response.text} is the response, so it cannot also be in the terms of "
                f"{name}. Leave it out of them."
            )
    return formulas


def _unconstrained(spec: SmoothSpec) -> SmoothSpec:
    """A rising median says nothing of the spread, which also needs no basis as large."""
    most = building.OTHER_K if len(spec.expressions) == 1 else building.OTHER_SURFACE_K
    return structs.replace(spec, monotone=None, k=spec.k if max(spec.k, default=0) <= most else ())


def _label_columns(formulas: Mapping[str, Formula]) -> set[str]:
    """Those that the formulas themselves show to hold labels, other than groups."""
    columns = {v.expression.name for v in _variables(formulas) if v.is_factor}
    for formula in formulas.values():
        columns.update(formula.by_columns)
        columns.update(column for x in formula.expressions for column, _ in x.comparisons)
    return columns


def _variables(formulas: Mapping[str, Formula]) -> list[Variable]:
    terms = [term for formula in formulas.values() for term in formula.terms]
    products = [term for term in terms if isinstance(term, Product)]
    products += [effect for term in terms if isinstance(term, GroupSpec) for effect in term.effects]
    return [variable for product in products for variable in product.variables]


def _kinds(formulas: Mapping[str, Formula], covariates: Covariates) -> dict[str, str]:
    """Each covariate's kind: "number", "factor" or "group"."""
    labelled, bare = _label_columns(formulas), {v.expression.column for v in _variables(formulas)}
    read = {
        name for formula in formulas.values() for x in formula.expressions for name in x.columns
    }
    kinds, spellings = {}, dict[str, str]()
    for name in dict.fromkeys(name for formula in formulas.values() for name in formula.covariates):
        first = spellings.setdefault(tables.find_column(covariates.frame, name), name)
        if first != name:
            raise FormulaError(f"{first!r} and {name!r} are the same column. Spell them alike.")
        if name in labelled or (name in bare and not covariates.is_number(name)):
            kinds[name] = "factor"
        else:
            kinds[name] = "number" if name in read else "group"
    return kinds


def missing_covariates(
    formulas: Mapping[str, Formula], covariates: Covariates
) -> dict[str, np.ndarray]:
    kinds = _kinds(formulas, covariates)

    def missing(name: str) -> np.ndarray:
        if kinds[name] == "number":
            return np.isnan(tables.numbers(covariates.frame, name))
        return covariates.labels(name).is_null().to_numpy()

    return dict(zip(kinds, in_parallel(missing, kinds), strict=True))


def _read_ahead(
    covariates: Covariates, kinds: Mapping[str, str], expressions: Iterable[Expression]
) -> None:
    """Sort the columns side by side. A fault in one is raised later, where it is understood."""

    def read(source: Expression | str) -> None:
        with suppress(OgiveError):
            if isinstance(source, str):
                covariates.codes(source, covariates.levels(source))
            else:
                covariates.numbers(source)

    columns = [column_of(name) if kind == "number" else name for name, kind in kinds.items()]
    in_parallel(read, dict.fromkeys([*(x for x in expressions if x.column is None), *columns]))


def learn_model(
    request: Request, formulas: Mapping[str, Formula], observations: Observations
) -> Model:
    covariates = observations.covariates
    kinds = _kinds(formulas, covariates)
    expressions = dict.fromkeys(x for formula in formulas.values() for x in formula.expressions)
    _read_ahead(covariates, kinds, expressions)
    for x in expressions:
        for column, level in x.comparisons:
            if level not in covariates.levels(column):
                raise building.unknown_level(column, level, covariates.levels(column))
        if x.column is None and (undefined := covariates.numbers(x).undefined).any():
            raise undefined_error(x, observations.rows[undefined])

    @cache
    def axis_of(x: Expression) -> Axis:
        return _shared_axis(x, formulas, builder, observations)

    by_columns = {column for formula in formulas.values() for column in formula.by_columns}
    builder = building.TermBuilder(covariates, observations.weights, by_columns, axis_of)
    predictors = []
    for parameter in request.family.parameters:
        formula = formulas[parameter.name]
        link = request.links.get(parameter.name, parameter.domain.link.name)
        terms = builder.terms(formula, parameter.role == "location")
        predictors.append(Predictor(parameter.name, link, formula.text, terms, formula.offsets))
    smooths = [term for each in predictors for term in each.terms if isinstance(term, Smooth)]
    response = formulas["mu"].response
    assert response is not None
    model = Model(
        request.family.__name__,
        response,
        tuple(predictors),
        tuple(_input(name, kind, builder, smooths) for name, kind in kinds.items()),
        request.exposure,
        request.trials,
        request.censored,
        request.frequency,
    )
    _check_size(model)
    _check_repeats(model)
    return model


def _shared_axis(
    x: Expression,
    formulas: Mapping[str, Formula],
    builder: building.TermBuilder,
    observations: Observations,
) -> Axis:
    """The power that another smooth of x states, or else the one that suits the location."""

    def smooths_in(formula: Formula) -> list[SmoothSpec]:
        specs = building.spelled_out(formula)
        return [spec for spec in specs if isinstance(spec, SmoothSpec) and spec.expressions == (x,)]

    located = smooths_in(formulas["mu"])
    for spec in located or [spec for formula in formulas.values() for spec in smooths_in(formula)]:
        if spec.power is not None or spec.cyclic is not None:
            return builder.axis(x, spec)
    numbers, support = builder.covariates.numbers(x), observations.family.support
    if not located or support.discrete:
        return builder.plain_axis(x)
    spec, sample = located[0], observations.sample
    y = observations.y / observations.units
    inside = support.domain.holds(y)
    straight = np.where(inside, support.domain.link.apply(y) - sample.centre, 0) / sample.spread
    by = np.zeros(len(y), dtype=np.intp)
    if spec.by is not None:
        by = builder.covariates.codes(spec.by, builder.covariates.levels(spec.by))
    rows = observations.weights.sum()
    k = (
        spec.k[0]
        if spec.k
        else building.default_k(building.LOCATION_K, numbers.distinct.size, rows)
    )
    with one_blas_thread:
        return choose_axis(
            x, builder.plain_axis(x), numbers, straight, observations.weights * inside, by, k
        )


def _input(name: str, kind: str, builder: building.TermBuilder, smooths: Sequence[Smooth]) -> Input:
    covariates, weights = builder.covariates, builder.weights
    if kind != "number":
        levels = covariates.levels(name)
        commonest = levels[np.bincount(covariates.codes(name, levels), weights).argmax()]
        return Input(name, levels, typical=commonest, grouping=kind == "group")
    x = covariates.numbers(column_of(name))
    below = np.cumsum(np.bincount(x.index, weights))
    low, median, high = x.distinct[[0, np.searchsorted(below, below[-1] / 2), -1]].tolist()
    splines = [s for smooth in smooths for s in smooth.splines if name in s.expression.columns]
    power = next((s.axis.power for s in splines if s.expression.column), 1.0)
    binary = not splines and np.array_equal(x.distinct, [0, 1])
    return Input(name, (), low, high, median, smooth=bool(splines), power=power, binary=binary)


def largest_group(model: Model) -> str | None:
    """The group whose effects cost time in proportion to its levels."""
    groups = [placed.term for placed in model.placed() if isinstance(placed.term, Grouped)]
    return max(groups, key=lambda term: len(term.levels)).group if groups else None


def _check_size(model: Model) -> None:
    exempt = largest_group(model)
    terms = [placed.term for placed in model.placed()]
    shared = [term for term in terms if not (isinstance(term, Grouped) and term.group == exempt)]
    if (count := sum(term.size for term in shared)) > building.MOST_COEFFICIENTS:
        largest = max(shared, key=lambda term: term.size)
        raise ModelError(
            f"The model has {count:,} coefficients, and the limit is "
            f"{building.MOST_COEFFICIENTS:,}, apart from the random effects of the group with the "
            f"most levels. The largest term is {largest.label}, with {largest.size:,}. Merge "
            "levels, lower k, or give sigma and the other parameters shorter formulas."
        )


def _check_repeats(model: Model) -> None:
    linear = [
        f"{placed.parameter}.{name}"
        for placed in model.placed()
        if not placed.term.scale_names
        for name in placed.term.names
    ]
    for name, count in Counter([*model.scale_names, *linear]).items():
        if count > 1:
            raise FormulaError(
                f"Two terms would both estimate {name}. Keep one of them; for uncorrelated random "
                "effects write (1 | g) + (0 + x | g)."
            )
