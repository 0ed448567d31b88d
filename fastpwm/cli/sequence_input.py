"""The SEQS argument, and the options that go with it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from fastpwm.cli.files import check_files
from fastpwm.io.inputs import as_source
from fastpwm.sequences.chunks import Source


def load_sequences(argument: str, options: dict[str, Any]) -> Source:
    """The sequences of a SEQS argument, or with --regions those regions of it.

    Removes "regions" and "mask_lowercase" from `options`. An "output" there may not be one of the inputs.
    Clipped, renamed and missing regions are reported as warnings, which --quiet does not silence.
    """
    regions, mask_lowercase = options.pop("regions", None), options.pop("mask_lowercase", False)
    check_files([argument, regions, *map(options.get, ("prior", "background"))], options.get("output"))
    return as_source(Path(argument), regions=regions, mask_lowercase=mask_lowercase)
