"""Data to try Ogive on."""

from importlib.resources import files

import polars as pl

from ogive.datasets.nhanes_download import nhanes
from ogive.forks import require_working_polars

__all__ = ["growth", "nhanes"]


def growth() -> pl.DataFrame:
    """Age, sex, weight (kg), standing height (cm) and BMI of 8,242 people in the United States.

    From NHANES 2017-2018, public-domain data of the CDC's National Center for Health Statistics.
    Age is in completed years, or under 2 in completed months over 12; 80 means 80 or over.
    Height and BMI are missing under age 2. The sample has no survey weights, so it serves as an
    example and not as a clinical reference.
    """
    require_working_polars()
    return pl.read_csv((files(__name__) / "growth.csv").read_bytes())
