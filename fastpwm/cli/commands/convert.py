"""fastpwm convert"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, say
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.cli.motif_output import to_option
from fastpwm.io.motifs.writing import format_of, write_motifs
from fastpwm.models.flatten import as_motifs


@click.command("convert", short_help="Write motifs in another format.")
@click.argument("motifs")
@to_option("[default: from the output's extension]")
@click.option(
    "--trim", type=click.FloatRange(0), metavar="BITS", help="Drop end positions with less information."
)
@click.option("--reverse-complement", is_flag=True, help="Write the other strand of each motif.")
@click.option(
    "--pvalue",
    type=click.FloatRange(0, 1, min_open=True),
    help="Set HOMER's thresholds by this p-value.  [default: a motif's own threshold, or else 1e-4]",
)
@motif_options
@shared.output
@shared.quiet
def command(motifs: str, to: str | None, trim: float | None, **options: Any) -> None:
    """Write MOTIFS in another format, converting their values to the kind that it holds."""
    if not (format := to or format_of(options["output"])):
        raise click.UsageError("say which format to write with --to, such as --to meme")
    models = list(load_motifs(motifs, options))
    if trim is not None:
        models = [motif.trimmed(trim) for motif in as_motifs(models)]
    if options["reverse_complement"]:
        models = [
            (model if hasattr(model, "reverse_complement") else as_motifs(model)[0]).reverse_complement()
            for model in models
        ]
    write_motifs(models, options["output"], format, pvalue=options["pvalue"])
    say(f"Converted {counted(len(models), 'motif')} to {format}.", options["quiet"])
