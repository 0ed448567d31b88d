"""fastpwm scan"""

from __future__ import annotations

import warnings
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.errors import FastpwmWarning
from fastpwm.io.fasta import FastaSource
from fastpwm.io.files import refuse_overwriting
from fastpwm.scanning.composition import resolve_background
from fastpwm.scanning.output import FORMATS, Tally, write_scan
from fastpwm.scanning.scanner import Scanner

#: How far the input's GC content may be from the background's before p-values mislead enough to say so.
GC_GAP = 0.1


@click.command("scan")
@click.argument("motifs")
@click.argument("sequences", metavar="SEQS", type=shared.INPUT)
@click.option("--pvalue", type=float, help="Keep hits with at most this p-value.  [default: 1e-4]")
@click.option("--score", type=float, help="Keep hits with at least this score, in bits.")
@click.option("--relative", type=float, help="Keep hits this far (0 to 1) from the worst score to the best.")
@click.option("--own-thresholds", is_flag=True, help="Use the thresholds in the motif file, as HOMER does.")
@click.option(
    "--short-motifs",
    type=click.Choice(["skip", "best"]),
    default="skip",
    show_default=True,
    help="For motifs that cannot reach the p-value: no hits, or their best sites.",
)
@click.option("--best", is_flag=True, help="Keep only the best hit of each motif in each sequence.")
@shared.background
@shared.pseudocount
@shared.strand
@shared.mask_lowercase
@motif_options
@click.option("--format", type=click.Choice(list(FORMATS)), help="[default: from the extension, or tsv]")
@shared.output
@shared.threads
@shared.quiet
def command(motifs: str, sequences: str, best: bool, format: str | None, quiet: bool, **options: Any) -> None:
    """Find the sites of MOTIFS in SEQS, a FASTA or FASTQ file.

    Coordinates are 0-based and half-open, on the forward strand. Scores are log2 odds.
    """
    library = load_motifs(motifs, options)
    output = options.pop("output")
    refuse_overwriting(output, [sequences, options["background"]])
    source = FastaSource(sequences, mask_lowercase=options.pop("mask_lowercase"))
    options["background"] = resolve_background(options["background"], source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FastpwmWarning)  # said below, with the option's name here
        scanner = Scanner(library, **options)
    with progress_bar("Scanning", quiet) as progress:
        tally = Tally(source, progress)
        hits = write_scan(scanner, tally, output, format=format, best=best)
    background = scanner.grids[0].background
    say(
        f"{counted(hits, 'hit')} of {counted(len(library), 'motif')} in {counted(tally.records, 'sequence')} "
        f"({counted(tally.length, 'base')}, {tally.gc:.0%} GC); background: {background}",
        quiet,
    )
    if tally.bases.sum() >= 1000 and abs(tally.gc - background.gc) > GC_GAP:
        say(
            "The GC content is far from the background's, which skews p-values; try --background auto.", quiet
        )
    if scanner.cutoffs.short and options["short_motifs"] == "skip":
        say(f"{scanner.short_motif_note('--short-motifs best')}.", quiet)
