"""fastpwm discover"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import progress_bar, say
from fastpwm.cli.files import check_files
from fastpwm.cli.motif_output import to_option
from fastpwm.cli.sequence_input import load_sequences
from fastpwm.discovery.settings import METHODS, MODELS, SEEDS
from fastpwm.io.inputs import read_sequences

_FILE = click.Path(dir_okay=False, allow_dash=True)
_WORD_OPTIONS = ("width", "mismatches", "controls", "strand", "background", "order", "keep_repeats")


def _range(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    if not (ends := re.fullmatch(r"(\d{1,6})(?:[-:,](\d{1,6}))?", value)):
        raise click.BadParameter(f"found {value!r}; expected a number, or a range such as 8-15")
    return int(ends[1]), int(ends[2] or ends[1])


@click.command("discover", short_help="Find motifs in unaligned sequences.")
@click.argument("sequences", metavar="SEQS", type=shared.INPUT)
@click.option(
    "--motifs", type=int, help="Find this many.  [default: the best, and up to 5 while they are significant]"
)
@shared.regions
@click.option("--controls", type=shared.INPUT, help="Report only what is commoner than in these sequences.")
@click.option("--method", type=click.Choice(METHODS, case_sensitive=False), help="[default: em]")
@click.option("--width", metavar="N|MIN-MAX", callback=_range, help="[default: 6-24; words 6-8; spacer 6]")
@click.option(
    "--model",
    type=click.Choice(MODELS, case_sensitive=False),
    help="One site a sequence, at most one, or any number.  [default: zoops; anr for few or long sequences]",
)
@click.option("--strand", type=click.Choice(["both", "+"]), default="both", show_default=True)
@click.option(
    "--background",
    default="auto",
    show_default=True,
    metavar="auto|uniform|A,C,G,T|FILE",
    help="auto is a Markov chain of the input, adapted to local composition; FILE is a MEME background file.",
)
@click.option("--order", type=click.IntRange(0, 5), help="Of --background auto.  [default: 0 to 2, by size]")
@click.option(
    "--palindromic/--no-palindromic",
    default=None,
    help="Require or rule out symmetry.  [default: by evidence]",
)
@click.option(
    "--pseudocount",
    type=click.FloatRange(0),
    default=1.0,
    show_default=True,
    help="Total added to each column; 0 gives the maximum-likelihood estimate.",
)
@click.option("--spacer", metavar="MIN-MAX", callback=_range, help="Find two blocks this far apart.")
@click.option("--seeds", type=click.Choice(SEEDS), help="Where EM starts.  [default: auto]")
@click.option("--restarts", type=int, help="Gibbs chains, or random seeds at each width.  [default: 20]")
@click.option("--mismatches", type=int, help="The most to try in a word.  [default: 1]")
@click.option("--top", type=int, help="How many of the first sequences seed mdscan.  [default: 10]")
@click.option("--keep-repeats", is_flag=True, help="Search simple repeats and duplicated stretches too.")
@shared.mask_lowercase
@click.option("--sites", type=_FILE, help="Write a table of the sites, with posterior probabilities.")
@click.option("--words", type=_FILE, help="With --method words, write the 100 most enriched words.")
@click.option("--report", type=_FILE, help="Draw the logos and the sites' positions: .png, .svg or .pdf.")
@to_option("[default: from the output's extension, or else meme]")
@shared.output
@shared.seed
@shared.threads
@shared.quiet
def command(sequences: str, to: str | None, quiet: bool, **options: Any) -> None:
    """Find motifs in unaligned sequences, such as ChIP-seq peaks or promoters.

    Writes them in MEME format, best first, each with an E-value; 0.05 or less is significant.
    """
    from fastpwm.discovery.pipeline import discover

    paths = {name: options.pop(name) for name in ("output", "sites", "words", "report")}
    inputs = [sequences, *(options[name] for name in ("regions", "controls", "background"))]
    check_files(inputs, paths["output"], paths["sites"], paths["words"], picture=paths["report"])
    if paths["words"] and options["method"] != "words":
        raise click.UsageError("--words goes with --method words")
    if options["controls"]:
        options["controls"] = read_sequences(
            Path(options["controls"]), mask_lowercase=options["mask_lowercase"]
        )
    source = load_sequences(sequences, options)
    with progress_bar("Searching", quiet) as progress:
        found = discover(source, progress=progress, **options)
    if paths["report"]:
        from fastpwm.plot.discovery import discovery_report

        discovery_report(found, paths["report"])
    if paths["words"]:
        from fastpwm.discovery.pipeline import enriched_words

        given = {name: options[name] for name in _WORD_OPTIONS if options[name] is not None}
        enriched_words(found.sequences, **given).save(paths["words"])
    if paths["sites"]:
        found.save_sites(paths["sites"])
    found.save(paths["output"], to)
    say(found.summary(), quiet)
