"""The commands and their options."""

from argparse import Action, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ogive import __version__

_Y_HELP = "repeat it, or quote a pattern such as 'lh_*', for many outcomes"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ogive: error: {message}. See '{self.prog} --help'.\n")


class _Flatten(Action):
    def __call__(self, parser: Any, options: Any, lists: Any, option: Any = None) -> None:
        setattr(options, self.dest, [value for values in lists for value in values])


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="ogive",
        description="Centile charts and z-scores with credible intervals. Start with 'ogive demo'.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"ogive {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, summary, add_options in (
        ("demo", "chart weight for age by sex on a built-in sample", _demo),
        ("chart", "make a reference chart, choosing the model from the data", _chart),
        ("fit", "fit a model that you state as a formula", _fit),
        ("score", "give new rows their z-scores and centiles", _score),
        ("centiles", "tabulate a saved model's centiles, or its L, M and S", _centiles),
        ("report", "report on a saved model, checked against its own or new rows", _report),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        add_options(
            commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        )
    return parser


def _demo(parser: ArgumentParser) -> None:
    _folder_options(parser, default="ogive-demo")
    _seed_option(parser)
    parser.set_defaults(
        title="Weight for age: an example from CDC's NHANES 2017-2018",
        xlabel="Age (years)",
        ylabel="Weight (kg)",
        centiles=None,
    )


def _chart(parser: ArgumentParser) -> None:
    _data_options(parser)
    add = parser.add_argument_group("chart").add_argument
    column = partial(add, metavar="COLUMN")
    column("--y", action="append", required=True, help=f"the measurement; {_Y_HELP}")
    column("--x", required=True, help="what it changes with, such as age")
    column("--by", action="append", help="groups that each get their own curves, such as sex")
    column("--site", help="sites or scanners, whose effects are pooled")
    add("--family", metavar="NAME", help="such as BCPE; by default the data choose")
    add("--monotone", choices=("increasing", "decreasing"), help="the median never turns back")
    add("--power", type=float, metavar="P", help="smooth on x to this power; by default, chosen")
    _study_options(parser)
    _label_options(parser)
    _folder_options(parser)


def _fit(parser: ArgumentParser) -> None:
    _data_options(parser)
    parser.add_argument("formula", metavar="FORMULA", help="such as 'claims ~ s(age) + fuel'")
    add = parser.add_argument_group("model").add_argument
    add("--family", metavar="NAME", help="such as BCPE or NBI")
    for name in ("sigma", "nu", "tau"):
        add(f"--{name}", metavar="TERMS", help=f"{name}'s formula, such as 's(age)' or 1")
    add("--y", action="append", metavar="COLUMN", help=f"the formula's response; {_Y_HELP}")
    add("--draws", type=int, metavar="N", help="the least number of draws in each chain")
    add("--chains", type=int, metavar="N", help="the number of chains")
    _study_options(parser)
    _label_options(parser)
    _folder_options(parser)


def _score(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=_path, help="a model, or a folder of them")
    _data_options(parser)
    add = parser.add_argument_group("new sites").add_argument
    add("--adapt", type=_path, metavar="CONTROLS", help="first learn the site from its controls")
    add("--harmonise", action="store_true", help="give values on the common scale, not scores")
    _seed_option(parser)
    _table_options(parser)


def _centiles(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=_path, help="a saved model")
    parser.add_argument("--at", type=_path, metavar="FILE", help="rows to tabulate at, not a grid")
    add = parser.add_mutually_exclusive_group().add_argument
    _numbers_option(add, "--centiles", "percentages, such as 3 50 97")
    _numbers_option(add, "--z", "z-scores, such as -2 0 2")
    add("--lms", action="store_true", help="give L, M and S, and their largest error in z")
    _reading_options(parser)
    _table_options(parser)


def _report(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=_path, help="a saved model")
    _data_options(parser)
    _label_options(parser)
    add = parser.add_argument_group("output").add_argument
    add("--out", type=_path, metavar="FILE", required=True, help="the HTML page to write")
    add("--force", action="store_true", help="replace an earlier result")


def _data_options(parser: ArgumentParser) -> None:
    formats = "a CSV, Excel, Parquet, SAS, SPSS or Stata file"
    parser.add_argument("data", metavar="DATA", type=_path, help=formats)
    add = parser.add_argument_group("rows and columns").add_argument
    repeated = partial(add, action="append", default=[])
    repeated("--join", type=_path, metavar="FILE", help="add this file's columns; may be repeated")
    repeated("--on", metavar="KEY", help="the column that matches rows; may be repeated")
    repeated("--where", metavar="TEST", help="use these rows only, such as 'age >= 2 and age < 80'")
    _reading_options(parser)


def _reading_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading files", "Needed only if a file is ambiguous."
    ).add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or position")
    add("--decimal", choices=".,", metavar="MARK", help="'.' or ','")
    add("--separator", metavar="MARK", help="such as ';'")
    add("--encoding", metavar="NAME", help="such as cp1250")


def _study_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("study").add_argument
    column = partial(add, metavar="COLUMN")
    column("--exposure", help="time or size at risk, for counts")
    column("--trials", help="the number of trials, as a column or a number")
    column("--frequency", help="how many times each row occurred")
    column("--censored", help="-1, 0 and 1, or left, none and right")
    column("--weights", help="survey weights")
    column("--strata", help="survey strata")
    column("--psu", help="primary sampling units")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="fit the outcomes on a Dask cluster")
    _seed_option(parser)


def _label_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the chart and the report").add_argument
    _numbers_option(add, "--centiles", "the percentages to show, such as 2.5,50,97.5")
    for name in ("--title", "--xlabel", "--ylabel"):
        add(name, metavar="TEXT")


def _numbers_option(add: Callable[..., object], name: str, purpose: str) -> None:
    add(name, type=_numbers, action=_Flatten, nargs="+", metavar="N", help=purpose)


def _seed_option(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="(default: 1)")


def _folder_options(parser: ArgumentParser, default: str | None = None) -> None:
    add = parser.add_argument_group("output").add_argument
    purpose = "the folder for the results" + (f" (default: {default})" if default else "")
    add("--out", type=_path, metavar="DIR", default=default, required=not default, help=purpose)
    add("--force", action="store_true", help="replace earlier results")
    add("--json", action="store_true", help="print the summary as JSON")


def _table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--prob", type=float, default=0.9, metavar="P", help="of each interval (default: 0.9)")
    add("--out", type=_path, metavar="FILE", help="write here, not to standard output")
    add("--force", action="store_true", help="replace an earlier result")
    add("--json", action="store_true", help="write JSON, not CSV")


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:  # Excel's "~$name.xlsx" is nobody's home folder
        return Path(text)


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",") if part]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number") from None
