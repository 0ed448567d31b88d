"""Formats that are a table under a title, or a bare table.

JASPAR, HOMER, HOCOMOCO, CIS-BP, UniPROBE, BEEML, MOODS, Cluster-Buster, gimme, FlyFactorSurvey, ScerTF and
spreadsheets differ only in labels and titles, and are found mixed in one file, so one reader takes them all.
"""

from __future__ import annotations

import math
import re
import warnings
from typing import Any, get_args

from fastpwm.errors import FastpwmWarning
from fastpwm.io.motifs.kinds import Entry, to_motifs
from fastpwm.io.motifs.rows import is_number
from fastpwm.io.motifs.source import BITS_PER_UNIT, Source, excerpt
from fastpwm.io.motifs.tables import Table, find_tables
from fastpwm.models.motif import Kind, Motif

_CISBP_FIELD = re.compile(r"(TF Name|TF|RBP Name|RBP|Gene|Motif|Family|Species)[\s,;\"]+([^\s:].*)")
_UNIPROBE_FIELD = re.compile(r"(Gene|Protein|Motif|Seed k-mer|Enrichment Score):\s*(\S+)")
_SETTING = re.compile(r"(\w+)\s*[=:]\s*([^\s,;\"]+)")
_REPORT_TABLE = re.compile(
    r"(Enrichment score|Energy|Probability|Reverse complement)\b.*matrix", re.IGNORECASE
)


def recognises(source: Source) -> bool:
    return True


def parse(source: Source) -> list[Motif]:
    tables = _one_per_report(list(find_tables(source)))
    # CIS-BP leaves the table empty where it may not pass a motif on.
    withheld = [table for table in tables if table.letters and not table.rows]
    if withheld and len(withheld) < len(tables):
        tables = [table for table in tables if table.rows or not table.letters]
        message = (
            f"{source.name}: skipped {len(withheld)} tables with no rows, first at line {withheld[0].line}"
        )
        warnings.warn(message, FastpwmWarning, stacklevel=2)
    if not tables:
        line = next((n for n, text in enumerate(source.lines, 1) if text.strip()), 1)
        found = excerpt(source.head) if source.head else "an empty file"
        raise source.error(line, f"found {found}; expected motifs, in a format such as JASPAR or MEME")
    return to_motifs(source, [_entry(source, table) for table in tables])


def _one_per_report(tables: list[Table]) -> list[Table]:
    """UniPROBE's full reports give each motif several ways. Keep the probabilities, under the motif's title."""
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
    entry = Entry(table, source.stem)
    if (title := table.title) is not None:
        words = _title_words(title)
        if _is_homer(words, table):
            _read_homer(entry, words)
        elif words:
            entry.id, entry.name = words[0], " ".join(words[1:])
        after_title = max(index for index, text in enumerate(table.above) if text[0] == ">") + 1
        notes = table.above[after_title:]
    else:
        notes = table.above
        _read_free_title(entry, notes)
    for text in notes:
        if text[0] == "#":
            entry.metadata.update(_SETTING.findall(text))
    if table.rows and "[" in source.lines[table.rows[0].line - 1]:
        entry.usual_kind = "counts"
    if "probe_r_sqr" in entry.metadata or (
        title is None and notes and re.search(r"(?i)\benerg(y|ies)\b|beeml", notes[-1])
    ):
        entry.kind = "energies"
    apply_settings(source, entry)
    return entry


def apply_settings(source: Source, entry: Entry) -> None:
    """Take from the metadata what fastpwm's own writers note there."""
    settings = entry.metadata
    if settings.get("kind") in get_args(Kind):
        entry.kind = settings.pop("kind")
        entry.log_base = settings.pop("log_base") if settings.get("log_base") in BITS_PER_UNIT else None
    if settings.get("alphabet") == "RNA":
        entry.rna = bool(settings.pop("alphabet"))
    for key in ("nsites", "threshold") if entry.kind else ("nsites",):
        if is_number(settings.get(key, "")) and math.isfinite(float(settings[key])):
            setattr(entry, key, float(settings.pop(key)))


def _title_words(title: str) -> list[str]:
    title = title.rstrip(',;"\t ')
    if "\t" in title:
        cells = title.split("\t")
        words = cells if len(cells) > 2 else title.split(None, 1)
    else:
        # A spreadsheet puts its own separator where the tabs were.
        words = re.split(r'\s+|"?;"?|"?,"?' if " " not in title else r"\s+", title)
    return [word.strip('" ') for word in words if word.strip('" ')]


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


def _read_free_title(entry: Entry, lines: list[str]) -> None:
    fields: dict[str, Any] = {}
    for text in lines:
        if match := _CISBP_FIELD.fullmatch(text.rstrip(',;"\t ')):
            fields[match[1]] = match[2]
        fields.update(_UNIPROBE_FIELD.findall(text))
    if fields:
        entry.metadata.update(fields)
        keys = (
            ("Gene", "Protein", "Motif")
            if "Enrichment Score" in fields
            else ("Motif", "Protein", "Gene", "TF")
        )
        entry.id = next((fields[key].split()[0] for key in keys if key in fields), entry.id)
        entry.name = fields.get("TF Name") or fields.get("RBP Name", "")
        return
    plain = [text for text in lines if text[0].isalnum() and not text.lower().startswith("sep=")]
    remarks = [text[1:] for text in lines if text[0] == "#" and not _SETTING.match(text[1:].strip())]
    for text in plain[-1:] or remarks[-1:]:
        # BEEML follows the name with statistics.
        words = _title_words(re.split(r",\s*\w+\s*=", text)[0].strip())
        if words:
            entry.id, entry.name = words[0], " ".join(words[1:])
