"""Simulations that show whether Ogive's intervals hold. Run `python -m calibration --help`."""
