"""fastpwm ensemble"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
import numpy as np

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.files import check_files
from fastpwm.cli.fit_input import load_model_argument
from fastpwm.cli.motif_input import motif_options
from fastpwm.fitting.ema.ensemble import Ensemble, as_ensemble, load_ensemble
from fastpwm.fitting.ema.hit_fractions import EnsembleSearch
from fastpwm.io.fasta import FastaSource
from fastpwm.io.inputs import read_sequences
from fastpwm.io.tables import read_table, write_table
from fastpwm.models.terms import BASES
from fastpwm.plot.ensemble import plot_comparison, plot_ensemble, plot_pairs
from fastpwm.scanning.output.formats import FORMATS
from fastpwm.scanning.output.writing import write_scan
from fastpwm.scanning.tally import Tally

saved = click.argument("ensemble", type=shared.INPUT)
experiment = click.option(
    "--experiment", default=1, show_default=True, help="Whose cutoff to use, in a joint fit."
)
plot = click.option("--plot", type=click.Path(dir_okay=False), help="Also draw a figure: .png, .svg or .pdf.")


@click.group("ensemble", short_help="Use the samples that `fit ema` saved.")
def command() -> None:
    """Summarise, scan with and compare the ensembles of `fastpwm fit ema`."""


def _load(path: str, others: list[str | None], output: str | None, plot: str | None = None) -> Ensemble:
    check_files([path, *others], output, picture=plot)
    return load_ensemble(path)


@command.command("show")
@saved
@plot
@shared.output
@shared.quiet
def show(ensemble: str, plot: str | None, output: str | None, quiet: bool) -> None:
    """Write the mean and deviation of each element. The figure adds hit fractions and the bound fraction."""
    loaded = _load(ensemble, [], output, plot)
    if plot:
        plot_ensemble(loaded, plot)
    width = loaded.model.width
    places = {"position": np.arange(1, width + 1).repeat(4), "base": list(BASES) * width}
    write_table(
        output, places | {"mean": loaded.mean.ravel(), "deviation": loaded.deviation.ravel()}, digits=4
    )
    say(loaded.summary(), quiet)


@command.command("hits", short_help="Write the hit fraction of each sequence.")
@saved
@shared.sequences
@experiment
@shared.output
@shared.threads
@shared.quiet
def hits(ensemble: str, sequences: str, output: str | None, quiet: bool, **options: Any) -> None:
    """Write the hit fraction of each site or region in SEQS, a FASTA file. `fastpwm predict` takes tables."""
    loaded, regions = _load(ensemble, [sequences], output), read_sequences(FastaSource(sequences))
    fractions = loaded.hit_fractions(regions, **options)
    write_table(output, {"sequence": list(regions.names), "hit_fraction": fractions}, digits=4)
    say(f"{np.sum(fractions > 0.5):,} of {counted(len(regions), 'sequence')} bound in most samples", quiet)


@command.command("scan")
@saved
@shared.sequences
@click.option("--min-fraction", default=0.5, show_default=True, help="Keep sites above this hit fraction.")
@shared.regions
@experiment
@shared.mask_lowercase
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="[default: from the extension, or tsv]",
)
@shared.output
@shared.threads
@shared.quiet
def scan(ensemble: str, sequences: str, experiment: int, format: str | None, **options: Any) -> None:
    """Find the sites in SEQS that most of the samples bind."""
    output, quiet = options.pop("output"), options.pop("quiet")
    voters = _load(ensemble, [sequences, options["regions"]], output).voters(experiment)
    with progress_bar("Scanning", quiet) as progress:
        tally = Tally(progress)
        found = write_scan(
            EnsembleSearch(voters, Path(sequences), watch=tally.watch, **options), output, format
        )
    say(f"{counted(found, 'site')} with a hit fraction above {options['min_fraction']:g}", quiet)


@command.command("compare", short_help="Test each element against another ensemble or a matrix.")
@saved
@click.argument("other")
@click.option("--alpha", default=0.05, show_default=True, help="The chance of any false finding.")
@motif_options
@plot
@shared.output
@shared.quiet
def compare(ensemble: str, other: str, alpha: float, plot: str | None, **options: Any) -> None:
    """Test each element against OTHER, an ensemble or a plain matrix, after aligning and rescaling it."""
    loaded = _load(ensemble, [other], options["output"], plot)
    fit = load_model_argument(other, options)
    comparison = loaded.compare(as_ensemble(fit) if fit.assay == "ema" else fit, alpha=alpha)
    if plot:
        plot_comparison(comparison, plot)
    write_table(options["output"], comparison.elements, digits=4)
    say(comparison.summary(), options["quiet"])


@command.command("pairs")
@saved
@click.argument("table", type=shared.INPUT)
@click.option("--first", required=True, metavar="COLUMN", help="The column of one species' sequences.")
@click.option("--second", required=True, metavar="COLUMN", help="The column of those aligned with them.")
@click.option("--max-energy", type=float, help="List all sites up to this energy, not each row's best.")
@experiment
@plot
@shared.output
@shared.quiet
def pairs(ensemble: str, table: str, first: str, second: str, plot: str | None, **options: Any) -> None:
    """Predict the energies of aligned sites in two species. TABLE has a row per aligned site or region."""
    output, quiet = options.pop("output"), options.pop("quiet")
    loaded, rows = _load(ensemble, [table], output, plot), read_table(table)
    found = loaded.pairs(rows.sequences(first), rows.sequences(second), **options)
    if plot:
        plot_pairs(found, plot)
    write_table(output, found, digits=4)
    say(f"Compared the sites of {counted(len(rows), 'row')}", quiet)
