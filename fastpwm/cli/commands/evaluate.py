"""fastpwm evaluate"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.fit_input import load_model_argument, sequence_column, where
from fastpwm.cli.motif_input import motif_options
from fastpwm.io.files import refuse_overwriting
from fastpwm.io.tables import write_table


@click.command("evaluate", short_help="Measure how well a model predicts an assay's data.")
@click.argument("model")
@click.argument("data", nargs=-1, required=True, type=shared.INPUT)
@sequence_column
@click.option("--column", metavar="COLUMN", help="The column of measurements, by name or number from 1.")
@where
@click.option("--sequences", type=shared.INPUT, metavar="FASTA", help="The sequences that DATA only names.")
@motif_options
@shared.output
@shared.threads
def command(model: str, data: tuple[str, ...], **options: Any) -> None:
    """Measure how well MODEL predicts DATA, which takes the forms that its `fastpwm fit` command takes.

    A matrix that was not fitted here is compared with any table of sequences and measurements.
    """
    fit = load_model_argument(model, options)
    output = options.pop("output")
    refuse_overwriting(output, data)
    given = {name: value for name, value in options.items() if value not in (None, ())}
    figures = fit.evaluate(*data, **given)
    write_table(output, {"metric": list(figures), "value": list(figures.values())}, digits=6)
