"""Checks on the files that a command names, made before any slow work."""

from __future__ import annotations

import os
from collections.abc import Sequence

import click

from fastpwm.errors import InputError, import_extra
from fastpwm.io.files import refuse_overwriting


def check_files(
    inputs: Sequence[str | None], output: str | None, *other_outputs: str | None, picture: str | None = None
) -> None:
    """Refuse files that would be read twice, lost or never written. No `output` is standard output."""
    if inputs.count("-") > 1:
        raise click.UsageError("only one file can be read from standard input")
    outputs = [output or "-", *filter(None, (*other_outputs, picture))]
    places = list(map(os.path.realpath, outputs))
    for path, place in zip(outputs, places, strict=True):
        if places.count(place) > 1:
            raise click.UsageError(f"{path} would hold two outputs; choose two names")
        refuse_overwriting(None if path == "-" else path, inputs)
        if not os.path.isdir(folder := os.path.dirname(path) or "."):
            raise InputError(f"cannot write {path}: there is no folder {folder}")
    if picture:
        from fastpwm.plot.figures import figure_format

        figure_format(picture)
        import_extra("matplotlib", "plot")
