"""fastpwm enrich"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.motif_input import load_motifs
from fastpwm.cli.motif_output import write_rows
from fastpwm.cli.peak_input import peak_options, peak_path
from fastpwm.scanning.enrichment import Enrichment, control_kind, enrich

_CONTROLS = {
    "genome": "GC-matched places of the genome",
    "given": "GC-matched controls",
    "shuffle": "dinucleotide shuffles",
}


@click.command("enrich", short_help="Rank motifs by their enrichment in peaks.")
@peak_options
@click.option(
    "--controls",
    metavar="genome|shuffle|FASTA",
    help="GC-matched places of the genome, dinucleotide shuffles, or sequences to choose from by GC.  "
    "[default: the genome if there is one, or else shuffle]",
)
@click.option(
    "--control-regions", type=shared.INPUT, metavar="BED", help="Choose the controls among these regions."
)
@click.option("--genome", type=shared.INPUT, help="A genome to draw controls from, if SEQS holds the peaks.")
@click.option("--ratio", type=int, default=2, show_default=True, help="Controls per peak.")
@shared.seed
@shared.output
@shared.threads
@shared.quiet
def command(motifs: str, sequences: str, quiet: bool, **options: Any) -> None:
    """Rank MOTIFS by their enrichment in peaks over control sequences.

    SEQS holds the peaks, or with --regions is a genome. Compares the shares of peaks and controls that hold a
    good site by Fisher's exact test; adjusted_pvalue is Bonferroni's and qvalue is Benjamini and Hochberg's.
    """
    library, output = load_motifs(motifs, options), options.pop("output")
    path = peak_path(sequences, options, output)
    if options["controls"] not in (None, "genome", "shuffle"):
        options["controls"] = Path(options["controls"])
    with progress_bar("Scanning", quiet) as progress:
        results = enrich(library, path, progress=progress, **options)
    write_rows(output, Enrichment._fields, ((*row[:-3], *(f"{p:.3e}" for p in row[-3:])) for row in results))
    kind = control_kind(*map(options.get, ("controls", "control_regions", "regions", "genome")))
    enriched, first = sum(row.qvalue <= 0.05 for row in results), results[0]
    say(
        f"{enriched:,} of {counted(len(results), 'motif')} enriched (q <= 0.05) in "
        f"{counted(first.peaks, 'peak')} against {first.controls:,} {_CONTROLS[kind]}",
        quiet,
    )
    if kind == "shuffle" and enriched:
        say(
            "Any genomic DNA has motifs that shuffles lack; controls from a genome are a stricter test.",
            quiet,
        )
