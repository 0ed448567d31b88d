"""The text of one motif, in each format that can be written."""

from __future__ import annotations

import math
from collections.abc import Iterable
from html import escape

import numpy as np

from fastpwm.models.background import Background
from fastpwm.models.iupac import degenerate_word
from fastpwm.models.motif import MANY_SITES, Motif
from fastpwm.models.terms import BASES, Floats


def _numbers(values: Iterable[float], separator: str = "\t") -> str:
    # Adding 0 turns minus zero into zero.
    return separator.join(f"{value + 0:.12g}" for value in values)


def _fixed(values: Floats, separator: str = "\t") -> str:
    """Without exponents, which several tools' parsers do not take."""
    return separator.join(
        [
            str(int(v)) if v.is_integer() else np.format_float_positional(v, 10, trim="-")
            for v in values.tolist()
        ]
    )


def _id(motif: Motif) -> str:
    return "_".join(motif.id.split()) or "motif"


def _title(motif: Motif, separator: str = " ") -> str:
    return f"{_id(motif)}{separator}{' '.join(motif.name.split())}".strip()


def _lines(*lines: str) -> str:
    return "\n".join(lines) + "\n"


def _wide(values: Floats, letters: str, label: str) -> list[str]:
    return [
        label.format(letter) + _numbers(row) for letter, row in zip(letters, values.T.tolist(), strict=True)
    ]


def meme_header(rna: bool, background: Background) -> str:
    letters = "ACGU" if rna else BASES
    frequencies = " ".join(
        f"{base} {value:.6f}" for base, value in zip(letters, background.frequencies, strict=True)
    )
    strands = "strands: +" if rna else "strands: + -"
    return _lines(
        "MEME version 4",
        "",
        f"ALPHABET= {letters}",
        "",
        strands,
        "",
        "Background letter frequencies",
        frequencies,
        "",
    )


def meme(motif: Motif) -> str:
    fields = f"alength= 4 w= {motif.width}"
    if sites := motif.site_count if motif.kind in ("counts", "probabilities") else MANY_SITES:
        # Biopython and older MEME programs take only whole numbers here.
        fields += f" nsites= {max(1, round(sites))}"
    fields += f" E= {motif.metadata.get('evalue', 0)}"
    rows = [" " + " ".join(f"{value:.10f}" for value in row) for row in motif.frequencies().tolist()]
    url = [f"URL {motif.metadata['url']}"] if motif.metadata.get("url") else []
    return _lines(f"MOTIF {_title(motif)}", f"letter-probability matrix: {fields}", *rows, *url, "")


def jaspar(motif: Motif) -> str:
    rows = [f"{base}  [ {_fixed(row, ' ')} ]" for base, row in zip(BASES, motif.counts().T, strict=True)]
    return _lines(">" + _title(motif, "\t"), *rows)


def transfac(motif: Motif) -> str:
    name = " ".join(motif.name.split())
    codes = degenerate_word(motif.frequencies())
    rows = [
        f"{at:02}  {_fixed(row, '  ')}  {code}"
        for at, (row, code) in enumerate(zip(motif.counts(), codes, strict=True), 1)
    ]
    labels = [f"AC  {_id(motif)}", "XX", f"ID  {_id(motif)}", "XX", *([f"NA  {name}", "XX"] if name else [])]
    return _lines(*labels, "P0  A  C  G  T", *rows, "XX", "//")


def homer(motif: Motif) -> str:
    """`motif` holds probabilities and a threshold."""
    assert motif.threshold is not None
    word = motif.degenerate_consensus.replace("U", "T")
    return _lines(f">{word}\t{_id(motif)}\t{motif.threshold * math.log(2):.8f}", *map(_fixed, motif.values))


def hocomoco(motif: Motif) -> str:
    return _lines(f">{_title(motif)}", *map(_fixed, motif.counts()))


def hocomoco_pwm(motif: Motif) -> str:
    """Natural-log odds against a uniform background, with HOCOMOCO's pseudocount of ln N for N sites."""
    if motif.kind == "log-odds":
        odds = motif.values * math.log(2)
    else:
        counts = motif.counts()
        totals = counts.sum(axis=1, keepdims=True)
        pseudocount = np.log(np.maximum(totals, 2))
        odds = np.log((4 * counts + pseudocount) / (totals + pseudocount))
    return _lines(f">{_title(motif)}", *map(_numbers, odds))


def uniprobe(motif: Motif) -> str:
    name = f"  Name:  {'_'.join(motif.name.split())}" if motif.name.strip() else ""
    title = f"Protein:  {_id(motif)}  Motif:  {motif.consensus}{name}"
    return _lines(title, *_wide(motif.frequencies(), BASES, "{}:\t"), "")


def beeml(motif: Motif) -> str:
    return _lines(f"# {_title(motif)}, kind = energies", *_wide(motif.energies(), BASES, "{}\t"))


def psam(motif: Motif) -> str:
    return _lines(
        "<matrix_reduce>",
        f"<meta><id>{escape(_id(motif))}</id><name>{escape(' '.join(motif.name.split()))}</name></meta>",
        f"<directionality>{'forward' if motif.rna else 'both'}</directionality>",
        f"<psam_length>{motif.width}</psam_length>",
        f"<optimal_sequence>{motif.consensus.replace('U', 'T')}</optimal_sequence>",
        "<psam>",
        "# A\tC\tG\tT",
        *map(_numbers, np.exp(-motif.energies())),
        "</psam>",
        "</matrix_reduce>",
    )


def table(motif: Motif) -> str:
    settings: dict[str, object] = {"kind": motif.kind, "nsites": motif.nsites, "threshold": motif.threshold}
    if motif.kind == "log-odds":
        settings["log_base"] = "2"
    return _lines(
        ">" + _title(motif, "\t"),
        "# " + " ".join(f"{key}={value}" for key, value in settings.items() if value is not None),
        "\t".join(["Pos", *motif.letters]),
        *(
            "\t".join([str(at), *(repr(value).removesuffix(".0") for value in row)])
            for at, row in enumerate(motif.values.tolist(), 1)
        ),
    )
