"""What the commands that list, write and draw motifs have in common."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from fastpwm.io.files import write_text
from fastpwm.io.motifs.writing import FORMATS


def to_option(default: str) -> Callable[[Any], Any]:
    return click.option(
        "--to", type=click.Choice(FORMATS, case_sensitive=False), help=f"The format to write.  {default}"
    )


def _background(context: click.Context, parameter: click.Parameter, value: str | None) -> Any:
    from fastpwm.io.backgrounds import read_background
    from fastpwm.models.background import as_background

    if value is None:
        return None
    return read_background(value) if os.path.isfile(value) else as_background(value)


background_option = click.option(
    "--background",
    metavar="uniform|A,C,G,T|FILE",
    callback=_background,
    help="Base frequencies to measure against.  [default: uniform]",
)


def write_rows(output: str | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a small tab-separated table. None is an empty cell."""
    write_text(output, "".join("\t".join(map(_cell, row)) + "\n" for row in (header, *rows)))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{round(value, 4) + 0:.10g}"
    return "" if value is None else " ".join(str(value).split())
