"""fastpwm mutagenesis"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.motif_input import load_motifs
from fastpwm.cli.variant_output import check_inputs, effect_options, write_effects
from fastpwm.plot.figures import figure_format
from fastpwm.plot.mutagenesis import check_drawable, plot_mutagenesis
from fastpwm.scanning.variants.effects import VariantEffects
from fastpwm.scanning.variants.functions import mutagenesis_scorer
from fastpwm.scanning.variants.scorer import VariantScorer


@click.command("mutagenesis")
@click.argument("motifs")
@click.argument("sequences", metavar="SEQS", type=shared.INPUT)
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
    library = load_motifs(motifs, options)
    output = options.pop("output")
    check_inputs([output, plot], [sequences, options["regions"], options["background"]])
    scorer = mutagenesis_scorer(library, Path(sequences), **options)
    write_effects(scorer, output, quiet, None if plot is None else _drawn(scorer, plot))


def _drawn(scorer: VariantScorer, path: str) -> list[VariantEffects]:
    """Score and draw before the table is written, so that a region which cannot be drawn leaves no file."""
    figure_format(path)
    batches, alleles = [], 0
    for effects in scorer.batches():
        batches.append(effects)
        alleles += len(effects.variants)
        check_drawable(math.ceil(alleles / 3))
    check_drawable(alleles // 3)
    plot_mutagenesis(VariantEffects.concatenate(batches), path)
    return batches
