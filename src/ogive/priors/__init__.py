"""Priors for `priors=`. `Beta` and `Gamma` also update exactly."""

from ogive.priors.base import Prior
from ogive.priors.conjugate import Beta, Gamma
from ogive.priors.simple import Exponential, HalfNormal, LogNormal, Normal, StudentT, Uniform

__all__ = [
    "Beta",
    "Exponential",
    "Gamma",
    "HalfNormal",
    "LogNormal",
    "Normal",
    "Prior",
    "StudentT",
    "Uniform",
]
