"""Whatever a user passes as sequences, as a source of base codes."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from fastpwm.io.fasta import FastaSource
from fastpwm.sequences.chunks import Source
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.memory import MemorySource, array_codes

#: A str or bytes (always a sequence, never a file name), a list, mapping or iterator of them, a Path,
#: Biopython records, an integer or one-hot array, or a Source such as `Sequences`.
SequencesLike = Any


def as_source(sequences: SequencesLike, *, mask_lowercase: bool = False) -> Source:
    if type(sequences) is not str:
        if isinstance(sequences, Source):
            return sequences
        if isinstance(sequences, os.PathLike):
            return FastaSource(sequences, mask_lowercase=mask_lowercase)
        if isinstance(sequences, np.ndarray) and sequences.dtype.kind in "biuf":
            return Sequences.from_matrix(array_codes(sequences))
    return MemorySource(sequences, mask_lowercase=mask_lowercase)


def read_sequences(sequences: SequencesLike, *, mask_lowercase: bool = False) -> Sequences:
    """Encode sequences once and hold them in memory, at one byte per base.

    Parameters
    ----------
    sequences
        A `Path` to FASTA or FASTQ, or any of the in-memory forms that `scan` takes.
    mask_lowercase : bool
        Treat soft-masked (lower-case) bases as N.
    """
    return Sequences.collect(as_source(sequences, mask_lowercase=mask_lowercase))
