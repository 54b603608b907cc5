"""Bayesian distributional regression."""
