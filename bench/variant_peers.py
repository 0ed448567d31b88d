"""Variant effects with the other scanners: `python -m bench.variant_peers METHOD MATRICES.json FASTA VCF`.

A peer finds the pairs of variant and motif in which either allele has a hit. NumPy then scores both alleles
of those pairs, since a peer does not report the one that fails. The FASTA file has one record.
"""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers import Lightmotif, Moods
from bench.reference.scanning import encode, strands

BATCH, FLANK = 20_000, 40


class Batch:
    """Each variant's two alleles between flanks, end to end. Indels lose the base that anchors them."""

    def __init__(self, genome: str, lines: list[str]) -> None:
        self.rows = [line.split("\t", 5)[:5] for line in lines]
        pieces, sizes = [], []
        for _, pos, _, ref, alt in self.rows:
            anchor = len(ref) != len(alt)
            start, end = int(pos) - 1 + anchor, int(pos) - 1 + len(ref)
            left, right = genome[max(start - FLANK, 0) : start].rjust(FLANK, "N"), genome[end : end + FLANK]
            pieces += left, ref[anchor:], right, left, alt[anchor:], right
            sizes += len(ref) - anchor, len(alt) - anchor
        self.sizes, self.codes = np.array(sizes), encode("".join(pieces))
        self.starts = np.cumsum(self.sizes + 2 * FLANK) - self.sizes - FLANK

    def ranges(self, alleles: Any, before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
        """The places from `before` an allele to `after` it, for some alleles, and where each one's begin."""
        sizes = self.sizes[alleles] + before + after
        firsts = np.cumsum(sizes) - sizes
        return np.repeat(self.starts[alleles] - before - firsts, sizes) + np.arange(sizes.sum()), firsts

    def best_scores(self, matrix: np.ndarray, variants: np.ndarray) -> np.ndarray:
        """Both strands are added at once, as the parts of a complex number."""
        starts, firsts = self.ranges((2 * variants[:, None] + [0, 1]).ravel(), len(matrix) - 1, 0)
        (plus, _), (minus, _) = strands(matrix)
        both = np.stack([plus, minus], axis=2).astype(np.float32).view(np.complex64)[..., 0]
        total = sum(values.take(self.codes[column:].take(starts)) for column, values in enumerate(both))
        return np.maximum.reduceat(np.maximum(total.real, total.imag), firsts).reshape(-1, 2)


class ByWidth:
    """One scan per width, of just the bases that its windows can reach."""

    def __init__(self, peer: Any, position: str, matrices: list[Any], thresholds: list[float]) -> None:
        self.members, self.position = defaultdict(list), attrgetter(position)
        for motif, matrix in enumerate(matrices):
            self.members[len(matrix)].append(motif)
        self.scanners = {
            width: peer([matrices[m] for m in members], [thresholds[m] for m in members])
            for width, members in self.members.items()
        }

    def passing(self, batch: Batch) -> Iterator[tuple[int, np.ndarray]]:
        for width, members in self.members.items():
            places, firsts = batch.ranges(slice(None), width - 1, width - 1)
            sequence = np.frombuffer(b"ACGTN", np.uint8)[batch.codes[places]].tobytes().decode()
            found = iter(self.scanners[width].scan(sequence + "A" * 8))
            for motif, plus, minus in zip(members, found, found, strict=True):
                starts = np.fromiter(map(self.position, (*plus, *minus)), np.int64)
                allele = firsts.searchsorted(starts, "right") - 1
                inside = starts - firsts[allele] < batch.sizes[allele] + width - 1
                yield motif, np.unique(allele[inside] >> 1)


class VariantMatches:
    """MOODS's own search for hits that need a variant. Run the other way, it finds those of the reference."""

    def __init__(self, matrices: list[Any], thresholds: list[float]) -> None:
        self.scanner = Moods(matrices, thresholds).scanner

    def passing(self, batch: Batch) -> Iterator[tuple[int, np.ndarray]]:
        from MOODS.scan import variant

        sequence = np.frombuffer(b"ACGTN", np.uint8)[batch.codes].tobytes().decode()
        spans = list(zip(batch.starts.tolist(), (batch.starts + batch.sizes).tolist(), strict=True))
        edits = [variant(*span, sequence[slice(*spans[allele ^ 1])]) for allele, span in enumerate(spans)]
        found = iter(self.scanner.variant_matches(sequence, edits))
        for motif, (plus, minus) in enumerate(zip(found, found, strict=True)):
            yield motif, np.unique(np.array([hit.variants[0] >> 1 for hit in (*plus, *minus)], np.int64))


METHODS = {
    "lightmotif": partial(ByWidth, Lightmotif, "position"),
    "MOODS": partial(ByWidth, Moods, "pos"),
    "MOODS variant_matches": VariantMatches,
}


def lines(method: str, prepared: str | Path, fasta: str | Path, vcf: str | Path) -> Iterator[list[str]]:
    matrices, thresholds = json.loads(Path(prepared).read_text())
    genome = Path(fasta).read_text().partition("\n")[2].replace("\n", "")
    finder, arrays = METHODS[method](matrices, thresholds), list(map(np.array, matrices))
    with open(vcf) as file:
        records = (line for line in file if line[0] != "#")
        while some := list(islice(records, BATCH)):
            batch = Batch(genome, some)
            heads = ["\t".join(row) for row in batch.rows]
            for motif, variants in finder.passing(batch):
                if len(variants):
                    rows = zip(
                        variants.tolist(), batch.best_scores(arrays[motif], variants).tolist(), strict=True
                    )
                    yield [f"{heads[v]}\t{motif}\t{ref:.4f}\t{alt:.4f}\n" for v, (ref, alt) in rows]


if __name__ == "__main__":
    for block in lines(*sys.argv[1:]):
        sys.stdout.write("".join(block))
