"""Motif files of other tools. `source.py` says what a reader is, and `reading.py` lists them."""

from fastpwm.io.motifs.reading import read_motifs

__all__ = ["read_motifs"]
