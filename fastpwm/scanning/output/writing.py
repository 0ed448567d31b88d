"""Hits written to files, from a table or while a scan runs."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastpwm.io.files import PathLike, open_output
from fastpwm.scanning.hits import Hits
from fastpwm.scanning.output.formats import FORMATS, format_name
from fastpwm.scanning.search import Search


def write_scan(search: Search, path: PathLike | None, format: str | None = None) -> int:
    """Write the hits and return their number. By default the file's extension sets the format."""
    encode, write, by_position = FORMATS[format_name(path, format)]
    counts = []

    def finish(hits: Hits) -> Any:
        counts.append(len(hits))
        return encode(hits)

    if by_position and search.source.regions is not None:
        from fastpwm.scanning.output.position_order import map_by_position

        blocks = map_by_position(search, finish)
    else:
        blocks = search.map(finish)
    with open_output(path) as stream:
        write(stream, search.no_hits(), blocks)
    return sum(counts)


def write_hits(hits: Hits, path: PathLike | None, format: str | None) -> None:
    encode, write, by_position = FORMATS[format_name(path, format)]
    if by_position:
        hits = hits[np.lexsort((hits.start, hits.chrom_index))]
    # Each batch prepares every sequence's name, so there are few batches where there are many names.
    step = max(1 << 16, hits.records)
    with open_output(path) as stream:
        write(stream, hits[:0], (encode(hits[start : start + step]) for start in range(0, len(hits), step)))
