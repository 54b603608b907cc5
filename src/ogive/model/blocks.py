"""Terms under their priors, as blocks of the sampler's parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ogive.families.links import LINKS
from ogive.families.parameters import Parameter
from ogive.inference.problem import BENDS, Bent, NormalPrior
from ogive.model import defaults
from ogive.model.stated import Hyper, Stated, Truncated
from ogive.model.structure import Predictor
from ogive.priors import Exponential, Normal, Prior, StudentT
from ogive.terms import Grouped, Linear, Smooth, algebra
from ogive.terms.covariates import Covariates

TILT_PRIOR = StudentT(3)


@dataclass(frozen=True)
class Flat:
    """A parameter whose prior is a part of its own: u = start + step * theta is in `entry`."""

    stated: Stated
    parameter: int
    entry: int
    start: float
    step: float


@dataclass(frozen=True)
class Block:
    """Entries of beta as `offset + linear @ theta`, and any bent share. Numbers are its own.

    Entries after the model's coefficients are read only by priors. A random effect's block
    describes one level, and `copies` counts the levels.
    """

    offset: np.ndarray
    linear: np.ndarray
    prior: NormalPrior
    hypers: Sequence[Hyper] = ()
    bent: Bent | None = None
    flats: Sequence[Flat] = ()
    hidden: int = 0
    copies: int = 1
    group: str | None = None


def _independent(sd: np.ndarray, scale: np.ndarray | None = None) -> NormalPrior:
    none = np.full(len(sd), -1)
    return NormalPrior(sd, none if scale is None else scale, none, none)


@dataclass(frozen=True)
class BlockBuilder:
    """One parameter's blocks, in the order of its coefficients. It describes them in `texts`."""

    parameter: Parameter
    predictor: Predictor
    sizes: defaults.Sizes
    covariates: Covariates
    weights: np.ndarray
    priors: Mapping[str, Prior]
    texts: dict[str, str] = field(default_factory=dict)

    def blocks(self) -> list[Block]:
        terms = self.predictor.terms
        blocks = [self._linear([term for term in terms if isinstance(term, Linear)])]
        for term in terms:
            if isinstance(term, Smooth):
                blocks += self._curves(term)
            elif isinstance(term, Grouped):
                blocks.append(self._grouped(term))
        return blocks

    def _full(self, name: str) -> str:
        return f"{self.parameter.name}.{name}"

    def _linear(self, terms: Sequence[Linear]) -> Block:
        names = [self._full(name) for term in terms for name in term.names]
        stated = {j: Stated.of(n, self.priors[n]) for j, n in enumerate(names) if n in self.priors}
        if own := self.priors.get(self.parameter.name):
            names, link = [self.parameter.name], LINKS[self.predictor.link]
            stated[0] = Stated.of(names[0], own, link, self.parameter.domain)
        default = defaults.linear_prior(terms, self.sizes, self.covariates, self.weights, stated)
        self._describe(terms, names, default)

        means, sds, flats = default.means.copy(), default.sds.copy(), list[Flat]()
        for j, each in stated.items():
            prior, near = each.kept.prior, sds[j] / 25
            plain = isinstance(prior, Normal) and each.link.name == "identity" and not each.bend
            # A normal prior whose mean would be a poor start becomes a part too.
            if plain and abs(prior.mean() - means[j]) <= near:
                means[j], sds[j] = prior.mean(), prior.sd()
                continue
            start = each.start(means[j], near)
            step = min(1 if each.bend else sds[j], np.ptp(each.quantile(np.array([0.16, 0.84]))))
            flats.append(Flat(each, j, len(names) + len(flats), start, step))
            means[j], sds[j] = (each.base, 0) if each.bend else (start, step)

        hidden = np.zeros((len(flats), len(names)))
        prior_sds = np.ones(len(names))
        for row, flat in zip(hidden, flats, strict=True):
            row[flat.parameter], prior_sds[flat.parameter] = flat.step, np.inf
        centring = np.vstack([default.centring, np.zeros_like(hidden)])
        bounded = [flat for flat in flats if flat.stated.bend]
        bent = Bent(
            centring[:, [f.parameter for f in bounded]] * [f.stated.width for f in bounded],
            np.array([BENDS.index(flat.stated.bend) for flat in bounded]),
            np.array([flat.start for flat in bounded]),
            hidden[[flat.entry - len(names) for flat in bounded]],
        )
        return Block(
            np.concatenate([default.centring @ means, [flat.start for flat in flats]]),
            np.vstack([default.centring * sds, hidden]),
            _independent(prior_sds),
            bent=bent if bounded else None,
            flats=flats,
            hidden=len(flats),
        )

    def _describe(
        self, terms: Sequence[Linear], names: Sequence[str], default: defaults.LinearPrior
    ) -> None:
        centred = np.count_nonzero(np.abs(default.centring) > 0, axis=1) > 1
        texts = [
            str(
                self.priors.get(name)
                or _normal(mean, sd) + ", with covariates centred" * int(shift)
            )
            for name, mean, sd, shift in zip(
                names, default.means, default.sds, centred, strict=True
            )
        ]
        first = 0
        for term in terms:
            own = slice(first, first := first + term.size)
            if term.size > 1 and len(set(texts[own])) == 1:
                self.texts[self._full(term.label)] = texts[own.start]
            else:
                self.texts.update(zip(names[own], texts[own], strict=True))

    def _scale(self, name: str, mean: float) -> Hyper:
        name = self._full(name)
        if stated := self.priors.get(name):
            self.texts[name] = str(stated)
            kept = Truncated.of(name, stated, 0, np.inf)
            return Hyper(kept, float(np.clip(mean / 2, *kept.ppf(np.array([0.05, 0.5])))))
        self.texts[name] = f"Exponential(rate={1 / mean:.3g})"
        return Hyper(Truncated(Exponential(1 / mean), 0, np.inf), mean, start=-1.0)

    def _curves(self, term: Smooth) -> list[Block]:
        totals = algebra.column_sums(self.covariates.design(term), self.weights, term.size)
        totals = totals.reshape(term.curves, -1)
        cautions = self.sizes.caution(totals.sum(axis=1), defaults.ROWS_FOR_A_CURVE).tolist()
        scale = self.sizes.scale * (defaults.MONOTONE_SHARE if term.monotone else 1)
        blocks = []
        for number, caution in enumerate(cautions):
            effect = self.sizes.effect * caution
            if not any(spline.axis.cyclic for spline in term.splines):
                name = term.label if caution == max(cautions) else term.curve_names[number]
                trend = _normal(0, defaults.SLOPE * effect)
                self.texts[self._full(name)] = f"{trend} on the sd of its linear trend"
            hyper = self._scale(term.scale_names[number], scale * caution**2)
            curve = defaults.curve_prior(term, totals[number], effect, hyper.reference or 1.0)
            weights, count = curve.linear.shape
            prior = _independent(np.ones(count), np.where(np.arange(count) < curve.fixed, -1, 0))
            blocks.append(Block(np.zeros(weights), curve.linear, prior, [hyper], curve.bent))
        return blocks

    def _grouped(self, term: Grouped) -> Block:
        """In standard units, each later effect is a tilt times the first, plus its own share."""
        within, width = term.within(self.covariates), term.width
        squares = algebra.column_sums(algebra.squared(within), self.weights, width)
        dummies = np.concatenate([[not t.expressions] * t.size for t in term.varying])
        units = np.where(dummies | (squares == 0), 1, np.sqrt(squares / self.weights.sum()))
        names = term.scale_names
        hypers = [self._scale(names[j], self.sizes.scale / units[j]) for j in range(width)]
        references = np.array([hyper.reference for hyper in hypers])
        for name in names[width:]:
            self.texts[self._full(name)] = f"{TILT_PRIOR} on the standardised slope that gives it"
            hypers.append(Hyper(Truncated(TILT_PRIOR, -np.inf, np.inf), None))
        # Effects keep the first one's units, so that the sampler can take those as they are.
        stretch, effects = references / references[0], np.arange(width)
        partner, tilt = np.where(effects > 0, 0, -1), np.where(effects > 0, width + effects - 1, -1)
        prior = NormalPrior(np.full(width, references[0]), effects, partner, tilt)
        return Block(
            np.zeros(width),
            np.diag(stretch),
            prior,
            hypers,
            copies=len(term.levels),
            group=term.group,
        )


def _normal(mean: float, sd: float) -> str:
    return f"Normal(mu={mean:.4g}, sigma={sd:.3g})"
