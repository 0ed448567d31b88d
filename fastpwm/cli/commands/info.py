"""fastpwm info"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, say
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.cli.motif_output import write_rows
from fastpwm.models.summary import Summary, summarise


@click.command("info", short_help="List motifs, one row each.")
@click.argument("motifs")
@motif_options
@shared.output
@shared.quiet
def command(motifs: str, **options: Any) -> None:
    """List the ID, name, width, consensus, kind of values and information content of each motif in MOTIFS.

    MOTIFS is a file in any format, a folder, jaspar:ID, or a consensus such as TGASTCA.
    """
    library = load_motifs(motifs, options)
    write_rows(options["output"], Summary._fields, map(summarise, library))
    say(f"Found {counted(len(library), 'motif')}.", options["quiet"])
