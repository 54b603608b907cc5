"""Every feature on simulated rows, beside its fastest peer or a stated baseline."""

from benchmarks.cases import Case, bam, fitting, gam, gamlss, python, r, shell
from ogive.families import FAMILIES

_S = "s(x, k=20)"
_MGCV = {
    "NO": gam(f"list(y ~ {_S}, ~ s(x)), family=gaulss"),
    "GA": gam(f"list(y ~ {_S}, ~ s(x)), family=gammals"),
    "SHASHo": gam(f"list(y ~ {_S}, ~ s(x), ~ s(x), ~ 1), family=shash"),
    "ZAP": gam(f"list(y ~ {_S}, ~ 1), family=ziplss"),
    "PO": bam(f"y ~ {_S}, family=poisson"),
    "NBI": bam(f"y ~ {_S}, family=nb()"),
    "BI": bam(f"cbind(y, trials - y) ~ {_S}, family=binomial"),
}


def _fit(formula, family, settings=""):
    return f"og.fit('{formula}', data, family='{family}', seed=1{settings})"


_BCPE = _fit("y ~ s(x)", "BCPE")
_CHART = "og.chart(data, y='y', x='x', seed=1)"
_THE_FIT = fitting(_BCPE, "baseline: the fit")


def _race(name, table, call, peers, options, **limits):
    """A full posterior should take half the time of any point fit that takes over a second."""
    goal = {"target": 2, "target_from": 1, "patience": options.patience}
    return Case(name, table, fitting(call), peers, options.rows, **goal, **limits)


def families(options):
    """Each family with its default formulas, and the peers with the same ones."""
    for code, family in FAMILIES.items():
        smooth = [p.name for p in family.parameters if p.role in ("scale", "skewness")]
        others = "".join(f"{name}.formula=~pb(x), " for name in smooth)
        response = "cbind(y, trials - y)" if family.has_trials else "y"
        theirs = code + "o" * code.startswith("BC")
        peers = (gamlss(f"{response} ~ pb(x), {others}family={theirs}"),)
        if code in _MGCV:
            peers = (_MGCV[code], *peers)
        call = _fit("y ~ s(x)", code, ", trials='trials'" * family.has_trials)
        limit = 2000 if code == "BCPE" else None
        yield _race(f"{code} fit", code, call, peers, options, megabytes=limit)


def terms(options):
    """Each kind of term, on a normal response with a constant spread."""
    for ours, peer in {
        "x + z + sex": r("stats", "lm(y ~ x + z + sex, data)", name="R lm"),
        "s(x)": bam(f"y ~ {_S}"),
        "s(x, by=sex)": bam("y ~ sex + s(x, k=20, by=sex)"),
        "s(x, monotone=True)": gamlss("y ~ pbm(x)"),
        "s(z, cyclic=(0, 20))": bam("y ~ s(z, k=20, bs='cc')"),
        "te(x, z)": bam("y ~ te(x, z)"),
        "s(x) + (1 | site)": bam(f"y ~ {_S} + s(site, bs='re')"),
        "s(x) + (x | site)": bam(f"y ~ {_S} + s(site, bs='re') + s(x, site, bs='re')"),
    }.items():
        yield _race(ours, "study", _fit(f"y ~ {ours}", "NO", ", sigma='1'"), (peer,), options)


def studies(options):
    """Censoring, a survey design and the automatic chart."""
    call = _fit("limited ~ s(x)", "NO", ", sigma='1', censored='side'")
    theirs = "survreg(Surv(limited, side == 0, type='left') ~ pspline(x), data, dist='gaussian')"
    yield _race("censored fit", "study", call, (r("survival", theirs, name="survreg"),), options)

    design = "og.Survey(weights='weight', strata='stratum', psu='unit')"
    call = _fit("y ~ s(x)", "NO", f", sigma='1', survey={design}")
    design = "svydesign(~unit, strata=~stratum, weights=~weight, data=data)"
    peer = r("survey", f"svyglm(y ~ splines::bs(x, 19), {design})", name="svyglm")
    yield _race("survey fit", "study", call, (peer,), options)

    peer = r("gamlss", "lms(y, x, data=data, trans.x=TRUE)", name="gamlss lms()")
    yield _race("chart", "BCPE", _CHART, (peer,), options)


_FEW = "data.head(10_000)"
_SMALL_FIT = f"fit = (lambda data: {_BCPE})({_FEW})"
_SMALL_GAMLSS = (
    "few <- head(data, 1000); fit <- gamlss(y ~ pb(x), ~ pb(x), ~ pb(x), family=BCPEo, data=few, "
    "trace=FALSE); saveRDS(fit, 'fit.rds')"
)


def results(options):
    """What is done with a fit. gamlss's centiles and scores have no intervals."""

    def case(name, ours, peer, table="BCPE"):
        return Case(name, table, ours, (peer,), options.rows, patience=4 * options.patience)

    def predicted(use):
        timed = f"with(predictAll(fit, newdata=data['x'], data=few), {use})"
        return r("gamlss", timed, _SMALL_GAMLSS, "gamlss, no intervals")

    quantiles = "lapply(c(0.03, 0.5, 0.97), qBCPEo, mu, sigma, nu, tau)"
    ours = python("fit.centiles(data, [3, 50, 97])", _SMALL_FIT)
    yield case("centiles", ours, predicted(quantiles))
    scores = "qnorm(pBCPEo(data$y, mu, sigma, nu, tau))"
    yield case("score", python("fit.score(data)", _SMALL_FIT), predicted(scores))
    yield case("check", python("fit.check()", f"fit = {_BCPE}"), _THE_FIT)
    yield case("report", python("fit.report('report.html')", f"fit = {_BCPE}"), _THE_FIT)

    both = f"fits = dict(a={_fit('y ~ s(x)', 'NO')}, b={_fit('y ~ x', 'NO')})"
    loo = "arviz.compare({name: fit.to_arviz() for name, fit in fits.items()})"
    peer = python(loo, f"import arviz; {both}", "ArviZ", most_rows=50_000)  # it holds every draw
    yield case("compare", python("og.compare(fits)", both), peer, "NO")

    call = _fit("y ~ s(x) + (1 | site)", "NO")
    setup = f"fit = (lambda data: {call})({_FEW}); new = data.with_columns(site=pl.lit('new'))"
    refit = fitting(call, "baseline: a fit to as many rows")
    yield case("adapt", python("fit.adapt(new)", setup), refit, "study")

    ours = python("og.load('fit.ogive')", f"{_SMALL_FIT}; fit.save('fit.ogive')")
    peer = r("gamlss", "readRDS('fit.rds')", _SMALL_GAMLSS, "R readRDS")
    yield Case("load", "BCPE", ours, (peer,), rows=(1000,))


_CLEAR = "rm -rf out scores.csv"
_SAVE = (
    '[ -e model.ogive ] || python -c "from benchmarks.tables import *; '
    f"data = from_family('BCPE', 10_000); {_BCPE}.save('model.ogive')\""
)


def commands(options):
    """Each command as a whole process that writes its files, beside the bare Python call."""
    for name, command, baseline in (
        ("fit", "fit $DATA 'y ~ s(x)' --family BCPE --seed 1 --out out", _THE_FIT),
        ("chart", "chart $DATA --y y --x x --seed 1 --out out", fitting(_CHART, "baseline: chart")),
        (
            "score",
            "score model.ogive $DATA",
            python("fit.score(data)", _SMALL_FIT, "baseline: score"),
        ),
    ):
        ours = shell(f"{_CLEAR}; ogive {command}", setup=_SAVE)
        yield Case(f"ogive {name}", "BCPE", ours, (baseline,), options.rows)


def startup(options):
    """Commands that should answer at once, beside bare imports."""
    for name, arguments, modules, target in (
        ("--help", "--help", "numpy, polars", 1),
        ("centiles", "centiles model.ogive", "pymc, nutpie", None),
        ("score, one row", "score model.ogive $DATA", "pymc, nutpie", 2),
    ):
        ours = shell(f"ogive {arguments}", setup=_SAVE)
        peer = shell(f"python -c 'import {modules}'", f"baseline: import {modules}")
        yield Case(f"ogive {name}", "BCPE", ours, (peer,), rows=(1,), target=target)


def scaling(options):
    """Ten times the rows, or the groups, should cost at most twelve times as much."""
    most = options.rows[-1]
    linear = {"target": 1 / 12}
    tenth = fitting(_BCPE, "baseline: a tenth of the rows")
    limits = {"peer_rows": most // 10, "megabytes": 2000}
    yield Case("BCPE fit", "BCPE", fitting(_BCPE), (tenth,), (most,), **linear, **limits)

    call = _fit("y ~ x + (1 | site)", "NO", ", sigma='1'")
    tenth = fitting(call, "baseline: 500 groups")
    yield Case(
        "5,000 groups", "groups", fitting(call), (tenth,), (50_000,), **linear, peer_rows=5000
    )

    score = python("fit.score(data)", _SMALL_FIT, warm_up=f"fit.score({_FEW})")
    yield Case("score", "BCPE", score, (_THE_FIT,), (most // 10,), target=1)
    tenth = python(score.timed, score.setup, "baseline: a tenth of the rows", warm_up=score.warm_up)
    limits["megabytes"] = 1000
    yield Case("score", "BCPE", score, (tenth,), (most,), **linear, **limits)
