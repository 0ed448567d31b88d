"""fastpwm fit selex"""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.fit_input import sequence_column
from fastpwm.cli.fit_output import fit_options, run_fit
from fastpwm.fitting.selex.fit import fit_selex


def _numbers(text: str) -> list[int]:
    try:
        return list(map(int, text.split(",")))
    except ValueError:
        raise click.BadParameter(f"found {text!r}; expected whole numbers such as 0,3") from None


@click.command("selex", short_help="Fit energies to the reads of SELEX rounds.")
@click.argument("data", nargs=-1, required=True, type=shared.INPUT)
@click.option("--rounds", type=_numbers, metavar="0,3", help="The number of each round.  [default: 0,1,2...]")
@click.option(
    "--barcode", metavar="TGG16NCCAGCTG", help="Keep matching reads, trimmed to the variable region."
)
@click.option("--left", metavar="BASES", help="The constant left flank; '' for none.  [default: guessed]")
@click.option("--right", metavar="BASES", help="The constant right flank; '' for none.  [default: guessed]")
@click.option("--aligned", is_flag=True, help="Each read is one site, as in BEEML.")
@click.option(
    "--model",
    type=click.Choice(["pwm", "dinucleotide"]),
    default="pwm",
    show_default=True,
    help="Energies for single bases, or for adjacent pairs too.",
)
@click.option("--modes", default=1, show_default=True, help="The most binding modes to look for.")
@click.option("--width", type=int, help="The width of a site.  [default: the best from 6 to 20]")
@click.option("--palindromic", is_flag=True, help="Give each site the energy of its reverse complement.")
@click.option(
    "--strand", type=click.Choice(["both", "+"]), help="+ is for RNA.  [default: both; + if aligned]"
)
@click.option("--start", metavar="WORD", help="Start from this word.  [default: the most enriched words]")
@click.option("--composition", is_flag=True, help="Allow for amplification that favours some dinucleotides.")
@click.option(
    "--background",
    default="auto",
    show_default=True,
    metavar="uniform|auto|A,C,G,T|FILE",
    help="The library, where only one round has reads.",
)
@click.option("--columns", metavar="A,B...", help="A table's columns of counts, by name or number from 1.")
@sequence_column
@fit_options
@shared.seed
@shared.threads
def command(data: tuple[str, ...], **options: Any) -> None:
    """Fit binding energies to SELEX reads, with no seed motif.

    DATA is one FASTQ, FASTA or plain file of reads for each round, the input library first, or a table of
    sequences with a column of counts for each round.
    """
    run_fit(partial(fit_selex, *data), [*data, options["background"]], options)
