"""What the commands that score alleles share: their options, their table and their summary."""

from __future__ import annotations

from collections.abc import Callable

import click
import numpy as np

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.motif_input import Command, motif_options
from fastpwm.io.files import refuse_overwriting
from fastpwm.scanning.variants.effects import VariantEffects
from fastpwm.scanning.variants.output import write_batches
from fastpwm.scanning.variants.scorer import VariantScorer


def effect_options(*, all: bool) -> Callable[[Command], Command]:
    """Add the options of `VariantScorer`, of the motifs and of the output."""
    options = [
        click.option(
            "--pvalue", type=float, help="A site passes with at most this p-value.  [default: 1e-4]"
        ),
        click.option("--score", type=float, help="A site passes with at least this score, in bits."),
        click.option("--relative", type=float, help="A site passes this far (0 to 1) from worst to best."),
        click.option("--own-thresholds", is_flag=True, help="Use the thresholds in the motif file."),
        click.option(
            "--all/--passing",
            default=all,
            show_default=True,
            help="Report every pair of allele and motif, or those in which either allele passes.",
        ),
        click.option(
            "--short-motifs",
            type=click.Choice(["best", "skip"]),
            default="best",
            show_default=True,
            help="For motifs that cannot reach the p-value: their best sites pass, or none do.",
        ),
        *(shared.background, shared.pseudocount, shared.strand, shared.mask_lowercase),
        *(motif_options, shared.output, shared.threads, shared.quiet),
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def check_inputs(outputs: list[str | None], inputs: list[str | None]) -> None:
    if inputs.count("-") > 1:
        raise click.UsageError("only one file can be read from standard input")
    for output in outputs:
        refuse_overwriting(output, inputs)


def write_effects(
    scorer: VariantScorer, output: str | None, quiet: bool, scored: list[VariantEffects] | None = None
) -> None:
    """Write the table as it is made, or from batches already `scored`, with a progress bar and a summary."""
    alleles, counts = 0, np.zeros(4, np.int64)
    with progress_bar("Scoring", quiet) as progress:

        def watch(effects: VariantEffects) -> None:
            nonlocal alleles, counts
            alleles += len(effects.variants)
            counts += np.bincount(effects.stored["effect"], minlength=4)
            progress(effects.variants.progress)

        write_batches(scorer, output, watch, scored)
    _, lost, gained, kept = counts
    say(
        f"{counted(int(counts.sum()), 'row')} for {counted(alleles, 'allele')} and "
        f"{counted(len(scorer.grids), 'motif')}: {gained:,} gained, {lost:,} lost, {kept:,} kept; "
        f"background: {scorer.grids[0].background}",
        quiet,
    )
