"""Fresh points from the reference file's regimes, against the textbook formulas in mpmath.

Set OGIVE_FUZZ_POINTS to try more points per family.
"""

import csv
import os
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest

from ogive.families import FAMILIES

POINTS = int(os.environ.get("OGIVE_FUZZ_POINTS", 12))
REFERENCE = Path(__file__).parents[1] / "fixtures" / "distributions.csv"

# Each function below gives (density, P(Y <= y), P(Y > y)).


def sum_of_ratios(ratio):
    term = total = mp.mpf(1)
    k = 0
    while term > mp.eps * total:
        term *= ratio(k)
        total, k = total + term, k + 1
    return total


def normal(z):
    return mp.npdf(z), mp.ncdf(z), mp.ncdf(-z)


def gamma(x, a):
    density = mp.exp((a - 1) * mp.log(x) - x - mp.loggamma(a))
    if a > 1e5:  # sums are slow here, and the density is a narrow, smooth peak
        side, width = (1 if x > a else -1), a / max(abs(x - a), mp.sqrt(a))
        slope, step = (a - 1) / x - 1, side * width / x
        tail = density * width * mp.quad(
            lambda t: mp.exp((a - 1) * (mp.log1p(step * t) - step * t) + slope * step * x * t),
            [0, 1, 2, 4, 6, 9, 16, 32, 64],
            method="gauss-legendre",
            maxdegree=3,
        )  # fmt: skip
        return (density, 1 - tail, tail) if x > a else (density, tail, 1 - tail)
    if x > a + 60 + 12 * mp.sqrt(a):
        fraction = x
        for k in range(400, 0, -1):
            fraction = x + (k - a) / (1 + k / fraction)
        return density, 1 - density * x / fraction, density * x / fraction
    lower = density * x / a * sum_of_ratios(lambda k: x / (a + 1 + k))
    return density, lower, 1 - lower


def beta(x, rest, a, b):
    """DLMF 8.17.22, evaluated from the inside out. `rest` is 1 - x."""
    if x > (a + 1) / (a + b + 2):
        density, upper, lower = beta(rest, x, b, a)
        return density, lower, upper
    fraction = mp.mpf(1)
    for k in range(300, -1, -1):
        even = (k + 1) * (b - k - 1) * x / ((a + 2 * k + 1) * (a + 2 * k + 2))
        odd = -(a + k) * (a + b + k) * x / ((a + 2 * k) * (a + 2 * k + 1))
        fraction = 1 + odd / (1 + even / fraction)
    kernel = x**a * rest**b / mp.beta(a, b)
    return kernel / (x * rest), kernel / a / fraction, 1 - kernel / a / fraction


def symmetric(z, density, tail):
    return (density, tail, 1 - tail) if z < 0 else (density, 1 - tail, tail)


def student(z, df):
    tail = beta(df / (df + z * z), z * z / (df + z * z), df / 2, mp.mpf(0.5))[1] / 2
    density = (1 + z * z / df) ** (-(df + 1) / 2) / (mp.sqrt(df) * mp.beta(df / 2, 0.5))
    return symmetric(z, density, tail)


def power_exponential(z, power):
    width = mp.sqrt(mp.gamma(1 / power) / mp.gamma(3 / power))
    x = abs(z / width) ** power
    density = power * mp.exp(-x) / (2 * width * mp.gamma(1 / power))
    return symmetric(z, density, gamma(x, 1 / power)[2] / 2)


def stretched(values, slope):
    density, lower, upper = values
    return (density * slope, lower, upper) if slope > 0 else (-density * slope, upper, lower)


def box_cox(base):
    def values(y, mu, sigma, nu, *shapes):
        if nu == 0:
            return stretched(base(mp.log(y / mu) / sigma, *shapes), 1 / (sigma * y))
        with mp.extradps(int(max(0, -nu * mp.log10(y / mu)))):  # the tail is a sliver at the cut
            z = ((y / mu) ** nu - 1) / (sigma * nu)
            density, lower, upper = stretched(base(z, *shapes), (y / mu) ** nu / (sigma * y))
            _, kept, lost = base(1 / (sigma * abs(nu)), *shapes)
            lower, upper = (lower - lost, upper) if nu > 0 else (lower, upper - lost)
            return density / kept, lower / kept, upper / kept

    return values


def generalised_gamma(y, mu, sigma, nu):
    if nu == 0:
        return stretched(normal(mp.log(y / mu) / sigma), 1 / (sigma * y))
    x = (y / mu) ** nu / (sigma * nu) ** 2
    return stretched(gamma(x, 1 / (sigma * nu) ** 2), nu * x / y)


def weibull(y, mu, sigma):
    hazard = (y * mp.gamma(1 + 1 / sigma) / mu) ** sigma
    return sigma * hazard / y * mp.exp(-hazard), -mp.expm1(-hazard), mp.exp(-hazard)


def sinh_arcsinh(y, mu, sigma, nu, tau):
    x = (y - mu) / sigma
    angle = tau * mp.asinh(x) - nu
    return stretched(normal(mp.sinh(angle)), tau * mp.cosh(angle) / (sigma * mp.hypot(1, x)))


def poisson(y, mu):
    mass, upper, lower = gamma(mu, y + 1)
    return mass, lower, upper


def negative_binomial(y, mu, sigma):
    p, size = 1 / (1 + sigma * mu), 1 / sigma
    mass = mp.binomial(y + size - 1, y) * p**size * (1 - p) ** y
    return mass, *beta(p, 1 - p, size, y + 1)[1:]


def binomial(y, mu, n):
    mass = mp.binomial(n, y) * mu**y * (1 - mu) ** (n - y)
    return (mass, 1, 0) if y == n else (mass, *beta(1 - mu, mu, n - y, y + 1)[1:])


def beta_binomial(y, mu, sigma, n):
    a, b = mu / sigma, (1 - mu) / sigma
    mass = mp.binomial(n, y) * mp.beta(y + a, n - y + b) / mp.beta(a, b)

    def beyond(y, a, b):
        return sum_of_ratios(
            lambda k: y > k and (y - k) * (n - y + k + b) / ((n - y + k + 1) * (y - k - 1 + a))
        )

    if y < n * mu:
        lower = mass * beyond(y, a, b)
        return mass, lower, 1 - lower
    upper = mass * (beyond(n - y, b, a) - 1)
    return mass, 1 - upper, upper


def inflated(base, continuous=False):
    def values(y, *arguments):
        *inner, share = arguments
        density, lower, upper = (0, 0, 1) if continuous and y == 0 else base(y, *inner)
        rest = 1 - share
        return share * (y == 0) + rest * density, share + rest * lower, rest * upper

    return values


def hurdle(base):
    def values(y, *arguments):
        *inner, share = arguments
        (density, lower, upper), (zero, _, positive) = base(y, *inner), base(0 * y, *inner)
        scale = (1 - share) / positive
        return scale * density if y else share, share + scale * (lower - zero), scale * upper

    return values


def located(base):
    return lambda y, mu, sigma, *shapes: stretched(base((y - mu) / sigma, *shapes), 1 / sigma)


def plain_gamma(y, mu, sigma):
    return generalised_gamma(y, mu, sigma, 1)


TEXTBOOK = {
    "BCCG": box_cox(normal),
    "BCPE": box_cox(power_exponential),
    "BCT": box_cox(student),
    "LOGNO": lambda y, mu, sigma: stretched(located(normal)(mp.log(y), mu, sigma), 1 / y),
    "GA": plain_gamma,
    "GG": generalised_gamma,
    "WEI3": weibull,
    "NO": located(normal),
    "TF": located(student),
    "PE": located(power_exponential),
    "SHASHo": sinh_arcsinh,
    "BE": lambda y, mu, sigma: beta(y, 1 - y, mu * (sigma**-2 - 1), (1 - mu) * (sigma**-2 - 1)),
    "ZAGA": inflated(plain_gamma, continuous=True),
    "PO": poisson,
    "NBI": negative_binomial,
    "ZIP": inflated(poisson),
    "ZINBI": inflated(negative_binomial),
    "ZAP": hurdle(poisson),
    "ZANBI": hurdle(negative_binomial),
    "BI": binomial,
    "BB": beta_binomial,
}


def exact_logs(name, y, arguments):
    with mp.workdps(90):
        values = TEXTBOOK[name](mp.mpf(y), *map(mp.mpf, arguments))
        return [float(mp.log(each)) if each else -np.inf for each in values]


def fresh_arguments(name, rng):
    """Each argument from a different reference row, so that extremes also meet each other."""
    with REFERENCE.open() as file:
        rows = [row for row in csv.DictReader(file) if row["family"] == name]
    return [
        rng.choice([float(row[column]) for row in rows], POINTS)
        * (1 if column == "trials" else rng.uniform(0.9, 1, POINTS) ** rng.integers(0, 2, POINTS))
        for column in FAMILIES[name].argument_names()
    ]


@pytest.mark.parametrize("name", TEXTBOOK)
def test_densities_tails_and_quantiles_at_fresh_points(name):
    family, rng = FAMILIES[name], np.random.default_rng(1)
    arguments = fresh_arguments(name, rng)
    distribution = family(*arguments)
    log_tail = -0.7 * np.exp(rng.uniform(0, np.log(330), POINTS))
    is_upper = rng.random(POINTS) < 0.5
    y = np.where(is_upper, distribution.isf(np.exp(log_tail)), distribution.ppf(np.exp(log_tail)))
    assert not np.isnan(y).any()
    found = np.array([distribution.logpdf(y), distribution.logcdf(y), distribution.logsf(y)]).T
    # The true quantile may lie beyond what a float can hold.
    usable = family.allows(y) & ((np.abs(y) > 1e-300) | (y == 0))
    assert usable.mean() > 0.5
    for k in np.flatnonzero(usable):
        point = [float(each[k]) for each in arguments]
        exact = exact_logs(name, y[k], point)
        assert found[k] == pytest.approx(exact, rel=1e-9, abs=1e-9), (y[k], point)
        if y[k] > 0 or not family.support.has_zero:
            step = 1 if family.support.discrete else 1e-9 * abs(y[k])
            around = [y[k] - step, y[k] if family.support.discrete else y[k] + step]
            low, high = np.sort(family(*point).log_tails_at(around)[int(is_upper[k])])
            assert low - 1e-9 <= log_tail[k] <= high + 1e-9, (y[k], point, log_tail[k])
