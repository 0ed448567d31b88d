"""Formats that are a table under a title, or a bare table.

JASPAR, HOMER, HOCOMOCO, CIS-BP, UniPROBE, BEEML, MOODS, Cluster-Buster, gimme, FlyFactorSurvey, ScerTF and
spreadsheets differ only in labels and titles, and are found mixed in one file, so one reader takes them all.
"""

from __future__ import annotations

import math
import re
import warnings
from itertools import takewhile
from typing import get_args

from fastpwm.errors import FastpwmWarning, FormatError
from fastpwm.io.motifs.kinds import Entry, to_motifs
from fastpwm.io.motifs.rows import is_number
from fastpwm.io.motifs.source import BITS_PER_UNIT, Source, excerpt
from fastpwm.io.motifs.tables import Table, find_tables
from fastpwm.models.motif import Kind, Motif

_CISBP_FIELD = re.compile(r"(TF Name|TF|RBP Name|RBP|Gene|Motif|Family|Species)[\s,;\"]+([^\s:].*)")
_UNIPROBE_FIELD = re.compile(r"(Gene|Protein|Motif|Name|Seed k-mer|Enrichment Score):\s+([^\s\"]+)")
_ANY_ROW = re.compile(
    r"^(?:[ \t\"]*[ACGTU]\b)?[-+\d.,;:|eE \t\"\[\]]{6,}\d[ \t\"\]]*$", re.MULTILINE | re.IGNORECASE
)
_ENERGIES = re.compile(r"\benerg(?:y|ies)\b|beeml|probe_r_sqr", re.IGNORECASE)
_SETTING = re.compile(r"\b(\w{1,40})\s*[=:]\s*([^\s,;\"]+)")
_ID_COMMENT = re.compile(r"#\s*ID\s*=\s*(\S+)")
_REPORT_TABLE = re.compile(
    r"(Enrichment score|Energy|Probability|Reverse complement)\b.*matrix", re.IGNORECASE
)


def recognises(source: Source) -> bool:
    return True


def parse(source: Source) -> list[Motif]:
    source.limit_motifs(">")
    tables = _one_per_report(_tables(source))
    # CIS-BP leaves the table empty where it may not pass a motif on.
    withheld = [table for table in tables if table.letters and not table.rows and table.title is None]
    if len(withheld) == len(tables):
        line = next((n for n, text in enumerate(source.lines, 1) if text.strip()), 1)
        found = "a header and no rows" if tables else excerpt(source.head) if source.head else "an empty file"
        raise source.not_motifs(line, f"found {found}; expected motifs, in a format such as JASPAR or MEME")
    if withheld:
        tables = [table for table in tables if table.length or table.title is not None]
        message = f"{source.name}, line {withheld[0].line}: tables skipped as having no rows: {len(withheld)}"
        warnings.warn(message, FastpwmWarning, stacklevel=2)
    first = tables[0]
    if first.title is None and not first.letters:
        lengths = {len(row.values) for row in first.rows}
        if lengths == {1} or (max(lengths) < 3 and len(first.rows) != 4):
            found = "a background" if first.rows[0].letter else "one or two columns of numbers"
            raise source.not_motifs(first.line, f"found what looks like {found}; expected motifs")
    return to_motifs(source, [_entry(source, table) for table in tables])


def _tables(source: Source) -> list[Table]:
    try:
        return list(find_tables(source))
    except FormatError as error:
        # With no sign of a matrix anywhere, this is some other file that happens to hold numbers.
        if not _ANY_ROW.search(source.text):
            raise source.not_motifs(error.line, f"{error.problem}; is this a motif file?") from None
        raise


def _one_per_report(tables: list[Table]) -> list[Table]:
    """UniPROBE's reports give each motif several ways. Keep the probabilities, under the motif's title."""
    captions = [_REPORT_TABLE.match(table.above[-1]) if table.above else None for table in tables]
    if not any(caption and caption[1].lower() == "probability" for caption in captions):
        return tables
    kept, above = [], []
    for table, caption in zip(tables, captions, strict=True):
        if caption:
            above += table.above[:-1]
            if caption[1].lower() != "probability":
                continue
            table.above, above = above, []
        kept.append(table)
    return kept


def _entry(source: Source, table: Table) -> Entry:
    if table.matrix is not None:
        id, *name = table.above[-1][1:].split() or [source.stem]
        return Entry(table, id, " ".join(name), usual_kind="counts")
    entry = Entry(table, source.stem)
    first_row = source.lines[table.rows[0].line - 1] if table.rows else ""
    if (title := table.title) is not None:
        words = _title_words(title, first_row)
        if _is_homer(words, table):
            _read_homer(entry, words)
        elif words:
            entry.id, entry.name = words[0], " ".join(words[1:])
        notes = list(takewhile(lambda text: text[0] != ">", reversed(table.above)))
    else:
        notes = table.above
        _read_free_title(entry, notes, first_row)
        if notes and _ENERGIES.search(notes[-1]):
            entry.kind = "energies"
    for text in notes:
        if text[0] == "#":
            entry.metadata.update(_SETTING.findall(text))
    if table.title is None and (match := next(filter(None, map(_ID_COMMENT.match, notes)), None)):
        entry.id, entry.name = match[1], ""
    if "[" in first_row:
        entry.usual_kind = "counts"
    if entry.metadata:
        _apply_settings(entry)
    return entry


def _apply_settings(entry: Entry) -> None:
    """Take from the metadata what fastpwm's own writers note in comments."""
    settings = entry.metadata
    numbers = ["nsites"]
    if settings.get("kind") in get_args(Kind):
        entry.kind = settings.pop("kind")
        entry.log_base = settings.pop("log_base") if settings.get("log_base") in BITS_PER_UNIT else None
        numbers.append("threshold")
    for key in numbers:
        if is_number(settings.get(key, "")) and math.isfinite(float(settings[key])):
            setattr(entry, key, float(settings.pop(key)))


def _title_words(title: str, first_row: str) -> list[str]:
    """A title's cells. Names hold commas and semicolons, so those count only if the rows use them too."""
    separator = "\t"
    if (
        ";" in first_row
        or ("," in first_row and len(first_row.split()) == 1)
        or ", " in first_row
        or '","' in first_row
    ):
        separator = ";" if ";" in first_row else ","
    cells = title.split(separator)
    if '"' in title:
        cells = [quoted or bare for quoted, bare in re.findall(f'"([^"]*)"|([^"{separator}]+)', title)]
    cells = [cell.strip() for cell in cells if cell.strip()]
    return cells if len(cells) > 2 else " ".join(cells).split()


def _is_homer(words: list[str], table: Table) -> bool:
    return (
        len(words) >= 3
        and is_number(words[2].replace(",", "."))
        and all(
            not row.letter and len(row.values) == 4 and 0 <= min(row.values) <= max(row.values) <= 1
            for row in table.rows
        )
    )


def _read_homer(entry: Entry, words: list[str]) -> None:
    entry.id = words[1]
    if (factor := re.split(r"[(/]", words[1].rpartition("BestGuess:")[2])[0]) != entry.id:
        entry.name = factor
    entry.table.orientation, entry.kind = "tall", "probabilities"
    threshold = float(words[2].replace(",", ".")) * BITS_PER_UNIT["e"]
    entry.threshold = threshold if math.isfinite(threshold) else None
    entry.metadata["consensus"] = words[0]
    entry.metadata.update(zip(("log_pvalue", "gapped", "occurrences", "statistics"), words[3:], strict=False))


def _read_free_title(entry: Entry, lines: list[str], first_row: str) -> None:
    cisbp = {match[1]: match[2] for text in lines if (match := _CISBP_FIELD.fullmatch(text.rstrip(',;"\t ')))}
    uniprobe = dict(pair for text in lines for pair in _UNIPROBE_FIELD.findall(text))
    if uniprobe or (cisbp and entry.table.letters):
        fields = entry.metadata = uniprobe or cisbp
        keys = ("Gene", "Protein", "Motif", "Name") if uniprobe else ("Motif", "Gene", "TF", "RBP")
        entry.id = next((fields[key] for key in keys if key in fields), entry.id)
        entry.name = next((fields[key] for key in ("TF Name", "RBP Name", "Name") if key in fields), "")
        return
    plain = [text for text in lines if text[0].isalnum() and not text.lower().startswith("sep=")]
    remarks = [
        text[1:] for text in lines if text[0] == "#" and not re.match(r"#\s*\w+\s*(=|:\s)|#\W*$", text)
    ]
    for text in plain[-1:] or remarks[-1:]:
        # BEEML follows the name with statistics.
        if words := _title_words(re.split(r",\s*\w+\s*=", text)[0].strip(), first_row):
            entry.id, entry.name = words[0], " ".join(words[1:])
