"""fastpwm scan"""

from __future__ import annotations

import warnings
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.cluster import cluster_options, connected
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.cli.sequence_input import load_sequences
from fastpwm.errors import FastpwmWarning
from fastpwm.io.files import refuse_overwriting, write_text
from fastpwm.scanning.composition import is_auto, resolve_background
from fastpwm.scanning.output.formats import FORMATS, format_name
from fastpwm.scanning.output.writing import write_scan
from fastpwm.scanning.scanner import Scanner, pop_search_options
from fastpwm.scanning.search import Search
from fastpwm.scanning.tally import Tally

#: How far the input's GC content may be from the background's before p-values mislead enough to say so.
GC_GAP = 0.1


@click.command("scan", short_help="Find the sites of motifs in sequences.")
@click.argument("motifs")
@shared.sequences
@click.argument("more", metavar="[SEQS]...", type=shared.INPUT, nargs=-1)
@shared.thresholds(short_motifs="skip")
@click.option("--best", is_flag=True, help="Keep only the best hit of each motif in each sequence.")
@shared.regions
@shared.prior
@shared.scoring
@motif_options
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="[default: from the extension, or tsv]",
)
@click.option("--matched-sequence", is_flag=True, help="Add each site's letters, as read on its own strand.")
@click.option("--qvalues", is_flag=True, help="Add each motif's false discovery rates. Scans twice.")
@click.option(
    "--matrix",
    type=click.Choice(["counts", "scores"]),
    help="Write a sparse matrix (.mtx) of sequences by motifs instead: numbers of hits, or best scores.",
)
@shared.output
@shared.threads
@cluster_options
@click.option(
    "--parts-only",
    is_flag=True,
    help="Leave the hits of one or several SEQS in --parts, and list their folders.",
)
@shared.quiet
def command(
    motifs: str, sequences: str, more: tuple[str, ...], parts_only: bool, quiet: bool, **options: Any
) -> None:
    """Find the sites of MOTIFS in SEQS, a FASTA, FASTQ or 2bit file.

    Coordinates are 0-based and half-open, on the forward strand, but 1-based in the formats gff3 and fimo.
    Scores are log2 odds.
    """
    if more and not parts_only:
        raise click.UsageError(f"found the extra argument {more[0]}; several SEQS need --parts-only")
    if parts_only and (options["parts"] is None or options["format"] or options["matrix"]):
        raise click.UsageError("--parts-only needs --parts, and takes no --format or --matrix")
    format, matrix = options.pop("format"), options.pop("matrix")
    if matrix:
        _check_matrix(format, options, [motifs, sequences, options["regions"], options["prior"]])
    with connected(options, quiet) as cluster:
        if parts_only:
            _write_parts(load_motifs(motifs, options), [sequences, *more], cluster | options)
        else:
            _scan(load_motifs(motifs, options), sequences, format, matrix, quiet, cluster, options)


def _write_parts(library: Any, genomes: list[str], options: dict[str, Any]) -> None:
    from fastpwm.scanning.cluster.tasks import scan_parts

    refuse_overwriting(output := options.pop("output"), [*genomes, options["regions"], options["background"]])
    with warnings.catch_warnings(record=True) as notes:
        rows = [("genome", "parts"), *zip(genomes, scan_parts(library, genomes, **options), strict=True)]
    for note in dict.fromkeys(str(note.message) for note in notes):
        say(f"fastpwm: {note}".replace("short_motifs='best'", "--short-motifs best"), quiet=False)
    write_text(output, "".join(f"{genome}\t{folder}\n" for genome, folder in rows))


def _scan(
    library: Any,
    sequences: str,
    format: str | None,
    matrix: str | None,
    quiet: bool,
    sharding: dict[str, Any],
    options: dict[str, Any],
) -> None:
    masked, source = options["mask_lowercase"], load_sequences(sequences, options)
    output, automatic = options.pop("output"), is_auto(options["background"])
    wanted = pop_search_options(options)
    wanted["matched_sequence"] |= format_name(output, format) == "fimo"
    if sharding:
        from fastpwm.scanning.cluster.runner import Cluster
        from fastpwm.scanning.cluster.shards import as_shardable
        from fastpwm.scanning.cluster.tasks import ShardedSearch, ShardTally

        cluster, source = Cluster(**sharding), as_shardable(source, None, masked)
    resolve = cluster.background if sharding else resolve_background
    options["background"] = resolve(options["background"], source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FastpwmWarning)  # said below, with the option's name here
        scanner = Scanner(library, **options)
    with progress_bar("Scanning", quiet) as progress:
        if sharding:
            tally: Tally = (counter := ShardTally(progress, source))
            search: Search = ShardedSearch(cluster, scanner, source, counter.add, **wanted)
        else:
            tally = Tally(progress, passes=1 + wanted["qvalues"])
            search = Search(scanner, source, watch=tally.watch, **wanted)
        if matrix:
            from fastpwm.scanning.output.matrix import write_matrix

            found = f"{counted(write_matrix(search, output, matrix), 'cell')} with hits"
        else:
            found = counted(write_scan(search, output, format), "hit")
    scanned, length = counted(tally.records, "sequence"), tally.length
    if (regions := source.regions) is not None:
        scanned, length = counted(len(regions), "region"), int((regions.end - regions.start).sum())
    background = scanner.grids[0].background
    say(
        f"{found} of {counted(len(library), 'motif')} in {scanned} "
        f"({counted(length, 'base')}, {tally.gc:.0%} GC); background: {background}",
        quiet,
    )
    if tally.bases.sum() >= 1000 and abs(tally.gc - background.gc) > GC_GAP:
        # With regions, auto means the genome, which may be just as far from them.
        own = ",".join(f"{share / 2:.2f}" for share in (1 - tally.gc, tally.gc, tally.gc, 1 - tally.gc))
        advice = "auto" if regions is None and not automatic else own
        say(
            f"The GC content is far from the background's, which skews p-values; try --background {advice}.",
            quiet,
        )
    if scanner.cutoffs.short and options["short_motifs"] == "skip":
        say(f"{scanner.short_motif_note('--short-motifs best')}.", quiet)


def _check_matrix(format: str | None, options: dict[str, Any], inputs: list[str | None]) -> None:
    from fastpwm.scanning.output.matrix import label_files

    if format or options["qvalues"] or options["matched_sequence"]:
        raise click.UsageError("--matrix has no columns for --format, --qvalues or --matched-sequence to set")
    for path in label_files(options["output"]):
        refuse_overwriting(path, inputs)
