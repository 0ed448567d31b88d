"""fastpwm fit pbm"""

from __future__ import annotations

from functools import partial
from typing import Any, get_args

import click

from fastpwm.cli import options as shared
from fastpwm.cli.fit_input import array_options, sequence_column
from fastpwm.cli.fit_output import fit_options, run_fit
from fastpwm.cli.motif_input import load_motifs
from fastpwm.fitting.pbm.fit import ModelKind, fit_pbm
from fastpwm.fitting.pbm.steps import WIDTH_LIMITS
from fastpwm.io.model_file import save_model


@click.command("pbm", short_help="Protein binding microarrays (BEEML-PBM).")
@click.argument("arrays", metavar="ARRAY...", nargs=-1, required=True, type=shared.INPUT)
@click.option(
    "--model",
    type=click.Choice(get_args(ModelKind), case_sensitive=False),
    help="One matrix; that with terms for adjacent bases; or whatever binding and artefact terms held-out "
    "probes support.  [default: auto]",
)
@click.option(
    "--width", type=click.IntRange(*WIDTH_LIMITS), help="The matrix's width.  [default: the best of 8 to 14]"
)
@click.option(
    "--palindromic", is_flag=True, help="Tie the strands, and compare the result with a free matrix."
)
@click.option(
    "--start", metavar="MOTIF", help="Start from the matrix in this file.  [default: the brightest words]"
)
@click.option(
    "--published", is_flag=True, help="Follow the original BEEML-PBM. The default model is then pwm."
)
@click.option(
    "--matrix", type=click.Path(dir_okay=False), help="Also save the best plain matrix, as a model file."
)
@sequence_column
@click.option("--column", metavar="COLUMN", help="The column of intensities, by name or number from 1.")
@array_options
@fit_options
@shared.seed
@shared.threads
def command(arrays: tuple[str, ...], start: str | None, **options: Any) -> None:
    """Fit binding energies to a table of probes and intensities, as UniPROBE or DREAM5 give them.

    Several arrays are fitted jointly, as replicates of one protein.
    """
    motif = None if start is None else load_motifs(start, {"output": options["output"]})
    path, inputs = options.pop("matrix"), [*arrays, start]
    fit = run_fit(partial(fit_pbm, arrays, start=motif), inputs, options, other_outputs=[path])
    if path:
        save_model(fit.matrix, path)
