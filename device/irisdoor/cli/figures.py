"""Progress bars and tables for the commands that measure things."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
import msgspec
import rich.box
import rich.table
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from irisdoor.evaluation.progress import Step, Track
from irisdoor.evaluation.tables import Table


@contextmanager
def tracking() -> Iterator[Track]:
    """Progress bars on standard error, if that is a terminal."""
    console = Console(stderr=True)
    progress = Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
    with progress:

        def track(steps: Sequence[Step], description: str) -> Iterable[Step]:
            task = progress.add_task(description, total=len(steps))
            for step in steps:
                yield step
                progress.advance(task)
            progress.remove_task(task)
            progress.refresh()  # the bar is gone before anything is printed

        yield track


def print_table(table: Table) -> None:
    """The body is a Markdown table, ready to paste."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    body = rich.table.Table(box=rich.box.MARKDOWN)
    for index, name in enumerate(table.header):
        body.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in table.rows:
        body.add_row(*row)
    console.print(Text(table.title, "bold"), body)
    if table.note:
        console.print(Text(table.note, "dim"), end="\n\n")


def print_json(figures: object) -> None:
    """NaN becomes null."""
    plain = json.loads(json.dumps(msgspec.to_builtins(figures)), parse_constant=lambda _: None)
    click.echo(json.dumps(plain, indent=2))
