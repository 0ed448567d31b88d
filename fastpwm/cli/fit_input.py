"""The MODEL argument of `predict` and `evaluate`, and options for reading the tables of assays."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

import click

from fastpwm.cli.motif_input import load_motifs
from fastpwm.cli.options import together
from fastpwm.errors import FormatError
from fastpwm.fitting.result import Fit, as_fit, load_fit
from fastpwm.io.model_file import read_document

sequence_column = click.option(
    "--sequence-column", metavar="COLUMN", help="The column of sequences, by name or number from 1."
)
where = click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUES",
    help="Use only the rows with one of these comma-separated values; != leaves them out. Repeatable.",
)

#: The options of `read_arrays` that only some tables need.
array_options = together(
    click.option("--factor", help="Use only this TF_Id of a DREAM5 table."),
    click.option("--design", help="Use only this ArrayType of a DREAM5 table, such as HK."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark, if in doubt."),
)


def load_model_argument(argument: str, options: dict[str, Any]) -> Fit:
    """A saved fit, or else the one motif that a MOTIFS argument stands for. Takes `motif_options`' keys."""
    library = load_motifs(argument, options)
    sections = {}
    if os.path.isfile(argument):
        with suppress(FormatError):  # a motif file from another tool
            sections = read_document(argument).sections
    return load_fit(argument) if "fit" in sections else as_fit(library)
