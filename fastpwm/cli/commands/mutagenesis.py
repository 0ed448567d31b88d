"""fastpwm mutagenesis"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.files import check_files
from fastpwm.cli.motif_input import load_motifs
from fastpwm.cli.variant_output import effect_options, write_effects
from fastpwm.plot.mutagenesis import check_drawable, plot_mutagenesis
from fastpwm.scanning.variants.effects import VariantEffects
from fastpwm.scanning.variants.functions import mutagenesis_scorer
from fastpwm.scanning.variants.scorer import VariantScorer


@click.command("mutagenesis", short_help="Score every possible substitution in sequences.")
@click.argument("motifs")
@shared.sequences
@shared.regions
@click.option(
    "--plot",
    type=click.Path(dir_okay=False),
    help="Also draw the effects, for one sequence or region: a .png, .svg or .pdf file.",
)
@effect_options(all=True)
def command(motifs: str, sequences: str, plot: str | None, quiet: bool, **options: Any) -> None:
    """Find how every possible substitution in SEQS changes the sites of MOTIFS.

    The table is that of `fastpwm variants`, with three alleles for each base.
    """
    library, output = load_motifs(motifs, options), options.pop("output")
    check_files([sequences, options["regions"], options["background"]], output, picture=plot)
    scorer = mutagenesis_scorer(library, Path(sequences), **options)
    write_effects(scorer, output, quiet, None if plot is None else _drawn(scorer, plot))


def _drawn(scorer: VariantScorer, path: str) -> list[VariantEffects]:
    """Score and draw before the table is written, so that a region which cannot be drawn leaves no file."""
    batches, alleles = [], 0
    for effects in scorer.batches():
        batches.append(effects)
        alleles += len(effects.variants)
        check_drawable(math.ceil(alleles / 3))
    check_drawable(alleles // 3)
    plot_mutagenesis(VariantEffects.concatenate(batches), path)
    return batches
