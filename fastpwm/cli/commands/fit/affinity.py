"""fastpwm fit affinity"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.fit_output import fit_options
from fastpwm.cli.fit_rows import column_option, regression_options, run_regression
from fastpwm.fitting.affinity import fit_affinity
from fastpwm.fitting.scales import SCALES


@click.command("affinity", short_help="Measured energies, Kd values or activities: MITOMI, Sort-seq.")
@click.argument("table", type=shared.INPUT)
@column_option("column", "The measurements.  [default: the mean of bins such as ct_0, or the only numbers]")
@click.option(
    "--scale",
    type=click.Choice(list(SCALES), case_sensitive=False),
    help="What the values are; energy is in kT.  [default: from the column's name, or else activity]",
)
@column_option("weights", "Each row's relative weight.")
@click.option("--sequences", type=shared.INPUT, metavar="FASTA", help="The sequences that TABLE only names.")
@click.option(
    "--aligned/--unaligned",
    default=None,
    help="Whether the site has a fixed place.  [default: from the data]",
)
@click.option(
    "--curve",
    type=click.Choice(["auto", "linear", "plateau", "sigmoid"]),
    default="auto",
    show_default=True,
    help="Aligned: auto tests energies for a plateau, and an activity for a sigmoid.",
)
@click.option("--motifs", default=1, show_default=True, help="Unaligned: the most motifs to find.")
@click.option("--width", type=int, help="Unaligned: the motifs' width.  [default: the best from 5 to 24]")
@click.option("--strand", type=click.Choice(["both", "+"]), help="Unaligned: the strands.  [default: both]")
@regression_options
@fit_options
@shared.threads
def command(table: str, **options: Any) -> None:
    """Fit energies to the measurements in TABLE, by least squares.

    Aligned sites get a regression with nested-model tests. Unaligned sequences, such as promoters with their
    expression, get MatrixREDUCE. Columns go by name or by number from 1.
    """
    run_regression(fit_affinity, table, options)
