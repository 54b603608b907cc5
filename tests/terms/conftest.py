from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from ogive.model.layout import lay_out
from ogive.model.learning import learn_model, resolve_formulas
from ogive.model.likelihood import parts_with_rows
from ogive.model.observations import observe
from ogive.model.request import make_request
from ogive.terms.algebra import dense


@pytest.fixture(scope="session")
def people():
    rng, n = np.random.default_rng(1), 400
    age = np.concatenate([[18, 60, 18, 60], rng.uniform(18, 60, n - 4)])
    return pl.DataFrame(
        {
            "age": age,
            "z": rng.normal(size=n),
            "sex": ["F", "F", "M", "M"] * (n // 4),
            "code": rng.integers(1, 4, n),
            "site": [f"s{number}" for number in rng.integers(0, 9, n)],
            "y": 50 + 0.3 * age + rng.normal(0, 3, n),
        }
    )


@pytest.fixture(scope="session")
def build():
    """Everything that `og.fit` makes before it samples."""

    def build(formula, data, **options):
        request = make_request(formula, seed=1, **options)
        formulas = resolve_formulas(request.family, formula, request.formulas)
        observations = observe(request, formulas, data)
        model = learn_model(request, formulas, observations)
        layout = lay_out(model, observations, request.priors)
        parts = parts_with_rows(model, observations, layout.positions)
        problem = layout.problem([part for _, part in parts])

        def matrix(frame=observations.frame, parameter="mu"):
            designs = model.rows(frame).designs[parameter]
            return sum(dense(design, len(model.coefficient_names)) for design in designs)

        def prior_draws(n=4000):
            values = np.hstack(layout.prior_draws(np.random.default_rng(2), n))
            return dict(zip(model.coefficient_names + model.scale_names, values.T, strict=True))

        def prior_curves(frame=observations.frame, n=20):
            return matrix(frame) @ layout.prior_draws(np.random.default_rng(2), n)[0].T

        return SimpleNamespace(
            model=layout.model,
            layout=layout,
            problem=problem,
            matrix=matrix,
            prior_draws=prior_draws,
            prior_curves=prior_curves,
        )

    return build
