"""A model and its priors in the sampler's terms, and the way back from its draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from ogive.inference.problem import Bent, CoefficientMap, NormalPrior, Problem
from ogive.kernels.parts import Part
from ogive.maths.design import Design
from ogive.maths.graph import variable
from ogive.model.blocks import Block, BlockBuilder, Flat
from ogive.model.defaults import sizes_of
from ogive.model.dilution import dilution
from ogive.model.learning import largest_group
from ogive.model.prior_names import assign_priors
from ogive.model.restraint import Draws, restrained_draws, restraint_part
from ogive.model.stated import Hyper
from ogive.model.structure import Model
from ogive.priors import Prior
from ogive.terms import Grouped
from ogive.threads import one_blas_thread

if TYPE_CHECKING:
    from ogive.model.observations import Observations

_STAGES = {"location": 0, "scale": 1, "skewness": 2, "shape": 2}


@dataclass(frozen=True)
class Layout:
    """Model coefficient j is `stretch[j] * beta[positions[j]]`, and scale k has hyperparameter k.

    The stretch is 1 but for the random slopes of the largest group. The sampler takes that group's
    effects unmapped, so `problem` rescales their designs instead.
    """

    model: Model
    positions: np.ndarray
    stretch: np.ndarray
    unobserved: Problem  # with no parts
    hypers: Sequence[Hyper]
    flats: Sequence[Flat]
    restraint: Part | None = None  # in the model's coefficients

    def problem(self, likelihood_parts: Sequence[Part]) -> Problem:
        parts = [*map(self._stretched, likelihood_parts), *map(_prior_part, self.flats)]
        if self.restraint:
            predictors = {
                eta: [design.renumbered(self.positions) for design in designs]
                for eta, designs in self.restraint.predictors.items()
            }
            parts.append(self._stretched(replace(self.restraint, predictors=predictors)))
        return replace(self.unobserved, parts=parts)

    def _stretched(self, part: Part) -> Part:
        factors = np.ones(self.positions.max() + 1)
        factors[self.positions] = self.stretch

        def stretched(design: Design) -> Design:
            by = factors[design.columns]
            return design if (by == 1).all() else replace(design, values=design.values * by)

        predictors = {eta: [*map(stretched, designs)] for eta, designs in part.predictors.items()}
        return replace(part, predictors=predictors)

    def unpack(self, theta: np.ndarray, hypers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model's coefficients and scales, for draws along the leading axes."""
        coefficients = self.unobserved.coefficients(theta).take(self.positions, axis=-1)
        coefficients *= self.stretch
        scales = np.array(hypers, dtype=float)
        for placed in self.model.placed():
            own = scales[..., placed.scales]
            width = placed.term.width if isinstance(placed.term, Grouped) else own.shape[-1]
            sds, tilts = np.exp(own[..., :width]), own[..., width:]
            if tilts.size:
                shared = tilts * sds[..., :1]
                sds[..., 1:] = np.hypot(sds[..., 1:], shared)
                own[..., width:] = shared / sds[..., 1:]
            own[..., :width] = sds * [each.reference for each in self.hypers[placed.scales][:width]]
        return coefficients, scales

    def prior_draws(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        draw = partial(self._unrestrained_draws, rng, n)
        return restrained_draws(draw, self.restraint, rng) if self.restraint else draw()

    def _unrestrained_draws(self, rng: np.random.Generator, n: int) -> Draws:
        prior = self.unobserved.prior
        hypers = np.zeros((n, len(self.hypers) + 1))  # an index of -1 reads the spare zero
        for number, hyper in enumerate(self.hypers):
            hypers[:, number] = hyper.quantile(rng.random(n))
        theta = rng.standard_normal((n, len(prior.sd))) * prior.sd * np.exp(hypers[:, prior.scale])
        for flat in self.flats:
            theta[:, flat.parameter] = (
                flat.stated.quantile(rng.random(n)) - flat.start
            ) / flat.step
        tilted = np.flatnonzero(prior.partner >= 0)
        theta[:, tilted] += hypers[:, prior.tilt[tilted]] * theta[:, prior.partner[tilted]]
        return self.unpack(theta, hypers[:, :-1])


def _prior_part(flat: Flat) -> Part:
    u = variable("u")
    design = Design(np.zeros(1, dtype=np.intp), np.array([[flat.entry]]), np.ones((1, 1)))
    return Part(flat.stated.log_density(u), {u: [design]}, {}, np.ones(1))


def lay_out(model: Model, observations: Observations, priors: Mapping[str, Prior]) -> Layout:
    assigned = assign_priors(model, priors)
    family, covariates = model.distribution, observations.covariates
    weights, texts = observations.weights, dict[str, str]()
    blocks, stages = list[Block](), list[int]()
    for parameter, predictor in zip(family.parameters, model.predictors, strict=True):
        sizes = sizes_of(family, parameter, predictor, observations.sample, covariates, weights)
        builder = BlockBuilder(parameter, predictor, sizes, covariates, weights, assigned, texts)
        with one_blas_thread:
            blocks += builder.blocks()
        stages += [_STAGES[parameter.role]] * (len(blocks) - len(stages))
    if restraint := restraint_part(model, observations, texts, assigned):
        texts |= family.restraint_text
    layout = _assemble(structs.replace(model, priors=texts), blocks, stages)
    to = layout.unobserved.coefficients
    if bent := dilution(model, layout.positions, to, assigned):
        texts["mu.Intercept"] += f", plus -log(1 - {family.diluted_by})"
        to = replace(to, bent=_joined([bent, to.bent] if to.bent else [bent]))
    return replace(
        layout, unobserved=replace(layout.unobserved, coefficients=to), restraint=restraint
    )


def _places(
    blocks: Sequence[Block], widths: Sequence[int], last: Sequence[bool]
) -> tuple[list[np.ndarray], int]:
    """Each block's places (copies, width), and how many precede the interleaved `last` blocks."""
    sized = list(zip(blocks, widths, last, strict=True))
    shared = sum(block.copies * width for block, width, is_last in sized if not is_last)
    effects = sum(width for _, width, is_last in sized if is_last)
    places, early, late = [], 0, shared
    for block, width, is_last in sized:
        start, stride = (late, effects) if is_last else (early, width)
        places.append(start + stride * np.arange(block.copies)[:, None] + np.arange(width))
        late, early = (late + width, early) if is_last else (late, early + block.copies * width)
    return places, shared


def _assemble(model: Model, blocks: Sequence[Block], stages: Sequence[int]) -> Layout:
    group = largest_group(model)
    last = [block.group is not None and block.group == group for block in blocks]
    entries, shared_entries = _places(blocks, [b.linear.shape[0] for b in blocks], last)
    parameters, shared = _places(blocks, [b.linear.shape[1] for b in blocks], last)
    count = sum(places.size for places in parameters)
    offset, linear = np.zeros(shared_entries), np.zeros((shared_entries, shared))
    prior = NormalPrior(np.ones(count), *np.full((3, count), -1))
    stage = np.zeros(count, dtype=int)
    positions, stretch, bents = [], [], []
    hypers, flats = list[Hyper](), list[Flat]()
    for number, block in enumerate(blocks):
        rows, columns, own = entries[number], parameters[number], block.prior
        positions.append(rows.ravel()[: rows.size - block.hidden])
        stretch.append(np.ones(positions[-1].size))
        if last[number]:
            stretch[-1] = np.tile(np.diag(block.linear), block.copies)
        else:
            offset[rows], linear[rows[:, :, None], columns[:, None]] = block.offset, block.linear
        prior.sd[columns], stage[columns] = own.sd, stages[number]
        prior.scale[columns] = np.where(own.scale < 0, -1, own.scale + len(hypers))
        prior.tilt[columns] = np.where(own.tilt < 0, -1, own.tilt + len(hypers))
        prior.partner[columns] = np.where(own.partner < 0, -1, columns[:, own.partner])
        hypers += block.hypers
        for flat in block.flats:
            flats.append(
                replace(flat, parameter=columns[0, flat.parameter], entry=rows[0, flat.entry])
            )
        if block.bent:
            mixing = np.zeros((shared_entries, len(block.bent.kinds)))
            spreading = np.zeros((len(block.bent.kinds), shared))
            mixing[rows[0]], spreading[:, columns[0]] = block.bent.mixing, block.bent.spreading
            bents.append(replace(block.bent, mixing=mixing, spreading=spreading))
    levels = max((b.copies for b, is_last in zip(blocks, last, strict=True) if is_last), default=0)
    unobserved = Problem(
        parts=(),
        coefficients=CoefficientMap(offset, linear, _joined(bents)),
        prior=prior,
        hyperparameters=[hyper.sampled(f"hyper_{k}") for k, hyper in enumerate(hypers)],
        levels=levels,
        effects=(count - shared) // max(levels, 1),
        stage=stage,
    )
    return Layout(
        model, np.concatenate(positions), np.concatenate(stretch), unobserved, hypers, flats
    )


def _joined(bents: Sequence[Bent]) -> Bent | None:
    if not bents:
        return None
    return Bent(
        np.hstack([bent.mixing for bent in bents]),
        np.concatenate([bent.kinds for bent in bents]),
        np.concatenate([bent.shift for bent in bents]),
        np.vstack([bent.spreading for bent in bents]),
    )
