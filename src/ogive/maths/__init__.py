"""Formulas as expression graphs, with their derivatives and the ways to evaluate them."""
