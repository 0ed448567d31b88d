"""Whether `enrich` finds the factor in ChIP-seq peaks, and finds nothing where there is nothing.

python -m bench.studies.enrichment
"""

from __future__ import annotations

import gzip
import warnings

import numpy as np

import fastpwm
from bench import data
from fastpwm.scanning.enrichment import Enrichment
from fastpwm.sequences.shuffle import shuffle

SETS = {
    "CTCF": "BroadGm12878Ctcf",
    "EGR1": "HaibK562Egr1V0416101",
    "GATA3": "HaibT47dGata3sc268V0416102Dm002p1h",
    "MAFK": "SydhHepg2Mafkab50322Iggrab",
    "MAX": "SydhK562MaxIggrab",
    "TCF3": "HaibGm12878Tcf3Pcr1x",
}
REPEATS = 20


def chipseq(factor: str) -> tuple[list[str], list[str]]:
    """A factor's top peaks, and the negative sequences that come with them."""
    with gzip.open(data.assay_data(f"chipseq/{SETS[factor]}-100.posneg.gz"), "rt") as lines:
        sequences = [line.split()[2] for line in lines]
    return sequences[: len(sequences) // 2], sequences[len(sequences) // 2 :]


def rank(results: list[Enrichment], ids: set[str]) -> int:
    """One more than the number of motifs that beat all of `ids`. Motifs with equal counts tie."""
    best = min(row.log10_pvalue for row in results if row.motif in ids)
    return 1 + sum(row.log10_pvalue < best for row in results)


def own(library: fastpwm.Library, factor: str) -> set[str]:
    return {motif.id for motif in library.select(factor)}


def family_rank(results: list[Enrichment], library: fastpwm.Library, factor: str) -> int:
    families = {name for motif in library.select(factor) for name in motif.metadata["tf_family"]}
    return rank(results, {motif.id for motif in library if families & {*motif.metadata.get("tf_family", ())}})


def ranks(library: fastpwm.Library, genome: fastpwm.Genome) -> None:
    print("| Factor | Shuffles | chr20 | The set's negatives |")
    print("|---|---|---|---|")
    for factor in SETS:
        peaks, negatives = chipseq(factor)
        cells = []
        for options in ({}, {"genome": genome}, {"controls": negatives}):
            results = fastpwm.enrich(library, peaks, threads=1, **options)
            places = family_rank(results, library, factor), rank(results, own(library, factor))
            cells.append(f"{places[0]}, {places[1]} ({results[0].name})")
        print(f"| {factor} | {' | '.join(cells)} |")


def nulls(library: fastpwm.Library, genome: fastpwm.Genome) -> None:
    """Stretches of chr20, chosen by their GC content alone, stand in for peaks."""
    rng = np.random.default_rng(0)
    starts = np.arange(0, genome.lengths[0] - 200, 200)
    codes = genome.fetch(0, starts, starts + 200).matrix()
    known = (codes < 4).all(axis=1)
    starts, gc = starts[known], ((codes == 1) | (codes == 2)).mean(axis=1)[known]
    odds = np.exp(10 * gc) / np.exp(10 * gc).sum()

    def draw(count: int, odds: np.ndarray | None) -> dict[str, object]:
        chosen = rng.choice(starts, count, replace=False, p=odds)
        return {"chrom": genome.names * count, "start": chosen, "end": chosen + 200}

    print(f"\nNull peaks: {odds @ gc:.0%} GC, from a chromosome with {gc.mean():.0%}.\n")
    print(f"| Peaks | Controls | p <= 0.05 | p <= 0.001 | Runs of {REPEATS} with any q <= 0.05 |")
    print("|---|---|---|---|---|")
    for count, shuffled, kind in [
        (500, False, "genome"),
        (10_000, False, "genome"),
        (2000, False, "given"),
        (2000, True, "shuffle"),
        (2000, False, "shuffle"),
    ]:
        runs = []
        for seed in range(REPEATS):
            options = {"sequences": genome, "regions": draw(count, odds)}
            if shuffled:
                options = {"sequences": shuffle(fastpwm.read_sequences(**options), seed=rng)}
            options |= {"control_regions": draw(20_000, None)} if kind == "given" else {"controls": kind}
            runs.append(
                [(r.pvalue, r.qvalue) for r in fastpwm.enrich(library, seed=seed, threads=1, **options)]
            )
        pvalues, qvalues = np.moveaxis(runs, 2, 0)
        print(
            f"| {count:,}{', shuffled' * shuffled} | {kind} | {(pvalues <= 0.05).mean():.1%} | "
            f"{(pvalues <= 0.001).mean():.2%} | {(qvalues <= 0.05).any(axis=1).sum()} |"
        )


def main() -> None:
    warnings.simplefilter("ignore", fastpwm.FastpwmWarning)
    library, genome = data.library(), fastpwm.Genome(data.genome_file())
    ranks(library, genome)
    nulls(library, genome)


if __name__ == "__main__":
    main()
