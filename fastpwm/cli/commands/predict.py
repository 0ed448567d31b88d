"""fastpwm predict"""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, say
from fastpwm.cli.fit_input import load_model_argument, sequence_column
from fastpwm.cli.motif_input import motif_options
from fastpwm.errors import FormatError
from fastpwm.fitting.result import Fit
from fastpwm.io.fasta import first_content
from fastpwm.io.files import Input, refuse_overwriting
from fastpwm.io.inputs import read_sequences
from fastpwm.io.tables import read_table, write_table


@click.command("predict", short_help="Predict what an assay would measure for each sequence.")
@click.argument("model")
@click.argument("data", type=shared.INPUT)
@sequence_column
@motif_options
@shared.output
@shared.threads
@shared.quiet
def command(model: str, data: str, sequence_column: str | None, **options: Any) -> None:
    """Predict what MODEL's assay would measure for each sequence of DATA: a table, FASTA or FASTQ.

    Writes one row per input row, in order; a FASTA record goes by its name. A matrix that was not fitted here
    gives ln Z, as `fastpwm occupancy` does, or its best score if it has no physical scale.
    """
    fit = load_model_argument(model, options)
    refuse_overwriting(options["output"], [data])
    if data != "-" and Path(data).is_file():
        labels, predictions = _predict(fit, Path(data), sequence_column, options["threads"])
    else:  # a pipe cannot be read twice
        with tempfile.TemporaryDirectory() as folder, Input(data) as source:
            with open(copy := Path(folder, "data"), "wb") as stream:
                shutil.copyfileobj(source, stream)
            try:
                labels, predictions = _predict(fit, copy, sequence_column, options["threads"])
            except FormatError as error:
                raise FormatError(source.name, error.line, error.problem) from None
    write_table(options["output"], {"sequence": labels, "prediction": predictions})
    say(f"Predicted {counted(len(labels), 'sequence')} with {fit.model.id} ({fit.assay})", options["quiet"])


def _predict(fit: Fit, path: Path, column: str | None, threads: int | None) -> tuple[list[str], Any]:
    if first_content(path).startswith((b">", b"@")):
        sequences = read_sequences(path)
        return list(sequences.names), fit.predict(sequences, threads=threads)
    table = read_table(path)
    usable, predictions = table.has_sequence(column), np.full(len(table), np.nan)
    predictions[usable] = fit.predict(table.take(usable).sequences(column), threads=threads)
    return table.text(table.sequence_column(column)), predictions
