"""fastpwm fit b1h"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.fit_output import fit_options
from fastpwm.cli.fit_rows import column_option, overdispersion, regression_options, run_regression
from fastpwm.fitting.b1h import fit_b1h


@click.command("b1h", short_help="Bacterial one-hybrid: counts before and after growth.")
@click.argument("table", type=shared.INPUT)
@column_option("before", "The counts before selection.  [default: by name]")
@column_option("after", "The counts after selection.  [default: by name]")
@column_option("column", "Growth rates, in place of counts.")
@regression_options
@overdispersion
@fit_options
def command(table: str, **options: Any) -> None:
    """Fit energies in kT to the read counts of aligned sites before and after one-hybrid selection.

    Cells are taken to grow at a rate set by their site's occupancy. Columns go by name or by number from 1.
    """
    run_regression(fit_b1h, table, options)
