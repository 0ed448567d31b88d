"""What the commands that score alleles share: their options, their table and their summary."""

from __future__ import annotations

from collections.abc import Callable

import click
import numpy as np

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.motif_input import motif_options
from fastpwm.scanning.variants.effects import VariantEffects
from fastpwm.scanning.variants.output import write_batches
from fastpwm.scanning.variants.scorer import VariantScorer


def effect_options(*, all: bool) -> Callable[[shared.Command], shared.Command]:
    """Add the options of `VariantScorer`, of the motifs and of the output."""
    return shared.together(
        shared.thresholds(short_motifs="best"),
        click.option(
            "--all/--passing",
            default=all,
            show_default=True,
            help="Report every pair of allele and motif, or those in which either allele passes.",
        ),
        *(shared.scoring, motif_options, shared.output, shared.threads, shared.quiet),
    )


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
