"""Likelihoods as people write them in PyMC without Ogive: a formula in PyTensor's operations."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def BCPE(name, mu, sigma, nu, tau, *, observed, dims=None):
    """The textbook density, which saves time by leaving out the truncation's normaliser."""
    log_ratio = pt.log(observed / mu)
    z = pt.expm1(nu * log_ratio) / (nu * sigma)
    log_c = (pt.gammaln(1 / tau) - pt.gammaln(3 / tau)) / 2 - np.log(2) / tau
    constant = pt.log(tau) - log_c - (1 + 1 / tau) * np.log(2) - pt.gammaln(1 / tau)
    kernel = -0.5 * pt.abs(z / pt.exp(log_c)) ** tau
    pm.Potential(name, (nu * log_ratio - pt.log(observed * sigma) + constant + kernel).sum())


def SHASHo(name, mu, sigma, nu, tau, *, observed, dims=None):
    z = (observed - mu) / sigma
    r = pt.sinh(tau * pt.arcsinh(z) - nu)
    stretch = pt.log(tau / sigma) + (pt.log1p(r**2) - pt.log1p(z**2)) / 2
    pm.Potential(name, (stretch - (r**2 + np.log(2 * np.pi)) / 2).sum())
