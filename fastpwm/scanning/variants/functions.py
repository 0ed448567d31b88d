"""The effects of variants in a genome, of pairs of sequences, and of every substitution."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastpwm.io.bed import RegionsLike
from fastpwm.io.genome import Genome, as_genome
from fastpwm.io.inputs import SequencesLike, as_source, read_sequences
from fastpwm.io.regions import RegionSource
from fastpwm.io.variants import BATCH_SIZE, Variants, VariantsLike, read_variants
from fastpwm.models.library import Models
from fastpwm.scanning.variants.alleles import LETTERS, MAX_WRONG_REF, GenomeVariants, SequencePairs
from fastpwm.scanning.variants.effects import VariantEffects
from fastpwm.scanning.variants.scorer import VariantScorer
from fastpwm.sequences.chunks import UNKNOWN
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import Labels, offsets


def variant_scorer(
    motifs: Models,
    genome: Any,
    variants: VariantsLike,
    *,
    max_wrong_ref: float = MAX_WRONG_REF,
    mask_lowercase: bool = False,
    **options: Any,
) -> VariantScorer:
    genome = as_genome(genome, mask_lowercase=mask_lowercase)
    return VariantScorer(motifs, GenomeVariants(genome, read_variants(variants), max_wrong_ref), **options)


def variant_effects(motifs: Models, genome: Any, variants: VariantsLike, **options: Any) -> VariantEffects:
    """How each variant changes each motif's best site, and its sum over sites.

    The windows that count are those, on either strand, that touch the allele. An indel in a repeat touches
    the whole repeat, so all its spellings score alike. Alleles that cannot be scored give one
    `FastpwmWarning` for each reason.

    Parameters
    ----------
    motifs
        A motif, a fitted model, or any number of them. Each mode and spacing has rows of its own.
    genome
        The path of a FASTA or 2bit file, a mapping from name to sequence, or a `Genome`.
    variants
        The path of a VCF, BCF or table; a data frame or mapping with the columns chrom, pos, ref, alt and
        optionally id; or tuples of those. Positions count from 1, as in VCF.
    pvalue, score, relative, own_thresholds
        The threshold, as for `Scanner`; by default a p-value of 1e-4.
    all : bool
        Report every pair of allele and motif, and not only those in which either allele passes.
    short_motifs : "best" or "skip"
        For a motif that cannot reach `pvalue`: let its best sites pass (the default), or none.
    max_wrong_ref : float
        Raise `InputError` if more than this share of REF alleles, 0.1 by default, disagree with the genome.
    background, pseudocount, strand, mask_lowercase, threads
        As for `scan`.

    Examples
    --------
    >>> from fastpwm import from_consensus
    >>> variant_effects(from_consensus("GATAA"), {"1": "CCGATAACC"}, [("1", 5, "T", "C")]).effect.tolist()
    ['loss']
    """
    return variant_scorer(motifs, genome, variants, **options).table()


def stream_variant_effects(
    motifs: Models, genome: Any, variants: VariantsLike, **options: Any
) -> Iterator[VariantEffects]:
    """The rows of `variant_effects` in consecutive batches, in bounded memory. No batch is empty."""
    return filter(None, variant_scorer(motifs, genome, variants, **options).batches())


def allele_scorer(
    motifs: Models, ref: SequencesLike, alt: SequencesLike, *, mask_lowercase: bool = False, **options: Any
) -> VariantScorer:
    pairs = SequencePairs(*(read_sequences(side, mask_lowercase=mask_lowercase) for side in (ref, alt)))
    return VariantScorer(motifs, pairs, **options)


def allele_effects(motifs: Models, ref: SequencesLike, alt: SequencesLike, **options: Any) -> VariantEffects:
    """`variant_effects` for sequences that pair up in order, in any form that `scan` takes.

    The variant is the stretch from a pair's first difference to its last. In the table, `chrom` is the name
    of the reference sequence, and `pos`, `ref` and `alt` describe that stretch, with "-" for no bases.
    """
    return allele_scorer(motifs, ref, alt, **options).table()


def mutagenesis_scorer(
    motifs: Models,
    sequences: SequencesLike,
    *,
    regions: RegionsLike = None,
    all: bool = True,
    mask_lowercase: bool = False,
    **options: Any,
) -> VariantScorer:
    source = as_source(sequences, regions=regions, mask_lowercase=mask_lowercase)
    if isinstance(source, RegionSource):
        genome, placed = source.genome, source.regions
        batches = _substitutions(genome, source.chroms, placed.start, placed.end, placed.names)
    else:
        genome = as_genome(source)
        chroms = np.arange(len(genome.names))
        batches = _substitutions(genome, chroms, 0 * chroms, genome.lengths, Labels.of(genome.names))
    return VariantScorer(motifs, GenomeVariants(genome, batches), all=all, **options)


def mutagenesis(motifs: Models, sequences: SequencesLike, **options: Any) -> VariantEffects:
    """`variant_effects` for the three substitutions of every known base; `plot_mutagenesis` draws the result.

    Parameters
    ----------
    sequences
        Any form that `scan` takes; with `regions`, a genome.
    regions : optional
        Change only the bases in these regions. Windows may reach beyond them. `id` is the region's name.
    all : bool
        Report every pair of substitution and motif. This is the default here.
    """
    return mutagenesis_scorer(motifs, sequences, **options).table()


def _substitutions(
    genome: Genome, chroms: Integers, starts: Integers, ends: Integers, names: Labels
) -> Iterator[Variants]:
    bounds, spellings = offsets(ends - starts), Labels.of(genome.names)
    for first in range(0, bounds[-1], BATCH_SIZE):
        places = np.arange(first, min(first + BATCH_SIZE, bounds[-1]))
        regions = bounds.searchsorted(places, "right") - 1
        positions = places - bounds[regions] + starts[regions]
        bases = genome.fetch(chroms[regions], positions, positions + 1).matrix()
        row, alt = np.nonzero((bases != np.arange(4)) & (bases != UNKNOWN))
        refs, alts = (
            Labels(LETTERS[codes].tobytes(), np.arange(len(row) + 1)) for codes in (bases[row], alt)
        )
        used, index = np.unique(chroms[regions[row]], return_inverse=True)
        ids, progress = names.take(regions[row]), (places[-1] + 1) / bounds[-1]
        yield Variants(spellings.take(used), index, positions[row] + 1, ids, refs, alts, progress)
