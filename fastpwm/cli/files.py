"""Checks on the files that a command names, made before any slow work."""

from __future__ import annotations

import os
from collections.abc import Sequence

import click

from fastpwm.io.files import refuse_overwriting


def check_files(inputs: Sequence[str | None], output: str | None, *other_outputs: str | None) -> None:
    """Refuse files that would be read twice or lost. An `output` of None is standard output."""
    if inputs.count("-") > 1:
        raise click.UsageError("only one file can be read from standard input")
    outputs = [output or "-", *filter(None, other_outputs)]
    places = list(map(os.path.realpath, outputs))
    for path, place in zip(outputs, places, strict=True):
        if places.count(place) > 1:
            raise click.UsageError(f"{path} would hold two outputs; choose two names")
        refuse_overwriting(None if path == "-" else path, inputs)
