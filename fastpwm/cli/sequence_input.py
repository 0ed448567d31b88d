"""The SEQS argument, and the options that go with it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from fastpwm.io.files import refuse_overwriting
from fastpwm.io.inputs import as_source
from fastpwm.sequences.chunks import Source


def load_sequences(argument: str, options: dict[str, Any]) -> Source:
    """The sequences of a SEQS argument, or with --regions those regions of it.

    Removes "regions" and "mask_lowercase" from `options`. An "output" there may not be one of the inputs.
    Clipped, renamed and missing regions are reported as warnings, which --quiet does not silence.
    """
    regions, mask_lowercase = options.pop("regions", None), options.pop("mask_lowercase", False)
    files = [argument, regions, options.get("prior")]
    if files.count("-") > 1:
        raise click.UsageError("only one file can be read from standard input")
    refuse_overwriting(options.get("output"), [*files, options.get("background")])
    return as_source(Path(argument), regions=regions, mask_lowercase=mask_lowercase)
