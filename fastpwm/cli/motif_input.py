"""The MOTIFS argument, and the options that go with it."""

from __future__ import annotations

import glob
import os
import re
from itertools import chain
from typing import Any, get_args

import click

from fastpwm.cli.options import together
from fastpwm.errors import InputError
from fastpwm.io.files import refuse_overwriting
from fastpwm.io.motifs.jaspar_database import is_query
from fastpwm.io.motifs.reading import FORMATS, folder_files, read_motifs
from fastpwm.io.motifs.source import BITS_PER_UNIT, ORIENTATIONS
from fastpwm.models.library import Library
from fastpwm.models.motif import Kind

_CONSENSUS = "consensus:"

#: The options that `load_motifs` takes.
motif_options = together(
    click.option(
        "--select",
        multiple=True,
        metavar="ID",
        help="Use only this motif: an ID, a name or a pattern such as 'GATA*'. May be repeated.",
    ),
    click.option(
        "--motif-format",
        type=click.Choice(FORMATS, case_sensitive=False),
        metavar="FORMAT",
        help="The motif file's format.  [default: from its content]",
    ),
    click.option(
        "--kind",
        type=click.Choice(get_args(Kind), case_sensitive=False),
        help="What the matrices hold, where the file leaves that open.",
    ),
    click.option(
        "--orientation",
        type=click.Choice(ORIENTATIONS, case_sensitive=False),
        help="Whether an unlabelled 4 x 4 matrix has a line per position (tall) or per base (wide).",
    ),
    click.option(
        "--log-base",
        type=click.Choice(list(BITS_PER_UNIT), case_sensitive=False),
        help="The base of log-odds, where the file leaves that open.",
    ),
    click.option(
        "--mismatches",
        type=click.IntRange(0),
        help="Mismatches allowed when MOTIFS is a consensus such as TGASTCA.  [default: 0]",
    ),
)


def load_motifs(argument: str, options: dict[str, Any]) -> Library[Any]:
    """The motifs that a MOTIFS argument stands for.

    Removes the keys of `motif_options` from `options`. If `options` has an "output", that may not be one of
    the motif files.
    """
    select, mismatches = options.pop("select", ()), options.pop("mismatches", None)
    hints = {key: options.pop(key, None) for key in ("kind", "orientation", "log_base")}
    hints["format"] = options.pop("motif_format", None)
    if is_consensus(argument):
        from fastpwm.models.build import from_consensus

        words = argument.removeprefix(_CONSENSUS).split(",")
        library = Library(from_consensus(word, mismatches or 0) for word in words)
    elif mismatches is not None:
        raise click.UsageError(f"--mismatches goes with a consensus such as TGASTCA, which {argument} is not")
    else:
        paths = motif_paths(argument)
        for path in paths:
            if re.fullmatch("[ACGTURYSWKMBDHVN]+", path, re.IGNORECASE) and not os.path.lexists(path):
                raise InputError(
                    f"{path}: No such file or directory (for a consensus, write {_CONSENSUS}{path})"
                )
        in_folders = (file for path in paths if os.path.isdir(path) for file, _ in folder_files(path))
        refuse_overwriting(options.get("output"), chain(paths, in_folders))
        library = read_motifs(paths, **hints)
    return library.select(*select) if select else library


def is_consensus(argument: str) -> bool:
    """Whether an argument is IUPAC words rather than the name of a file, present or not.

    Many names are spelled in IUPAC letters ("data", "human", "MYC"). So lower case counts only for plain
    bases, a word has at least four letters, and one that resembles a file beside it is taken as a slip.
    """
    if argument.startswith(_CONSENSUS):
        return True
    word = r"(?:[ACGTURYSWKMBDHVN]{4,}|[ACGTNacgtn]{4,}|[ACGUNacgun]{4,})"
    if os.path.lexists(argument) or not re.fullmatch(rf"{word}(?:,{word})*", argument):
        return False
    for path in glob.glob("*"):
        if path.lower().partition(".")[0] == argument.lower() and not re.fullmatch("[ACGTN]{5,}", argument):
            raise InputError(
                f"{argument} could be a consensus or a slip for the file {path}; "
                f"give the file's full name, or write the consensus as consensus:{argument}"
            )
    return True


def motif_paths(argument: str) -> list[str]:
    """The files of a MOTIFS argument: itself if it exists, or else its comma-separated names and patterns."""
    if os.path.lexists(argument) or is_query(argument) or not argument.strip(","):
        return [argument]
    paths = []
    for part in filter(None, argument.split(",")):
        paths += [part] if os.path.lexists(part) else sorted(glob.glob(part)) or [part]
    return paths
