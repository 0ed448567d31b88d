"""fastpwm variants"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.files import check_files
from fastpwm.cli.motif_input import load_motifs
from fastpwm.cli.variant_output import effect_options, write_effects
from fastpwm.scanning.variants.alleles import MAX_WRONG_REF
from fastpwm.scanning.variants.functions import variant_scorer


@click.command("variants", short_help="Find how variants change the sites of motifs.")
@click.argument("motifs")
@click.argument("genome", type=shared.INPUT)
@click.argument("vcf", type=shared.INPUT)
@click.option(
    "--max-wrong-ref",
    type=click.FloatRange(0, 1),
    default=MAX_WRONG_REF,
    show_default=True,
    help="Stop if more than this share of REF alleles disagree with the genome. They are never scored.",
)
@effect_options(all=False)
def command(motifs: str, genome: str, vcf: str, quiet: bool, **options: Any) -> None:
    """Find how the variants in VCF change the sites of MOTIFS in GENOME.

    VCF may also be BCF, or a table with the columns chrom, pos, ref and alt. Each allele gets the best score,
    in bits, among the windows that touch it. pos counts from 1, as in VCF, and the starts of sites from 0.
    """
    library, output = load_motifs(motifs, options), options.pop("output")
    check_files([genome, vcf, options["background"]], output)
    write_effects(variant_scorer(library, genome, vcf, **options), output, quiet)
