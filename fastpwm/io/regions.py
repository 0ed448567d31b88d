"""Regions of a genome as a source of sequences."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastpwm.errors import FastpwmWarning, InputError
from fastpwm.io.bed import Regions, RegionsLike, read_regions
from fastpwm.io.genome import as_genome, match_names
from fastpwm.sequences.chunks import Piece, Source


class RegionSource(Source):
    """Record i is the forward strand of region i, under the region's name.

    A region is clipped to its chromosome, and one that is not on the genome becomes an empty record. Each
    kind of change gives one `FastpwmWarning`.

    Attributes
    ----------
    genome : Genome
    regions : Regions
        As clipped, and with the genome's spelling of the chromosomes. Its `chroms` are in the order for
        sorted output: the regions' own if they are grouped by chromosome, or else the genome's.
    chroms : array
        Each region's chromosome number in the genome, or -1.
    """

    regions: Regions

    def __init__(
        self, genome: Any, regions: RegionsLike, *, mask_lowercase: bool = False, warn: bool = True
    ) -> None:
        given = read_regions(regions)
        self.genome = as_genome(genome, mask_lowercase=mask_lowercase)
        numbers = self.genome.find(given.chroms)
        self.chroms = numbers[given.chrom_index]
        if len(given) and self.chroms.max() < 0:
            raise InputError(
                f"none of the regions' chromosomes ({some(given.chroms)}) is in {self.genome.name}, "
                f"which has {some(self.genome.names)}"
            )
        pairs = zip(numbers.tolist(), given.chroms, strict=True)
        spelled = [name if number < 0 else self.genome.names[number] for number, name in pairs]
        end = np.minimum(given.end, np.append(self.genome.lengths, 0)[self.chroms])
        grouped = (np.diff(given.chrom_index) >= 0).all()
        order = range(len(spelled)) if grouped else np.argsort(numbers, kind="stable")
        distinct = list(dict.fromkeys(spelled[index] for index in order))
        index = match_names(spelled, distinct)[given.chrom_index]
        self.regions = replace(given, chroms=distinct, chrom_index=index, end=np.maximum(end, given.start))
        for note in self._notes(given, spelled) if warn else ():
            warnings.warn(note, FastpwmWarning, stacklevel=2)

    def _notes(self, given: Regions, spelled: list[str]) -> Iterator[str]:
        genome, placed = self.genome.name, self.regions
        if renamed := [f"{a} as {b}" for a, b in zip(given.chroms, spelled, strict=True) if a != b]:
            yield f"the regions' chromosomes are named differently in {genome}: reading {some(renamed)}"
        if (missing := self.chroms < 0).any():
            names = [given.chroms[index] for index in np.unique(given.chrom_index[missing])]
            yield f"skipped {missing.sum():,} of {len(given):,} regions: {genome} has no {some(names)}"
        beyond, empty = (placed.end < given.end) & ~missing, placed.end == placed.start
        for chosen, action, reason in (
            (beyond & ~empty, "clipped", "run past the end of their chromosome"),
            (beyond & empty, "skipped", "lie past the end of their chromosome; is the assembly right?"),
        ):
            if chosen.any():
                examples = some(list(given.names.take(np.flatnonzero(chosen)[:4])))
                yield f"{action} {chosen.sum():,} of {len(given):,} regions ({examples}) that {reason}"

    def part(self, regions: Regions) -> RegionSource:
        """A source of regions that come from `self.regions`, and so need no further report."""
        return RegionSource(self.genome, regions, warn=False)

    def pieces(self) -> Iterator[Piece]:
        return self.genome.stream(self.chroms, self.regions.start, self.regions.end, self.regions.names)

    def for_background(self) -> Source:
        return self.genome


def some(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:3]) + ", ..." * (len(names) > 3)
