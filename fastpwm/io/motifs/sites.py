"""Aligned sites: FASTA as JASPAR gives them, or one site a line with an optional weight."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from fastpwm.io.files import PathLike
from fastpwm.io.motifs.rows import counts_up, is_number, parse_row, split_fields
from fastpwm.io.motifs.source import Source, excerpt, open_source
from fastpwm.models.build import from_sites
from fastpwm.models.motif import Motif

#: Records longer than this, given where motifs belong, are far more likely to be sequences to scan.
MAX_SITE_WIDTH = 50

_SITE = re.compile(r"[ACGTURYSWKMBDHVN.-]+", re.IGNORECASE)
_FASTA = re.compile(r"(?:[#;].*\n\s*)*>.*\n\s*[A-Za-z.-]{3,}[ \t]*$", re.MULTILINE)
_WEIGHT = re.compile(r"(weight|count|read|occurrence)s?|n|freq(uency)?", re.IGNORECASE)
_CAPITALS = re.compile(r"[a-z.-]*([A-Z][A-Z.-]*)[a-z.-]*")
_SWAPPED = "are the motif and sequence arguments swapped? (For aligned sites, use `fastpwm build`.)"


class Sites(NamedTuple):
    """Sites of one length, their weights if the file has any, and what the file calls them."""

    sites: list[str]
    weights: list[float] | None
    id: str
    name: str


def recognises(source: Source) -> bool:
    return bool(_FASTA.match(source.head)) and not re.search(r"^[^>#;\n]*\d", source.head, re.MULTILINE)


def parse(source: Source) -> list[Motif]:
    refuse_sequences(source)
    found = _parse_sites(source)
    with source.at(1):
        return [from_sites(found.sites, id=found.id, name=found.name)]


def refuse_sequences(source: Source) -> None:
    """Raise if the start of the text is FASTQ, or FASTA that cannot be the sites of one motif."""
    if re.match(r"@.*\n[A-Za-z.]+\n\+", source.head):
        raise source.not_motifs(1, f"found FASTQ reads where motifs were expected; {_SWAPPED}")
    if recognises(source):
        words = _motif_parts(
            _fasta_records(source.head.split("\n"))[2][:-1] or [source.head.partition("\n")[2]]
        )
        if len(set(map(len, words))) > 1 or len(words[0]) > MAX_SITE_WIDTH or source.head.count(">") == 1:
            raise source.not_motifs(1, f"found FASTA sequences where motifs were expected; {_SWAPPED}")


def read_sites(path: PathLike) -> Sites:
    """Read aligned sites from FASTA, or from lines that each hold a site and perhaps its weight.

    Where every site has a run of capitals of one length, lower-case flanks are dropped, as in JASPAR's files.
    """
    return _parse_sites(open_source(path))


def _parse_sites(source: Source) -> Sites:
    id, name, weights = source.stem, "", None
    if re.search(r"^[ \t]*>", source.head, re.MULTILINE):
        lines, titles, words = _fasta_records(source.lines)
        # JASPAR heads each site with the motif's ID and name, then a number.
        labels = {tuple(title.split()[:2]) for title in titles}
        if len(titles) > 1 and len(labels) == 1 and len(label := labels.pop()) == 2:
            id, name = label
    else:
        lines, words, weights = _listed_sites(source)
    if not words:
        raise source.error(1, "found no sites; expected FASTA, or one site a line")
    words = _motif_parts(words)
    for line, word in zip(lines, words, strict=True):
        if not _SITE.fullmatch(word):
            raise source.error(line, f"found {excerpt(word)}; expected a site in DNA or RNA letters")
        if len(word) != len(words[0]):
            raise source.error(
                line, f"found a site of {len(word)} bases; expected {len(words[0])}, as sites must be aligned"
            )
    return Sites(words, weights, id, name)


def _fasta_records(lines: list[str]) -> tuple[list[int], list[str], list[str]]:
    starts, titles = [], []
    pieces: list[list[str]] = []
    for line, text in enumerate(map(str.strip, lines), 1):
        if text.startswith(">"):
            starts.append(line)
            titles.append(text[1:])
            pieces.append([])
        elif pieces and not text.startswith(("#", ";")):
            pieces[-1] += text.split()
    return starts, titles, ["".join(piece) for piece in pieces]


def _motif_parts(words: list[str]) -> list[str]:
    cores = [match[1] for match in map(_CAPITALS.fullmatch, words) if match]
    return cores if len(cores) == len(words) and len(set(map(len, cores))) == 1 else words


def _listed_sites(source: Source) -> tuple[list[int], list[str], list[float] | None]:
    rows = [(line, fields) for line, text in enumerate(source.lines, 1) if (fields := split_fields(text))]
    if not rows:
        return [], [], None
    last_line, last = rows[-1]
    candidates = [at for at, field in enumerate(last) if _SITE.fullmatch(field)]
    if not candidates:
        raise source.error(
            last_line, f"found {excerpt(' '.join(last))}; expected a site in DNA or RNA letters"
        )
    column = max(candidates, key=lambda at: len(last[at]))
    numeric = [at for at, field in enumerate(last) if is_number(field)]
    # A title and a header may come first. A mistyped first site still looks like data, and is refused below.
    start = next((at for at, (_, fields) in enumerate(rows[:9]) if _like_data(fields, last, column)), 0)
    if start > 1 and any(map(_WEIGHT.fullmatch, rows[start - 2][1])) and is_number(rows[start - 1][1][-1]):
        start -= 1
    header = rows[start - 1][1] if start and len(rows[start - 1][1]) == len(last) else None
    rows, weights = rows[start:], []
    if numeric[:1] == [0] and len(rows) > 2 and all(is_number(fields[0]) for _, fields in rows):
        numeric = numeric[counts_up([float(fields[0]) for _, fields in rows]) :]
    if header:
        numeric = [at for at in numeric if _WEIGHT.fullmatch(header[at])] or numeric
    if len(numeric) > 1 or (header and numeric and not _WEIGHT.fullmatch(header[numeric[0]])):
        raise source.error(
            last_line,
            f"cannot tell which number of {excerpt(source.lines[last_line - 1])} is a weight, if any; "
            "head that column 'weight', or remove the others",
        )
    for line, fields in rows:
        if len(fields) != len(last):
            raise source.error(
                line, f"found {len(fields)} columns; expected {len(last)}, as on the last line"
            )
        if numeric:
            weight = parse_row(source, line, [fields[numeric[0]]])
            if weight is None or not 0 <= weight.values[0] < math.inf:
                raise source.error(
                    line, f"found the weight {excerpt(fields[numeric[0]])}; expected a number, 0 or more"
                )
            weights.append(weight.values[0])
    return [line for line, _ in rows], [fields[column] for _, fields in rows], weights or None


def _like_data(fields: list[str], example: list[str], column: int) -> bool:
    site, word = example[column], "".join(fields[column : column + 1]).upper()
    if len(word) == len(site) and _SITE.fullmatch(word):
        return True
    if any(map(is_number, example)):
        return list(map(is_number, fields)) == list(map(is_number, example))
    bases = sum(map(word.count, "ACGTU"))
    return len(fields) == len(example) and (bases >= 0.8 * len(word) > 0 or bases >= max(len(site) - 1, 5))
