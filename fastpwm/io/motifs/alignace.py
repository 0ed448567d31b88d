"""AlignACE's report, which lists each motif's sites with their sequence, position and strand."""

from __future__ import annotations

import re

from fastpwm.io.motifs.source import Source
from fastpwm.models.build import from_sites
from fastpwm.models.motif import Motif


def recognises(source: Source) -> bool:
    return source.head.startswith("AlignACE ") and "\nParameter values" in source.head


def parse(source: Source) -> list[Motif]:
    blocks: list[tuple[int, str, list[str]]] = []
    for line, text in enumerate(source.lines, 1):
        if title := re.fullmatch(r"Motif (\d+)\s*", text):
            blocks.append((line, title[1], []))
        elif blocks and (site := re.fullmatch(r"(\S+)(?:\s+\d+){3}\s*", text)):
            blocks[-1][2].append(site[1])
    motifs = []
    for line, number, sites in blocks or [(1, "1", [])]:
        with source.at(line, number):
            motifs.append(from_sites(sites, id=f"Motif_{number}"))
    return motifs
