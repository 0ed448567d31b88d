"""fastpwm fit classifier"""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.fit_output import fit_options, run_fit
from fastpwm.cli.fit_rows import column_option, site_options
from fastpwm.cli.motif_output import background_option
from fastpwm.fitting.classifier import fit_classifier


@click.command("classifier", short_help="Known sites, with non-sites (perceptron) or without (QPMEME).")
@click.argument("sites", type=shared.INPUT)
@click.argument("non_sites", type=shared.INPUT, required=False)
@click.option(
    "--method",
    type=click.Choice(["auto", "perceptron", "qpmeme"], case_sensitive=False),
    default="auto",
    help="[default: the perceptron if there are non-sites]",
)
@column_option(
    "column", "The labels, if SITES holds both kinds.  [default: a column of +/-, 1/0 or the like]"
)
@click.option("--positive", metavar="LABEL", help="The label of sites.")
@click.option(
    "--soft-margin",
    default=0.0,
    show_default=True,
    metavar="SHARE",
    help="QPMEME: the greatest share of sites that may fall short of the threshold.",
)
@background_option
@site_options
@fit_options
def command(sites: str, non_sites: str | None, **options: Any) -> None:
    """Fit a matrix of scores, and the threshold that a site reaches.

    SITES is FASTA, a list or a table of aligned sites. Each window of NON_SITES is a non-site.
    """
    run_fit(partial(fit_classifier, sites, non_sites), [sites, non_sites], options)
