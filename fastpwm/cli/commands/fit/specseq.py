"""fastpwm fit specseq"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.fit_output import fit_options
from fastpwm.cli.fit_rows import column_option, overdispersion, regression_options, run_regression
from fastpwm.fitting.specseq import fit_specseq


@click.command("specseq", short_help="Spec-seq: bound and unbound counts of aligned sites.")
@click.argument("table", type=shared.INPUT)
@column_option("bound", "The bound counts.  [default: by name]")
@column_option("unbound", "The unbound counts.  [default: by name]")
@click.option(
    "--curve",
    type=click.Choice(["auto", "linear", "plateau"]),
    default="auto",
    show_default=True,
    help="Whether energies level off at a non-specific plateau; auto tests for one.",
)
@regression_options
@overdispersion
@fit_options
def command(table: str, **options: Any) -> None:
    """Fit energies in kT to the bound and unbound read counts in TABLE, by binomial regression.

    Sites must have one length, and may be padded with -. Columns go by name or by number from 1.
    """
    run_regression(fit_specseq, table, options)
