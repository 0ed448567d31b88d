"""Variants as pairs of encoded alleles between flanks: placed on a genome, or from pairs of sequences."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import columns, vector
from fastpwm.errors import FastpwmWarning, InputError
from fastpwm.io.genome import Genome
from fastpwm.io.regions import some
from fastpwm.io.variants import BATCH_SIZE, Variants, allele_codes, any_in_each, label_text, labels_at
from fastpwm.sequences.chunks import UNKNOWN, Codes, Source
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import Labels, offsets

#: The share of REF alleles that may disagree with the genome, and how many must before that is judged.
MAX_WRONG_REF, FEW = 0.1, 5
#: The bases, beyond the flank, in which an indel's repeat is looked for; each only if the last fell short.
MARGINS = (8, 128, 4096, 100_000)

LETTERS = np.frombuffer(b"ACGTN", np.uint8)
_SKIPS = {
    "symbolic": "that are symbolic, breakends or missing",
    "chromosome": "on chromosomes that are not in the genome",
    "wrong": "whose REF disagrees with the genome",
    "unknown": "where the genome has unknown or masked bases",
    "same": "that equal the reference",
    "repeat": f"in repeats or gaps of over {MARGINS[-1]:,} bases",
}


@dataclass(frozen=True, eq=False)
class Alleles:
    """Allele k (0 is the reference) of variant i has `sizes[i, k]` codes from `starts[i, k]`, with flanks.

    Both begin at position `origins[i]` of their chromosome, counted from 0.
    """

    variants: Variants
    codes: Codes
    starts: Integers
    sizes: Integers
    origins: Integers

    def take(self, rows: Integers) -> Alleles:
        variants = self.variants.take(rows)
        return Alleles(variants, self.codes, self.starts[rows], self.sizes[rows], self.origins[rows])


class AlleleSource(Protocol):
    #: What an automatic background is estimated from.
    reference: Source

    def alleles(self, flank: int) -> Iterator[Alleles]: ...


def _unchanged_ends(
    codes: Codes, starts: Integers, sizes: Integers
) -> tuple[Integers, Integers, NDArray[np.bool_]]:
    """How many bases at each end of a pair no spelling of its difference touches; and if it is identical.

    Where the shared start and the shared end overlap, an indel can lie anywhere in that repeat.
    """
    prefix, suffix = vector.alleles.shared_ends(codes, starts, sizes)
    shorter = np.minimum(*sizes.T)
    same = prefix == np.maximum(*sizes.T)
    return np.minimum(prefix, shorter - suffix), np.minimum(suffix, shorter - prefix), same


class GenomeVariants:
    """Variants checked against a genome. Those that cannot be scored give a warning per reason."""

    def __init__(
        self, genome: Genome, batches: Iterable[Variants], max_wrong_ref: float = MAX_WRONG_REF
    ) -> None:
        if not 0 <= max_wrong_ref <= 1:
            raise InputError(f"found max_wrong_ref={max_wrong_ref}; expected a share from 0 to 1")
        self.reference: Source = genome
        self._genome, self._batches, self._max_wrong_ref = genome, batches, max_wrong_ref
        self._read = self._compared = 0
        self._skipped: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._spellings: dict[str, int] = {}

    def alleles(self, flank: int) -> Iterator[Alleles]:
        for variants in self._batches:
            self._read += len(variants)
            numbers = self._genome.find(names := list(variants.chroms))
            self._spellings.update(zip(names, numbers.tolist(), strict=True))
            yield self._placed(variants, numbers[variants.chrom_index], flank)
        self._report()

    def _placed(self, variants: Variants, chroms: Integers, flank: int) -> Alleles:
        usable = np.ones(len(variants), bool)

        def skip(reason: str, chosen: NDArray[np.bool_]) -> None:
            if (chosen := chosen & usable).any():
                self._skipped[reason] += int(chosen.sum())
                self._examples.setdefault(
                    reason, self._example(reason, variants, chroms, int(chosen.argmax()))
                )
                usable[chosen] = False

        skip("symbolic", variants.symbolic())
        skip("chromosome", chroms < 0)
        margin = flank + MARGINS[0]
        codes, starts, sizes = self._haplotypes(variants, chroms, margin)
        wrong, unknown = self._disagreements(variants, chroms, codes, starts[:, 0] + margin)
        skip("unknown", unknown & ~wrong)
        self._compared += int(usable.sum())
        skip("wrong", wrong)
        if self._skipped["wrong"] >= FEW:
            self._refuse_wrong_assembly(self._max_wrong_ref)
        left, right, same = _unchanged_ends(codes, starts, sizes)
        skip("same", same)
        origins = variants.pos - 1 - margin
        for margin in (flank + extra for extra in MARGINS[1:]):
            if len(rows := np.flatnonzero(usable & (np.minimum(left, right) < flank))):
                wider, places, sizes[rows] = self._haplotypes(variants.take(rows), chroms[rows], margin)
                left[rows], right[rows], _ = _unchanged_ends(wider, places, sizes[rows])
                starts[rows], origins[rows] = places + len(codes), variants.pos[rows] - 1 - margin
                codes = np.concatenate([codes, wider])
        skip("repeat", np.minimum(left, right) < flank)
        found = Alleles(
            variants, codes, starts + left[:, None], sizes - (left + right)[:, None], origins + left
        )
        return found if usable.all() else found.take(np.flatnonzero(usable))

    def _haplotypes(
        self, variants: Variants, chroms: Integers, margin: int
    ) -> tuple[Codes, Integers, Integers]:
        """Each variant's two alleles between `margin` bases of the genome: codes, starts and sizes."""
        ref_sizes, alt_sizes = np.diff(variants.ref.bounds), np.diff(variants.alt.bounds)
        around = self._genome.fetch(chroms, variants.pos - 1 - margin, variants.pos - 1 + ref_sizes + margin)
        firsts, margins = around.bounds[:-1], np.full(len(variants), margin)
        pool = np.concatenate([around.codes, np.minimum(allele_codes(variants.alt), UNKNOWN)])
        pieces = np.column_stack(
            [firsts, len(around.codes) + variants.alt.bounds[:-1], firsts + margin + ref_sizes]
        )
        bounds = offsets(np.column_stack([margins, alt_sizes, margins]).ravel())
        codes = np.concatenate([around.codes, columns.gather_ranges(pool, pieces.ravel(), bounds)])
        starts = np.column_stack([firsts, len(around.codes) + bounds[:-1:3]])
        return codes, starts, np.column_stack([ref_sizes, alt_sizes]) + 2 * margin

    def _disagreements(
        self, variants: Variants, chroms: Integers, codes: Codes, starts: Integers
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which REF alleles contradict the genome or lie outside it, and which have a base where it has N."""
        bounds = variants.ref.bounds
        found = columns.gather_ranges(codes, starts, bounds)
        differs = found != allele_codes(variants.ref)
        outside = (variants.pos < 1) | (variants.pos - 1 + np.diff(bounds) > self._genome.lengths[chroms])
        return any_in_each(differs & (found != UNKNOWN), bounds) | outside, any_in_each(differs, bounds)

    def _example(self, reason: str, variants: Variants, chroms: Integers, row: int) -> str:
        if reason != "wrong":
            return variants.place(row)
        start, ref = variants.pos[row] - 1, label_text(variants.ref, row)
        found = self._genome.fetch(chroms[row], start, start + len(ref))[0]
        inside = 0 <= start < self._genome.lengths[chroms[row]]
        problem = (
            f"REF is {ref} and the genome has {found}" if inside else "the chromosome has no such position"
        )
        return f"{variants.place(row)}, where {problem}"

    def _refuse_wrong_assembly(self, share: float) -> None:
        if self._skipped["wrong"] > share * self._compared:
            raise InputError(
                f"REF disagrees with {self._genome.name} in {self._skipped['wrong']:,} of {self._compared:,} "
                f"alleles checked (first at {self._examples['wrong']}); the variants may be for another "
                "assembly, count from 0, or have REF and ALT swapped"
            )

    def _report(self) -> None:
        genome, spellings = self._genome, self._spellings
        if spellings and max(spellings.values()) < 0:
            raise InputError(
                f"none of the variants' chromosomes ({some(list(spellings))}) is in {genome.name}, "
                f"which has {some(genome.names)}"
            )
        if self._skipped["wrong"] == self._compared:
            self._refuse_wrong_assembly(self._max_wrong_ref)
        known = ((name, genome.names[number]) for name, number in spellings.items() if number >= 0)
        if renamed := [f"{given} as {own}" for given, own in known if given != own]:
            _warn(
                f"the variants' chromosomes are named differently in {genome.name}: reading {some(renamed)}"
            )
        for reason, count in self._skipped.items():
            first = self._examples[reason]
            _warn(f"skipped {count:,} of {self._read:,} alleles {_SKIPS[reason]} (first at {first})")


class SequencePairs:
    """Two sets of sequences that pair up in order. What lies between a pair's shared ends is the variant."""

    def __init__(self, ref: Sequences, alt: Sequences) -> None:
        if len(ref) != len(alt):
            raise InputError(
                f"found {len(ref):,} reference and {len(alt):,} alternative sequences; expected pairs"
            )
        if ref.labels is not None and alt.labels is not None:
            names, others = list(ref.labels), list(alt.labels)
            if names != others and sorted(names) == sorted(others):
                raise InputError(
                    "the two sets of sequences have the same names in different orders; sort both"
                )
        self.reference: Source = ref
        self._ref, self._alt = ref, alt

    def alleles(self, flank: int) -> Iterator[Alleles]:
        same: list[str] = []
        names, padding = self._ref.names, "N" * flank
        for first in range(0, len(names), BATCH_SIZE):
            rows = np.arange(first, min(first + BATCH_SIZE, len(names)))
            both = Sequences.concatenate([self._ref.take(rows), self._alt.take(rows)]).with_flanks(
                padding, padding
            )
            starts = np.ascontiguousarray(both.bounds[:-1].reshape(2, -1).T) + flank
            sizes = np.ascontiguousarray(both.lengths.reshape(2, -1).T) - 2 * flank
            left, right, equal = _unchanged_ends(both.codes, starts, sizes)
            starts, sizes = starts + left[:, None], sizes - (left + right)[:, None]
            letters = np.append(LETTERS[both.codes], np.uint8(ord("-")))
            shown = np.where(sizes > 0, starts, len(both.codes)), np.maximum(sizes, 1)
            ref, alt = (labels_at(letters, shown[0][:, k], shown[1][:, k]) for k in (0, 1))
            ids = Labels(b"." * len(rows), np.arange(len(rows) + 1))
            variants = Variants(
                names.take(rows), rows - first, left + 1, ids, ref, alt, (rows[-1] + 1) / len(names)
            )
            same += names.take(rows[equal])
            yield Alleles(variants, both.codes, starts, sizes, left).take(np.flatnonzero(~equal))
        if same:
            _warn(
                f"skipped {len(same):,} of {len(names):,} pairs ({some(same)}) whose sequences are the same"
            )


def _warn(message: str) -> None:
    warnings.warn(message, FastpwmWarning, stacklevel=3)
