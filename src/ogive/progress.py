"""Notices and progress bars. They go to stderr, so that stdout holds results alone."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Advance = Callable[[str, int, int], None]


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(shown: bool | None) -> Iterator[Advance]:
    """Gives `advance(stage, done, total)`. By default it shows in a terminal or a notebook."""
    if shown is None:
        shown = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if not shown:
        yield lambda stage, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    # A plain stream even in a notebook, where Rich's own display would need ipywidgets.
    console = Console(stderr=True, force_jupyter=False)
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=console.is_terminal) as bar:
        task = bar.add_task("Preparing", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )
