"""Spread replicates over processes, and print their results."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import polars as pl

from ogive.progress import progress_bar


def _use_one_thread():
    os.environ["OGIVE_THREADS"] = "1"


def replicate(work, tasks, workers):
    """`work(*task)` for each task, in order. Each task seeds itself, whatever the `workers`."""
    if workers == 1:
        return [work(*task) for task in tasks]
    results = []
    with (
        ProcessPoolExecutor(workers, get_context("spawn"), _use_one_thread) as pool,
        progress_bar(None) as advance,
    ):
        for result in pool.map(work, *zip(*tasks, strict=True)):
            results.append(result)
            advance(work.__name__, len(results), len(tasks))
    return results


def markdown(table):
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=300,
    ):
        return str(table)
