"""Writing motifs for other tools."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastpwm.errors import FastpwmWarning, InputError
from fastpwm.io.files import PathLike, uncompressed_name, write_text
from fastpwm.io.motifs import writers
from fastpwm.models.background import BackgroundLike, as_background
from fastpwm.models.flatten import as_motifs
from fastpwm.models.library import Models
from fastpwm.models.motif import Motif


class Writer(NamedTuple):
    text: Callable[[Motif], str]
    #: The file extensions that imply the format.
    suffixes: tuple[str, ...]


WRITERS = {
    "meme": Writer(writers.meme, (".meme",)),
    "jaspar": Writer(writers.jaspar, (".jaspar", ".pfm")),
    "transfac": Writer(writers.transfac, (".transfac", ".tf")),
    "homer": Writer(writers.homer, (".homer", ".motif", ".motifs")),
    "hocomoco": Writer(writers.hocomoco, (".hocomoco", ".pcm")),
    "hocomoco-pwm": Writer(writers.hocomoco_pwm, ()),
    "uniprobe": Writer(writers.uniprobe, (".uniprobe",)),
    "beeml": Writer(writers.beeml, (".beeml",)),
    "psam": Writer(writers.psam, (".psam", ".mxr")),
    "table": Writer(writers.table, (".tsv",)),
}
FORMATS = (*WRITERS, "json")

HOMER_PVALUE = 1e-4


def format_of(path: PathLike | None) -> str | None:
    """The format that a file's extension implies, if any."""
    suffix = uncompressed_name(path).suffix.lower() if path else ""
    implied = (format for format, writer in WRITERS.items() if suffix in writer.suffixes)
    return "json" if suffix == ".json" else next(implied, None)


def write_motifs(
    motifs: Models,
    path: PathLike | None,
    format: str | None = None,
    *,
    background: BackgroundLike = None,
    pvalue: float | None = None,
) -> None:
    """Write motifs or other models, converted to the kind of values that the format holds.

    A warning names whatever changes a scan and the format cannot hold: pair terms, the balance between modes,
    thresholds, and being RNA. "table" keeps a `Motif` exactly, and "json" keeps any model exactly.

    Parameters
    ----------
    path : path or None
        None and "-" are standard output. The extension sets the compression.
    format : str, optional
        "meme", "jaspar", "transfac", "homer", "hocomoco", "hocomoco-pwm", "uniprobe", "beeml", "psam",
        "table" or "json". By default it follows the extension.
    background : optional
        For "meme", the background that its header states. Uniform by default.
    pvalue : float, optional
        For "homer", the p-value that sets each threshold. By default a motif keeps its own threshold, and
        one that has none gets that of 1e-4. A motif too short to reach it gets its best score.
    """
    write_text(path, format_motifs(motifs, format or format_of(path), background=background, pvalue=pvalue))


def format_motifs(
    motifs: Models, format: str | None, *, background: BackgroundLike = None, pvalue: float | None = None
) -> str:
    """The text that `write_motifs` writes."""
    if format is None or (format := format.lower()) not in FORMATS:
        found = f"found the format {format!r}" if format else "the file name does not imply a format"
        raise InputError(f"{found}; give one of {', '.join(FORMATS)}")
    if pvalue is not None and format != "homer":
        raise InputError(f"a p-value sets HOMER's thresholds, and the {format} format has none")
    if format == "json":
        from fastpwm.io.model_file import format_document

        return format_document(motifs)
    plain = as_motifs(motifs)
    rna = all(motif.rna for motif in plain)
    for motif in plain:
        if (
            motif.kind == "scores"
            and format != "table"
            and not (motif.is_consensus and format not in ("beeml", "psam"))
        ):
            raise InputError(
                f"motif {motif.id} holds scores with no physical scale, which the {format} format cannot; "
                "write it as table or json"
            )
    if format not in ("table", "homer") and any(motif.threshold is not None for motif in plain):
        _warn(f"the {format} format leaves out the motifs' own thresholds")
    if format != "table" and any(motif.rna for motif in plain) and not (format == "meme" and rna):
        _warn(f"RNA motifs are written as DNA in this {format} file; scan them with --strand +")
    if format == "homer":
        plain = [_with_homer_threshold(motif, pvalue) for motif in plain]
    text = "".join(map(WRITERS[format].text, plain))
    if format == "meme":
        return writers.meme_header(rna, as_background(background)) + text
    if format == "psam":
        if len(plain) > 1:
            _warn("MatrixREDUCE reads one matrix per file, and this has several; choose one with --select")
            text = f"<psams>\n{text}</psams>\n"
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + text
    return text


def _warn(message: str) -> None:
    warnings.warn(message, FastpwmWarning, stacklevel=4)


def _with_homer_threshold(motif: Motif, pvalue: float | None) -> Motif:
    from fastpwm.models.distribution import score_distribution

    own = motif.threshold if pvalue is None else None
    if own is not None and motif.kind == "probabilities":
        return motif
    written = replace(motif, values=motif.frequencies(), kind="probabilities", threshold=0.0)
    scored = written.own_scoring()
    scores = scored.values
    best = scores.max(axis=1).sum()
    if own is not None and motif.is_consensus:
        losses = np.sort(np.ptp(scores, axis=1))[::-1]
        threshold = best - losses[: max(0, int(motif.width - own))].sum() - 0.1
    elif own is not None:
        threshold = own
    else:
        # HOMER sums single-precision scores, so leave the best site a margin.
        threshold = min(
            score_distribution(scored).threshold(HOMER_PVALUE if pvalue is None else pvalue), best - 0.01
        )
    return replace(written, threshold=float(threshold))
