"""fastpwm logo"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, say
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.cli.motif_output import background_option
from fastpwm.plot.figures import figure_format
from fastpwm.plot.logo import logo


@click.command("logo", short_help="Draw information or energy logos.")
@click.argument("motifs")
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False), help="A .png, .svg or .pdf file."
)
@click.option(
    "--style",
    type=click.Choice(["information", "energy"], case_sensitive=False),
    help="[default: energy for energies, affinities and scores, otherwise information]",
)
@background_option
@motif_options
@shared.quiet
def command(motifs: str, **options: Any) -> None:
    """Draw a logo of each motif in MOTIFS. A PDF takes a whole library."""
    figure_format(options["output"])
    library = load_motifs(motifs, options)
    logo(library, options["output"], style=options["style"], background=options["background"])
    say(f"Drew {counted(len(library), 'motif')} in {options['output']}.", options["quiet"])
