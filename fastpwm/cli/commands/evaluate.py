"""fastpwm evaluate"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import say
from fastpwm.cli.files import check_files
from fastpwm.cli.fit_input import array_options, load_model_argument, sequence_column, where
from fastpwm.cli.motif_input import motif_options
from fastpwm.io.files import display_name
from fastpwm.io.tables import write_table


@click.command("evaluate", short_help="Measure how well a model predicts an assay's data.")
@click.argument("model")
@click.argument("data", nargs=-1, required=True, type=shared.INPUT)
@sequence_column
@click.option("--column", metavar="COLUMN", help="The column of measurements, by name or number from 1.")
@click.option("--columns", metavar="A,B...", help="For SELEX, the columns of counts, one for each round.")
@where
@click.option("--sequences", type=shared.INPUT, metavar="FASTA", help="The sequences that DATA only names.")
@click.option(
    "--assay",
    type=click.Choice(["pbm", "generic"]),
    help="How to judge a matrix from another tool.  [default: pbm if DATA looks like a universal array]",
)
@click.option(
    "--replicate",
    type=shared.INPUT,
    metavar="ARRAY",
    help="Another array of the protein: gives the replicates' R2, and calibrates a matrix from another tool.",
)
@click.option(
    "--medians",
    type=click.Path(dir_okay=False),
    help="Also write an array's observed and predicted 8-mer medians.",
)
@array_options
@motif_options
@shared.output
@shared.threads
@shared.quiet
def command(model: str, data: tuple[str, ...], quiet: bool, **options: Any) -> None:
    """Measure how well MODEL predicts DATA, which takes the forms that its `fastpwm fit` command takes.

    A matrix that was not fitted here is compared with any table of sequences and measurements. On a protein
    binding microarray it first gets a chemical potential and a position effect.
    """
    fit = load_model_argument(model, options)
    output = options.pop("output")
    check_files([model, *data, options["replicate"], options["sequences"]], output, options["medians"])
    given = {name: value for name, value in options.items() if value not in (None, ())}
    figures = fit.evaluate(*data, **given)
    write_table(output, {"metric": list(figures), "value": list(figures.values())}, digits=6)
    say(f"Evaluated {fit.model.id} on {', '.join(map(display_name, data))}", quiet)
