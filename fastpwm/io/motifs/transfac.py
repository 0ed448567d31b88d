"""TRANSFAC and its dialects: JASPAR's, RSAT's, PRODORIC's, SwissRegulon's and STAMP's."""

from __future__ import annotations

import re

from fastpwm.io.motifs.kinds import Entry, to_motifs
from fastpwm.io.motifs.rows import is_number, not_a_row, parse_row, split_fields, tall_block
from fastpwm.io.motifs.source import Source
from fastpwm.io.motifs.tables import Table, column_letters
from fastpwm.models.motif import Motif
from fastpwm.models.terms import MAX_WIDTH

_HEADER = re.compile(r'^[ "]*P[0O]\W+[A-Z]\W+[A-Z]\W', re.MULTILINE | re.IGNORECASE)
_LABEL = re.compile(r'^[ "]*(AC|ID|NA|DE)[ \t",;]', re.MULTILINE)
_DIVIDER = re.compile(r'^[ "]*(XX|//)[ \t",;]*$', re.MULTILINE)
_TAG = re.compile(r'([A-Z]{2})(?:[\s",;]+(.*))?')
_NOTE = re.compile(r"([\w.]+)\s*:\s*(.*)")
_SITES = re.compile(r"(\d{1,9}(?:\.\d+)?)(?:$|\s+(?:\w+\s+){0,3}(?:sites|sequences|elements))")


def recognises(source: Source) -> bool:
    head = source.head
    return bool(_LABEL.search(head) and (_HEADER.search(head) or _DIVIDER.search(head)))


def parse(source: Source) -> list[Motif]:
    source.limit_motifs("P0", "PO")
    records: list[tuple[Table, dict[str, list[str]]]] = [(Table(), {})]
    # Where "//" is left out, a repeated label is all that marks the next record.
    openers = ("AC", "ID") if "\n//" in source.text else ("AC", "ID", "NA", "DE")
    read_to = 0
    for line, raw in enumerate(source.lines, 1):
        if line <= read_to or raw == "XX":
            continue
        table, tags = records[-1]
        text = raw.strip(' \t",;')
        if text[:1].isdigit() or text[:1] == "-":
            fields = split_fields(raw)
            if len(fields) > 1 and sum(map(is_number, fields[:3])) > 1:
                # Whatever follows the fourth value is a consensus letter, or PRODORIC's stray characters.
                row = parse_row(source, line, fields[:5] if table.letters else fields)
                if row is None:
                    raise not_a_row(source, line)
                if table.matrix is not None:
                    raise source.error(line, "found a row after the end of the matrix; expected // or a tag")
                table.add(source, row)
        elif text.startswith("//"):
            records.append((Table(), {}))
        elif text[:1] in "Pp" and _HEADER.match(text):
            if table.length:
                raise source.error(line, "found a second matrix in one record; expected // before it")
            read_to = _read_header(source, line, table)
        elif tag := _TAG.fullmatch(text):
            if tag[1] in openers and tag[1] in tags and table.length:
                records.append((Table(), {}))
                table, tags = records[-1]
            if tag[2]:
                tags.setdefault(tag[1], []).append(tag[2])
            if tag[1] in openers:
                table.line = table.line or line
        elif table.rows and sum(map(is_number, split_fields(text))) >= 4 and table.rows[-1].line == line - 1:
            raise not_a_row(source, line)
    entries = [_entry(source, table, tags) for table, tags in records if table.line]
    if not entries:
        raise source.error(1, "found no matrix; expected a P0 line and numbered rows")
    return to_motifs(source, entries)


def _read_header(source: Source, line: int, table: Table) -> int:
    """Read the P0 line and, if they are tidy, the rows below it. Returns the last line read."""
    lines, table.line = source.lines, line
    if (letters := lines[line - 1].split()[1:]) != ["A", "C", "G", "T"]:
        fields = split_fields(lines[line - 1])[1:]
        table.letters = column_letters(fields) or fields
        source.base_order(table.letters, line)
        return line
    table.letters, end = letters, line
    while end < len(lines) and lines[end][:1].isdigit() and end - line < MAX_WIDTH:
        end += 1
    if end < len(lines) and lines[end] in ("XX", "//"):
        table.matrix = tall_block(lines[line:end], numbered=True)
    return line if table.matrix is None else end


def _entry(source: Source, table: Table, tags: dict[str, list[str]]) -> Entry:
    table.letters = table.letters or list("ACGT")
    notes = {tag: "\n".join(values) for tag, values in tags.items() if tag != "CC"}
    for note in tags.get("CC", ()):
        if match := _NOTE.fullmatch(note):
            notes[match[1]] = match[2]
        else:
            notes["CC"] = f"{notes.get('CC', '')}\n{note}".lstrip()
    labels = {tag: tags[tag][0] for tag in ("AC", "ID", "NA") if tag in tags}
    description = tags["DE"][0].partition(";")[0].split() if "DE" in tags else []
    id = next(iter(labels.values()), None) or (description or [source.stem])[0]
    name = labels.get("NA", id)
    if name == id and (name := labels.get("ID", id)) == id:
        name = " ".join(word for word in description if word != id)
    entry = Entry(table, id, name, usual_kind="counts", metadata=notes)
    if sites := _SITES.match(notes.get("nb_sites") or notes.get("BA", "")):
        entry.nsites = float(sites[1]) or None
    return entry
