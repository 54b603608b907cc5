"""Bring new sites into a fitted model, from their own controls."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from msgspec import structs

from ogive.errors import DataError, ModelError, listing, name_rows
from ogive.model import screening
from ogive.model.likelihood import parts_with_rows
from ogive.model.observations import Observations, observe_new
from ogive.model.posterior import Posterior, round_for_storage
from ogive.model.request import choose_seed
from ogive.model.structure import Model
from ogive.progress import notify
from ogive.results.draws import thinned
from ogive.results.new_groups import EffectPrior, NewEffects, draw_effects
from ogive.results.ranks import available_draws
from ogive.tables import labels, levels
from ogive.tables.codes import label_codes
from ogive.terms import Grouped, Term
from ogive.threads import in_parallel, one_blas_thread

MOST_LINKED_EFFECTS = 1_000


def known_groups(model: Model, action: str) -> dict[str, tuple[str, ...]]:
    """The levels of each grouping column."""
    terms = (placed.term for placed in model.placed())
    groups = {term.group: term.levels for term in terms if isinstance(term, Grouped)}
    if not groups:
        raise ModelError(
            f"Cannot {action} with a model that has no group effects. "
            "Fit it with a term such as (1 | site)."
        )
    return groups


def adapt(posterior: Posterior, frame: pl.DataFrame, *, seed: int | None = None) -> Posterior:
    """The posterior with the controls' new levels added. All else in it is left as it was."""
    known = known_groups(posterior.model, "adapt")
    seed = choose_seed(seed)
    controls = _usable_controls(posterior.model, frame, known)
    new = {group: _new_levels(controls, group, known[group]) for group in known}
    codes = {group: label_codes(labels(controls.frame, group), new[group]) for group in known}
    _require_new(controls, codes)
    model, coefficients = _extended(posterior, new)
    effects = list(_new_effects(posterior, model, new))
    parts = parts_with_rows(model, controls, np.arange(len(coefficients)))

    def learn(linked: tuple[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        number, rows = linked
        present = {
            (g, new[g][code]) for g in new for code in np.unique(codes[g][rows]) if code >= 0
        }
        own = [each for each in effects if (each.group, each.level) in present]
        _require_learnable(own, controls, rows)
        chosen = [(part, np.flatnonzero(np.isin(among, rows))) for among, part in parts]
        chosen = [(part, places) for part, places in chosen if places.size]
        draws = draw_effects(own, chosen, coefficients, np.random.default_rng([seed, number]))
        return np.concatenate([each.columns for each in own]), draws

    with one_blas_thread:
        for columns, draws in in_parallel(learn, enumerate(_linked_rows(list(codes.values())))):
            coefficients[columns] = draws
    added = "; ".join(f"{group} {listing(map(repr, new[group]))}" for group in new if new[group])
    note = f"Adapted to {added}, from {controls.counts.sum():,.0f} controls (seed {seed})."
    by_chain = np.ascontiguousarray(coefficients.T).reshape(*posterior.coefficients.shape[:2], -1)
    return Posterior(
        model,
        round_for_storage(model, by_chain),
        posterior.scales,
        structs.replace(posterior.record, notes=(*posterior.record.notes, note)),
    )


def _usable_controls(
    model: Model, frame: pl.DataFrame, groups: Mapping[str, object]
) -> Observations:
    unnamed = np.any([labels(frame, group).is_null().to_numpy() for group in groups], axis=0)
    observed, rows = observe_new(model, frame), model.rows(frame)
    usable = rows.usable & ~unnamed & ~np.isnan(observed.y) & (observed.weights > 0)
    usable &= observed.units > 0
    reason = "a missing value, or one out of the model's range: see the notes of score()"
    if not usable.any():
        raise DataError(f"No control can be used. Every row has {reason}.")
    if not usable.all():
        notify(
            f"{model.response.text}: left out {name_rows(np.flatnonzero(~usable))} of the "
            f"controls, for {reason}."
        )
    controls = observed.take(np.flatnonzero(usable))
    screening.require_support(controls, model.response.text, has_trials=model.trials is not None)
    return controls


def _new_levels(controls: Observations, group: str, known: tuple[str, ...]) -> tuple[str, ...]:
    fitted = set(known)
    return tuple(level for level in levels(controls.frame, group) if level not in fitted)


def _require_new(controls: Observations, codes: Mapping[str, np.ndarray]) -> None:
    old = np.all([each < 0 for each in codes.values()], axis=0)
    if old.any():
        named = (
            f"{group} {listing(map(repr, levels(controls.frame.filter(old), group)))}"
            for group in codes
        )
        raise DataError(
            f"The model already knows {' and '.join(named)} ({name_rows(controls.rows[old])}), "
            "and can score them as it is. Leave those rows out of the controls, or rename the "
            "group if it has changed."
        )


def _require_learnable(own: Sequence[NewEffects], controls: Observations, rows: np.ndarray) -> None:
    subject = f"{own[0].group} {own[0].level!r}"
    if (size := sum(each.columns.size for each in own)) > MOST_LINKED_EFFECTS:
        raise ModelError(
            f"The controls of {subject} link {size:,} new effects, and adapt learns at most "
            f"{MOST_LINKED_EFFECTS:,} together. Give fewer controls, or refit with them."
        )
    y, support = controls.y[rows], controls.family.support
    has_mass = support.discrete or (support.has_zero and y[0] == 0) or controls.side[rows].any()
    if controls.counts[rows].sum() > 2 and np.ptp(y) == 0 and not has_mass:
        raise DataError(
            f"Every control of {subject} has the value {y[0]:g} ({name_rows(controls.rows[rows])})"
            ", so its spread cannot be learnt. Check those values, or add controls."
        )


def _extended(posterior: Posterior, new: Mapping[str, Sequence[str]]) -> tuple[Model, np.ndarray]:
    """The model with the new levels, and its (coefficients, draws) with their effects at zero."""

    def extend(term: Term) -> Term:
        return term.with_levels(new[term.group]) if isinstance(term, Grouped) else term

    old = posterior.model
    predictors = (structs.replace(p, terms=tuple(map(extend, p.terms))) for p in old.predictors)
    model = structs.replace(old, predictors=tuple(predictors))
    draws = thinned(posterior.coefficients, available_draws(posterior))
    coefficients = np.zeros((len(model.coefficient_names), draws.shape[1]))
    for before, after in zip(old.placed(), model.placed(), strict=True):
        coefficients[after.coefficients][: before.term.size] = draws[before.coefficients]
    return model, coefficients


def _new_effects(
    posterior: Posterior, model: Model, new: Mapping[str, Sequence[str]]
) -> Iterator[NewEffects]:
    for placed in model.placed():
        if isinstance(term := placed.term, Grouped) and new[term.group]:
            scales = thinned(posterior.scales[..., placed.scales], available_draws(posterior))
            prior = EffectPrior.matching(term.covariance(scales.T))
            columns = np.r_[placed.coefficients].reshape(-1, term.width)[-len(new[term.group]) :]
            for level, own in zip(new[term.group], columns, strict=True):
                yield NewEffects(term.group, level, own, prior, placed.parameter == "mu")


def _linked_rows(codes: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The sets of rows that share new levels, as a site's do, and so must be learnt together."""
    sets = np.arange(codes[0].size)
    while True:
        before = sets.copy()
        for code in codes:
            least = np.full(code.max() + 2, sets.size)
            np.minimum.at(least, code, sets)
            sets = np.where(code < 0, sets, least[code])
        if (sets == before).all():
            order = np.argsort(sets, kind="stable")
            return np.split(order, np.flatnonzero(np.diff(sets[order])) + 1)
