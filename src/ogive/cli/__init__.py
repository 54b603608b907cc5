"""The `ogive` command. Nothing heavy is imported until the arguments have been read."""

import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from ogive.cli.arguments import build_parser
from ogive.errors import OgiveError

_MODULES = {"demo": "fitting", "chart": "fitting", "fit": "fitting"}
_KEYWORD = re.compile(
    r"(?<![\w(-])(sheet|decimal|encoding|separator|family|sigma|nu|tau|exposure|trials|frequency"
    r"|censored|where|draws|chains|seed|prob)=(?=(\S?))"
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        options = build_parser().parse_args(arguments)
        module = import_module(f"ogive.cli.{_MODULES.get(options.command, 'applying')}")
        getattr(module, options.command)(options)
    except OgiveError as error:
        return _fail(_in_shell_terms(str(error)))
    except MemoryError:
        return _fail("There is not enough memory. Use fewer rows, draws or coefficients.")
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes stdout once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"Cannot use {error.filename or 'the output'}: {error.strerror or error}.")
    return 0


def _fail(message: str) -> int:
    print(f"ogive: error: {message}", file=sys.stderr)
    return 1


def _in_shell_terms(message: str) -> str:
    """The library's remedies name Python keywords, which are options here."""
    options = _KEYWORD.sub(lambda m: f"--{m[1]}{'' if m[2] in ',.' else ' '}", message)
    return options.replace("replace=True", "--force")
