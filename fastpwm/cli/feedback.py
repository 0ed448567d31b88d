"""Progress bars and summaries, on standard error."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click


def say(message: str, quiet: bool) -> None:
    if not quiet:
        click.echo(message, err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@contextmanager
def progress_bar(description: str, quiet: bool) -> Iterator[Callable[[float | None], None]]:
    """Yield a function that takes the share of the work done, or None if that is unknown.

    The bar, with its estimate of the time left, appears only on a terminal.
    """
    if quiet or not sys.stderr.isatty():
        yield lambda share: None
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with tqdm(desc=description, total=1.0, bar_format=layout, delay=0.5, leave=False, miniters=0) as bar:

        def update(share: float | None) -> None:
            bar.bar_format = "{desc}: {elapsed}" if share is None else layout
            bar.update(min(share or 0, 1) - bar.n)

        yield update
