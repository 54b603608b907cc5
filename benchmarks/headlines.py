"""The headline comparisons, each on one fixed table."""

from benchmarks.cases import Case, bam, fitting, gamlss, nutpie, python, r, shell

_SMOOTH = "'s(age, k=10, power=1/3)'"
_DUTCH_FIT = (
    "og.fit('bmi ~ s(age, k=20, power=1/3)', data, family='BCPE', "
    f"sigma={_SMOOTH}, nu={_SMOOTH}, tau={_SMOOTH}, seed=1)"
)
_DUTCH_GAMLSS = gamlss(
    "bmi ~ pb(age^(1/3), inter=17), "
    + "".join(f"{name}.formula=~pb(age^(1/3), inter=7), " for name in ("sigma", "nu", "tau"))
    + "family=BCPEo"
)


def _process(code):
    start = "import os, polars as pl, ogive as og; data = pl.read_parquet(os.environ['DATA'])"
    return f'python -c "{start}\n{code}"'


def model(options):
    """BCPE on Dutch BMI, with a smooth on all four parameters."""
    warm = python(_DUTCH_FIT)
    first = shell(f"OGIVE_CACHE_DIR=$(mktemp -d ./cache.XXXX) {_process(_DUTCH_FIT)}", warm=False)
    yield Case("Dutch BMI, warm", "dutch", warm, (_DUTCH_GAMLSS,), target=20, megabytes=500)
    yield Case("Dutch BMI, first run, whole process", "dutch", first, (_DUTCH_GAMLSS,), target=0.5)
    yield Case("Dutch BMI, beside PyMC", "dutch", warm, (nutpie(_DUTCH_FIT),), target=100)


_MEN_OGIVE = """
from ogive.priors import HalfNormal, Normal
priors = dict(mu=Normal(data['weight'].mean(), 5), sigma=HalfNormal(2.5), nu=Normal(0, 5),
    tau=HalfNormal(2.5))
og.fit('weight ~ 1', data, family='BCPE', priors=priors, seed=1).summary()
"""
_MEN_PYMC = """
import nutpie, pymc as pm
from benchmarks.plain_pymc import BCPE
y = data['weight'].to_numpy()
with pm.Model() as model:
    BCPE('y', mu=pm.Normal('mu', y.mean(), 5), sigma=pm.HalfNormal('sigma', 2.5),
        nu=pm.Normal('nu', 0, 5), tau=pm.HalfNormal('tau', 2.5), observed=y)
nutpie.sample(nutpie.compile_pymc_model(model), chains=4, seed=1, progress_bar=False)
"""


def distributions(options):
    """BCPE's functions with parameters for each value, and a small model as a whole process."""
    setup = "y, p, mu, sigma, nu, tau = data['y', 'p', 'mu', 'sigma', 'nu', 'tau']"
    for ours, theirs in (
        ("logpdf(y)", "dBCPE(y, mu, sigma, nu, tau, log=TRUE)"),
        ("cdf(y)", "pBCPE(y, mu, sigma, nu, tau)"),
        ("ppf(p)", "qBCPE(p, mu, sigma, nu, tau)"),
        ("rvs(seed=1)", "rBCPE(length(y), mu, sigma, nu, tau)"),
    ):
        yield Case(
            f"BCPE {ours.partition('(')[0]}",
            "parameters",
            python(f"og.BCPE(mu, sigma, nu, tau).{ours}", setup),
            (r("gamlss.dist", f"with(data, {theirs})"),),
            rows=(1_000_000,),
            target=4,
        )
    pymc = shell(_process(_MEN_PYMC), "PyMC, nutpie")
    yield Case("Men's weight, whole process", "men", shell(_process(_MEN_OGIVE)), (pymc,), target=5)


def bridge(options):
    """The same model as in `model`, beside PyMC with the density of ogive.pymc."""
    peer = nutpie(_DUTCH_FIT, plain=False)
    yield Case("Dutch BMI, beside to_pymc()", "dutch", python(_DUTCH_FIT), (peer,))


def claims(options):
    """A rating model on 678,000 French motor policies."""
    terms = "ClaimNb ~ s(DrivAge) + s(VehAge) + s(BonusMalus) + s(log(Density)) + VehGas + VehBrand"
    for family, theirs, target in (("PO", "poisson", 1), ("NBI", "nb()", 2)):
        settings = f"family='{family}', exposure='Exposure', seed=1"
        call = f"og.fit('{terms} + (1 | Region)', data, {settings})"
        peer = bam(f"{terms} + s(Region, bs='re') + offset(log(Exposure)), family={theirs}")
        yield Case(
            f"Claims, {family}", "claims", fitting(call), (peer,), target=target, megabytes=2000
        )


def chart(options):
    """The automatic chart of NHANES weight. gamlss's lms() takes no groups, so neither gets sex."""
    ours = python("og.chart(data, y='weight', x='age', seed=1)")
    peer = r("gamlss", "lms(weight, age, data=data, trans.x=TRUE)", name="gamlss lms()")
    yield Case("Chart of NHANES weight", "nhanes", ours, (peer,), target=10)


def many(options):
    """Many outcomes with site effects. Memory should not grow with their number."""
    terms = "s(age) + sex + (1 | site)"
    settings = f"family='SHASHo', sigma='{terms}', nu='1', seed=1"
    peer = nutpie(f"og.fit('y0 ~ {terms}', data, {settings})")
    for count in (max(options.outcomes // 10, 1), options.outcomes):
        timed = f"""
import tempfile, time
start = time.perf_counter()
fits = og.fit_many('~ {terms}', data, outcomes=[f'y{{i}}' for i in range({count})],
    out=tempfile.mkdtemp(dir='.'), {settings})
seconds = (time.perf_counter() - start) / {count}
assert not fits.failures, fits.failures
"""
        ours = python(timed, warm_up=f"og.fit('y0 ~ {terms}', data, {settings})")
        yield Case(f"{count} outcomes, each", "regions", ours, (peer,), rows=(5000,), target=50)
