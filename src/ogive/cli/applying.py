"""The commands that use a saved model: `score`, `centiles` and `report`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import polars as pl

import ogive as og
from ogive.cli.inputs import condition, read_file, read_joined
from ogive.cli.outputs import MODEL_FILE, guard, presentation, write_files, write_table
from ogive.errors import DataError, FileError
from ogive.formula import rows_meeting
from ogive.many.folder import INDEX


def score(options: Namespace) -> None:
    source = _model_source(options)
    model: Any = og.load_many(source) if source.is_dir() else og.load(source)
    frame = read_joined(options)
    if options.adapt is not None:
        model = model.adapt(read_file(options.adapt, options), seed=options.seed)
    apply = model.harmonise if options.harmonise else model.score
    if (test := condition(options)) is None:
        return write_table(apply(frame, prob=options.prob), options)
    kept = _matching(frame, test)
    # The other rows are blanked, not removed, so that messages count rows as the file does.
    blanked = frame.select(pl.when(kept).then(pl.all()))
    write_table(apply(blanked, prob=options.prob).filter(kept), options)


def centiles(options: Namespace) -> None:
    model = _one_model(options)
    at = None if options.at is None else read_file(options.at, options)
    if options.lms:
        return write_table(model.lms_table(at), options)
    write_table(model.centiles(at, options.centiles, z=options.z, prob=options.prob), options)


def report(options: Namespace) -> None:
    model, frame = _one_model(options), read_joined(options)
    if (test := condition(options)) is not None:
        frame = frame.filter(_matching(frame, test))
    page = model.report(data=frame, **presentation(options))
    write_files({options.out: page.encode()}, options)


def _one_model(options: Namespace) -> og.Fit:
    source = _model_source(options)
    if source.is_dir():
        raise FileError(f"{source} holds many models. Name one of its .ogive files.")
    return og.load(source)


def _model_source(options: Namespace) -> Path:
    """A model file or a folder of many, once it is clear that --out would harm neither."""
    source: Path = options.model
    inputs = []
    if source.is_dir():
        inputs = [source / INDEX, *source.glob("*.ogive")]
        if not (source / INDEX).exists():
            source /= MODEL_FILE
        elif (source / MODEL_FILE).exists():
            raise FileError(
                f"{source} holds both {MODEL_FILE} and the models of many outcomes. Name that "
                "file, or move it away to use the others."
            )
    guard([options.out] if options.out else [], options, inputs)
    return source


def _matching(frame: pl.DataFrame, test: str) -> pl.Series:
    kept = rows_meeting(test, frame)
    if not kept.any():
        raise DataError(f"No row passes --where {test!r}. Check the test against the data.")
    return pl.Series(kept)
