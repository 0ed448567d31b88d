"""Selecting and trimming reads by the constant bases around their variable region."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.sequences.encoded import Sequences

_PATTERN = re.compile(r"([ACGT]*)(?:([1-9]\d{0,2})N|(N*))([ACGT]*)")


@dataclass(frozen=True)
class Barcode:
    """`length` variable bases between two constant sequences. With a length of 0, only a word to look for."""

    left: str
    length: int
    right: str

    @classmethod
    def parse(cls, text: str) -> Barcode:
        """From the notation of HT-SELEX sample names, such as TGG16NCCAGCTG."""
        if not text or not (match := _PATTERN.fullmatch(str(text).upper().replace("U", "T"))):
            raise InputError(
                f"found the barcode {text!r}; expected bases around one variable region, as in TGG16NCCAGCTG"
            )
        return cls(match[1], int(match[2]) if match[2] else len(match[3]), match[4])

    def __str__(self) -> str:
        return f"{self.left}{self.length}N{self.right}" if self.length else self.left

    def select(self, reads: Sequences) -> tuple[Sequences, NDArray[np.bool_]]:
        """The variable region at each read's first exact match, and which reads have a match."""
        pattern = self.left + "N" * self.length + self.right
        found = np.ones(max(len(reads.codes) - len(pattern), 0), bool)
        for offset, letter in enumerate(pattern):
            if letter != "N":
                found &= reads.codes[offset : offset + len(found)] == "ACGT".index(letter)
        starts = np.append(np.flatnonzero(found), len(reads.codes))
        starts = starts[starts.searchsorted(reads.bounds[:-1])]
        matched = starts + len(pattern) < reads.bounds[1:]
        if not self.length:
            return reads.take(matched), matched
        variable = starts[matched, None] + len(self.left) + np.arange(self.length)
        return Sequences.from_matrix(reads.codes[variable]), matched
