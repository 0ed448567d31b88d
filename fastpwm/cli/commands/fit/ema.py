"""fastpwm fit ema"""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import click
import numpy as np

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import progress_bar
from fastpwm.cli.fit_input import sequence_column
from fastpwm.cli.fit_output import fit_options, run_fit
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.fitting.ema.assay import read_signal
from fastpwm.fitting.ema.fit import fit_ema
from fastpwm.fitting.result import Fit
from fastpwm.io.tables import read_table

option = partial(click.option, show_default=True)


@click.command("ema", short_help="Sample energy matrices from regions and any signal, with no noise model.")
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True, type=shared.INPUT)
@option("--signal", metavar="COLUMN", multiple=True, help="The column of measurements. May be repeated.")
@sequence_column
@option("--width", type=int, help="Columns of the matrix, up to 40.  [default: from the data, 6 to 24]")
@option("--start", metavar="MOTIF", help="Start from this motif file or consensus, not from the data.")
@motif_options
@option("--bin-size", type=int, help="Regions per bin.  [default: 20, or more to keep to 300 bins]")
@option("--classes", default=2, help="Grades of occupancy; 2 is bound or not.")
@option(
    "--error-prior",
    default="1",
    metavar="NUMBER|TABLE",
    help="Dirichlet pseudocounts per bin: a column per class, and rows from low to high signal.",
)
@option("--strand", type=click.Choice(["both", "+"]), default="both", help="Strands that bind.")
@option("--chains", default=4, help="Chains, each from a start of its own.")
@option("--temperatures", type=int, help="Tempered copies per chain.  [default: 1, or 4 if chains disagree]")
@option("--rhat", default=1.05, help="Stop once the worst R-hat is at most this...")
@option("--effective-size", default=200, help="...and the least effective sample size at least this.")
@option("--max-samples", default=5000, help="Otherwise stop at this many samples.")
@option("--checkpoint", type=click.Path(dir_okay=False), help="Keep the state here; resume if it exists.")
@shared.seed
@shared.threads
@fit_options
def command(tables: tuple[str, ...], signal: tuple[str, ...], start: str | None, **options: Any) -> None:
    """Sample the posterior of energy matrices under the error-model-averaged likelihood.

    TABLE has a row per region, with its sequence and any measurement of binding. Several tables, or several
    --signal columns, are experiments that share the matrix; with several of both, they pair up in order.
    """
    columns = signal or (None,)
    if 1 < len(tables) != len(columns) > 1:
        raise click.UsageError(
            f"found {len(tables)} tables and {len(columns)} signals; give one, or one each"
        )
    hints = {
        key: options.pop(key)
        for key in ("select", "motif_format", "kind", "orientation", "log_base", "mismatches")
    }
    options["start"] = start and load_motifs(start, hints | {"output": options["output"]})
    prior, quiet = options.pop("error_prior"), options["quiet"]

    def fit(sequence_column: str | None, **settings: Any) -> Fit:
        read, count = [read_table(path) for path in tables], max(len(tables), len(columns))
        first, *others = (
            read_signal(read[k % len(read)], columns[k % len(columns)], sequence_column=sequence_column)
            for k in range(count)
        )
        with progress_bar("Sampling", quiet) as progress:
            result = fit_ema(
                *first, joint=others, error_prior=_pseudocounts(prior), progress=progress, **settings
            )
        result.parameters["signal"] = read[0].numeric_column(columns[0])
        return result

    run_fit(fit, [*tables, prior if os.path.isfile(prior) else None], options, [options["checkpoint"]])


def _pseudocounts(argument: str) -> Any:
    try:
        return float(argument)
    except ValueError:
        table = read_table(argument)
        return np.transpose([table.numbers(name) for name in table.numeric_columns()])
