"""Scans written to files as they run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.io import text
from fastpwm.io.files import PathLike, open_output, uncompressed_name
from fastpwm.scanning.hits import COLUMNS, STRANDS, Hits
from fastpwm.scanning.scanner import Rows, Scanner
from fastpwm.sequences.chunks import Chunk, Piece, Source


def _tsv(hits: Hits) -> NDArray[np.uint8]:
    return text.tab_separated(
        *_place(hits),
        text.scores(hits.score),
        text.labelled(STRANDS, hits.reverse),
        text.pvalues(hits.pvalue),
        text.labelled(hits.motifs.names, hits.motif_index),
    )


def _bed(hits: Hits) -> NDArray[np.uint8]:
    """BED6, whose score must be a whole number up to 1000 and is -10 log10 p; then score, p-value and name."""
    return text.tab_separated(
        *_place(hits),
        text.integers(np.minimum(np.rint(-10 * np.log10(hits.pvalue)), 1000)),
        text.labelled(STRANDS, hits.reverse),
        text.scores(hits.score),
        text.pvalues(hits.pvalue),
        text.labelled(hits.motifs.names, hits.motif_index),
    )


def _place(hits: Hits) -> list[text.Column]:
    return [
        text.labelled(hits.sequence_names, hits.segment),
        text.integers(hits.start),
        text.integers(hits.end),
        text.labelled(hits.motifs.ids, hits.motif_index),
    ]


class Format(NamedTuple):
    header: bytes
    lines: Callable[[Hits], NDArray[np.uint8]]


FORMATS = {"tsv": Format(text.header(*COLUMNS), _tsv), "bed": Format(b"", _bed)}


@dataclass
class Tally(Source):
    """A source that counts the records and bases which pass through it, and reports its progress."""

    source: Source
    progress: Callable[[float | None], None] = lambda share: None
    records: int = 0
    length: int = 0
    bases: NDArray[np.int64] = field(default_factory=lambda: np.zeros(4, np.int64))

    def pieces(self) -> Iterator[Piece]:
        return self.source.pieces()

    def chunks(self, size: int, overlap: int, max_records: int = 1 << 16) -> Iterator[Chunk]:
        for chunk in self.source.chunks(size, overlap, max_records):
            self.records += chunk.finished
            self.length += chunk.stop - chunk.finished
            self.bases += vector.letters.count_words(chunk.codes, chunk.stop, 1)
            self.progress(chunk.progress)
            yield chunk

    @property
    def gc(self) -> float:
        return float(self.bases[1:3].sum() / max(self.bases.sum(), 1))


def write_scan(
    scanner: Scanner, source: Source, path: PathLike | None, *, format: str | None = None, best: bool = False
) -> int:
    """Write the hits and return their number. By default the file's extension sets the format."""
    suffix = uncompressed_name(path or "-").suffix[1:].lower()
    format = format or (suffix if suffix in FORMATS else "tsv")
    if format not in FORMATS:
        raise InputError(f"found the format {format!r}; expected {' or '.join(FORMATS)}")
    header, lines = FORMATS[format]

    def finish(chunk: Chunk, rows: Rows) -> tuple[int, NDArray[np.uint8]]:
        return len(rows), lines(scanner.hits_of(chunk, rows))

    if best:
        batches = ((len(hits), lines(hits)) for hits in scanner.stream(source, best=True))
    else:
        batches = scanner.map_rows(source, finish)  # type: ignore[assignment]
    total = 0
    with open_output(path) as stream:
        # The header waits for the first batch, so that input which is wrong from the start prints nothing.
        for count, block in batches:
            stream.write(header)
            stream.write(block.data)
            total, header = total + count, b""
        stream.write(header)
    return total
