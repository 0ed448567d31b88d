"""fastpwm occupancy"""

from __future__ import annotations

from typing import Any

import click
import numpy as np

from fastpwm.cli import options as shared
from fastpwm.cli.cluster import cluster_options, connected
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.cli.sequence_input import load_sequences
from fastpwm.io import text
from fastpwm.io.files import open_output
from fastpwm.scanning.occupancy import stream_occupancy
from fastpwm.scanning.records import RecordTable


@click.command("occupancy", short_help="Sum each motif's binding over each sequence or region.")
@click.argument("motifs")
@shared.sequences
@click.option(
    "--mu",
    type=float,
    help="Report the expected number of bound sites at this chemical potential, in kT from the best site.",
)
@shared.regions
@shared.prior
@shared.scoring
@click.option("--order", type=click.IntRange(0, 5), default=0, help="The Markov order of --background auto.")
@motif_options
@shared.output
@shared.threads
@cluster_options
@shared.quiet
def command(motifs: str, sequences: str, quiet: bool, **options: Any) -> None:
    """Sum each motif's binding over all the windows of each sequence or region.

    Writes a row per sequence and a column per motif ID, holding ln Z: the logarithm of the summed likelihood
    ratios, or for energies of the summed e^-E. A sequence with no valid window gives -inf.
    """
    masked = options["mask_lowercase"]
    library, source = load_motifs(motifs, options), load_sequences(sequences, options)
    output = options.pop("output")
    rows = empty = 0

    def lines(table: RecordTable) -> Any:
        nonlocal rows, empty
        rows += len(table.values)
        empty += int(np.isneginf(table.values).any(axis=1).sum())
        progress(table.progress)
        return text.tab_separated(text.labelled(table.names), text.reals(table.values))

    with (
        connected(options, quiet) as cluster,
        progress_bar("Summing", quiet) as progress,
        open_output(output) as stream,
    ):
        tables = stream_occupancy(library, source, mask_lowercase=masked, **cluster, **options)
        text.write(stream, text.header("sequence", *(model.id for model in library)), map(lines, tables))
    window = "valid window" if options["prior"] is None else "valid window of any weight"
    note = f"; {empty:,} with no {window} for some motif (-inf)" if empty else ""
    noun = "sequence" if source.regions is None else "region"
    say(f"{counted(len(library), 'motif')} in {counted(rows, noun)}{note}", quiet)
