"""The one-letter codes for sets of bases."""

from __future__ import annotations

from fastpwm.models.terms import BASES, Floats

#: The bases that each code stands for.
CODES = {
    **{base: base for base in BASES},
    **{"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"},
    **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT", "U": "T"},
}
_BY_BASES = {bases: code for code, bases in CODES.items() if code != "U"}


def degenerate_word(frequencies: Floats) -> str:
    """A code for each position, by Cavener's rules with the usual extension to three bases."""
    word = []
    for row in frequencies.tolist():
        (first, second, third, fourth), bases = zip(
            *sorted(zip(row, BASES, strict=True), key=lambda pair: -pair[0]), strict=True
        )
        # The margin keeps rounding from deciding between frequencies that tie as counts.
        if first > second + third + fourth + 1e-9 and first > 2 * second + 1e-9:
            kept = 1
        elif first + second > 0.75 + 1e-9:
            kept = 2
        else:
            kept = 3 if fourth == 0 else 4
        word.append(_BY_BASES["".join(sorted(bases[:kept]))])
    return "".join(word)
