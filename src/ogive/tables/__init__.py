"""Users' tables in, results out: files, data frames, and their columns as numbers or labels."""

from ogive.tables.columns import censored_numbers, is_numeric, numbers
from ogive.tables.factors import labels, levels, refuse_respellings
from ogive.tables.frames import as_polars, is_pandas, to_pandas, with_results
from ogive.tables.names import find_column, has_column
from ogive.tables.reading import read_table
from ogive.tables.writing import csv_bytes, write_all, write_atomically

__all__ = [
    "as_polars",
    "censored_numbers",
    "csv_bytes",
    "find_column",
    "has_column",
    "is_numeric",
    "is_pandas",
    "labels",
    "levels",
    "numbers",
    "read_table",
    "refuse_respellings",
    "to_pandas",
    "with_results",
    "write_all",
    "write_atomically",
]
