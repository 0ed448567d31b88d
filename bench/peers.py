"""The other scanners, each driven in the fastest way that we know.

They get ready-made log-odds matrices of shape (width, 4) and thresholds. As a program, this file times a peer
from FASTA to text: `python bench/peers.py lightmotif|MOODS MATRICES.json FASTA`.
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

Matrix = Sequence[Sequence[float]]


class Lightmotif:
    def __init__(self, matrices: Sequence[Matrix], thresholds: Sequence[float]) -> None:
        import lightmotif

        self.module, self.thresholds, self.matrices = lightmotif, thresholds, []
        for matrix in matrices:
            columns = dict(zip("ACGT", map(list, zip(*matrix, strict=True)), strict=True))
            forward = lightmotif.ScoringMatrix(columns | {"N": [-math.inf] * len(matrix)})
            self.matrices += [forward, forward.reverse_complement()]

    def scan(self, sequence: str) -> Iterator[list[Any]]:
        """The hits of each motif's forward and then reverse strand."""
        striped = self.module.stripe(sequence)
        for label, matrix in enumerate(self.matrices):
            threshold = self.thresholds[label // 2]
            # Blocks of 32 rows are twice as fast as the default.
            yield list(self.module.scan(matrix, striped, threshold=threshold, block_size=32))

    @staticmethod
    def sites(hits: list[Any]) -> Iterator[tuple[int, float]]:
        return ((hit.position, hit.score) for hit in hits)


class Moods:
    """Also takes dinucleotide matrices, of shape (width - 1, 16)."""

    def __init__(self, matrices: Sequence[Matrix], thresholds: Sequence[float]) -> None:
        import MOODS.scan
        import MOODS.tools

        forward = [list(zip(*matrix, strict=True)) for matrix in matrices]
        both = [strand for m in forward for strand in (m, MOODS.tools.reverse_complement(m, 4))]
        self.scanner = MOODS.scan.Scanner(8)
        self.scanner.set_motifs(both, [0.25] * 4, [t for t in thresholds for _ in range(2)])

    def scan(self, sequence: str) -> Iterator[Any]:
        return self.scanner.scan(sequence)

    @staticmethod
    def sites(hits: Any) -> Iterator[tuple[int, float]]:
        return ((hit.pos, hit.score) for hit in hits)


PEERS = {"lightmotif": Lightmotif, "MOODS": Moods}


def fasta_to_text(peer: str, matrices: str, fasta: str) -> None:
    with open(matrices) as file:
        scanner = PEERS[peer](*json.load(file))
    with open(fasta) as file:
        records = file.read().split(">")[1:]
    for record in records:
        name, _, lines = record.partition("\n")
        for label, hits in enumerate(scanner.scan(lines.replace("\n", ""))):
            tail = f"\t{label // 2}\t{'+-'[label % 2]}\n"
            sys.stdout.write(
                "".join([f"{name}\t{at}\t{score:.4f}{tail}" for at, score in scanner.sites(hits)])
            )


if __name__ == "__main__":
    fasta_to_text(*sys.argv[1:])
