"""Whatever a user passes as sequences, as a source of base codes."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.io.fasta import FastaSource
from fastpwm.io.files import PathLike
from fastpwm.sequences.chunks import Source
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.memory import MemorySource, array_codes

#: A str or bytes (always a sequence, never a file name), a list, mapping or iterator of them, a Path,
#: Biopython records, an integer or one-hot array, or a Source such as `Sequences`.
SequencesLike = Any

TWOBIT_SIGNATURES = (b"\x43\x27\x41\x1a", b"\x1a\x41\x27\x43")


def leading_bytes(path: PathLike) -> bytes:
    """Enough of a file to tell its format; nothing for a pipe, which can be read only once."""
    if os.fspath(path) == "-" or not os.path.isfile(path):
        return b""
    with open(path, "rb", buffering=0) as file:
        return file.read(32)


def as_source(sequences: SequencesLike, *, regions: Any = None, mask_lowercase: bool = False) -> Source:
    """The sequences, or with `regions` those regions of them."""
    if regions is not None:
        from fastpwm.io.regions import RegionSource

        if isinstance(sequences, str):
            raise InputError("regions need a genome: pass a Path, or a mapping from name to sequence")
        return RegionSource(sequences, regions, mask_lowercase=mask_lowercase)
    if type(sequences) is not str:
        if isinstance(sequences, Source):
            return sequences
        if isinstance(sequences, os.PathLike):
            if leading_bytes(sequences).startswith(TWOBIT_SIGNATURES):
                from fastpwm.io.genome import Genome

                return Genome(sequences, mask_lowercase=mask_lowercase)
            return FastaSource(sequences, mask_lowercase=mask_lowercase)
        if isinstance(sequences, np.ndarray) and sequences.dtype.kind in "biuf":
            return Sequences.from_matrix(array_codes(sequences))
    return MemorySource(sequences, mask_lowercase=mask_lowercase)


def read_sequences(
    sequences: SequencesLike, *, regions: Any = None, mask_lowercase: bool = False
) -> Sequences:
    """Encode sequences once and hold them in memory, at one byte per base.

    Parameters
    ----------
    sequences
        A `Path` to FASTA, FASTQ or 2bit, or any of the in-memory forms that `scan` takes.
    regions : optional
        Take only these regions, in any form that `read_regions` takes, as one sequence each.
    mask_lowercase : bool
        Treat soft-masked (lower-case) bases as N.
    """
    return Sequences.collect(as_source(sequences, regions=regions, mask_lowercase=mask_lowercase))
