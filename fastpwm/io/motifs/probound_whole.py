"""The reader that gives a ProBound fit as one model. It is used only when asked for by name."""

from __future__ import annotations

from fastpwm.io.motifs.probound import parse_whole as parse
from fastpwm.io.motifs.source import Source

__all__ = ["parse", "recognises"]


def recognises(source: Source) -> bool:
    return False
