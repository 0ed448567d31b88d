"""The MEME Suite's text: the minimal format, and the reports of MEME, STREME and DREME that contain it."""

from __future__ import annotations

import math
import re

from fastpwm.io.motifs.kinds import Entry, to_motifs
from fastpwm.io.motifs.rows import is_number, not_a_row, parse_row, split_fields, tall_block
from fastpwm.io.motifs.source import Source, excerpt
from fastpwm.io.motifs.tables import Table
from fastpwm.io.table_cells import MISSING
from fastpwm.models.motif import Motif

_MOST_BITS = 10
_SIGNATURE = re.compile(
    r'^[ \t"]*(MEME[ \t]+version|letter-probability matrix|log-odds matrix:)', re.I | re.M
)
_MATRIX = re.compile(r"(letter-probability|log-odds)\s+matrix", re.IGNORECASE)
_FIELD = re.compile(r'\b(\w{1,9})\s*=[\s",;]*([^\s=";]+?)(?=[\s";]|,\D|,?$)')
_TIDY_HEADING = re.compile(
    r"letter-probability matrix: alength= 4 w= (\d{1,3}) nsites= (\d{1,15}) E= (\S+) *"
)
_CORE_LETTER = re.compile(r'(\S)(?:\s+"[^"]*")?(?:\s+[0-9A-Fa-f]{6})?')


def recognises(source: Source) -> bool:
    return bool(_SIGNATURE.search(source.head))


def parse(source: Source) -> list[Motif]:
    source.limit_motifs("MOTIF ")
    entries: list[Entry] = []
    letters = list("ACGT")
    shared: dict[str, object] = {}
    lines, line, named = source.lines, 0, False
    while line < len(lines):
        text = lines[line].strip(' \t",;')
        line += 1
        if not text:
            continue
        words = (
            text.split() if "MOTIF," not in text and "MOTIF;" not in text else re.findall(r'[^\s,;"]+', text)
        )
        keyword = words[0].upper() if words else ""
        if keyword == "MOTIF" and not _is_report_caption(words):
            if "width" in text:
                words = re.split(r"\s+width\s*=", text)[0].split()
            names, named = words[1:] or [source.stem], True
            entries.append(Entry(Table(line=line), names[0], " ".join(names[1:]), metadata=dict(shared)))
        elif matrix := _MATRIX.match(text):
            probabilities = matrix[1].lower() != "log-odds"
            kind = "probabilities" if probabilities else "log-odds"
            # MAST's files are a run of matrices with no MOTIF lines.
            if not entries or (not named and entries[-1].kind == kind):
                entries.append(Entry(Table(line=line), source.stem))
            entry = entries[-1]
            if entry.kind == kind:
                raise source.error(line, "found a second matrix; expected a MOTIF line before it")
            if probabilities or not entry.kind:
                line = _read_matrix(source, line, entry, letters, probabilities)
        elif keyword.startswith("ALPHABET") and not entries:
            letters = _alphabet(source, line)
        elif keyword == "URL" and entries:
            entries[-1].metadata["url"] = text[3:].strip()
        elif text.startswith("Background letter frequencies") and not entries:
            cells = " ".join(lines[line : line + 2]).split()[:8]
            if len(cells) == 8 and all(map(is_number, cells[1::2])):
                shared["background"] = dict(zip(cells[::2], map(float, cells[1::2]), strict=True))
    if not entries:
        raise source.error(len(source.text.rstrip().split("\n")), "the file ends here; expected a MOTIF line")
    return to_motifs(source, entries)


def _is_report_caption(words: list[str]) -> bool:
    """Reports head their sections with lines such as "Motif 1 Description"."""
    captions = {"Description", "sites", "block", "in", "position-specific", "regular"}
    return words[0] == "Motif" and not captions.isdisjoint(words[2:])


def _alphabet(source: Source, line: int) -> list[str]:
    text = source.lines[line - 1].strip(' \t",;')
    if simple := re.match(r"ALPHABET\s*=\s*((?:\S\s+){3}\S$|\S*)", text, re.IGNORECASE):
        letters = list("".join(simple[1].split()))
    else:
        letters = []
        for definition in source.lines[line:]:
            if definition.strip().startswith("END ALPHABET"):
                break
            matches = [_CORE_LETTER.fullmatch(part.strip()) for part in definition.split("~")]
            letters += [match[1] for match in matches if match and match[1] != "#"]
        # Columns follow the sorted letters, whatever the order of their definitions.
        letters.sort()
    source.base_order(letters, line)
    return letters


def _read_matrix(source: Source, line: int, entry: Entry, letters: list[str], probabilities: bool) -> int:
    """Fill `entry` from the matrix whose heading is at `line`, and return the number of its last line."""
    heading = source.lines[line - 1]
    entry.kind, entry.log_base = ("probabilities", None) if probabilities else ("log-odds", "2")
    if (tidy := _TIDY_HEADING.fullmatch(heading)) and letters[3] == "T" and letters == sorted(letters):
        end = line + int(tidy[1])
        matrix = tall_block(source.lines[line:end])
        following = "".join(source.lines[end : end + 2]).lstrip()
        if matrix is not None and len(matrix) == end - line and (not following or following[0].isalpha()):
            entry.table.line, entry.table.letters, entry.table.matrix = line, letters, matrix
            entry.nsites, entry.metadata["evalue"] = float(tidy[2]) or None, tidy[3]
            return end
    stated = {key.lower(): value.strip('",;') for key, value in _FIELD.findall(heading)}
    numbers = {}
    for key in stated.keys() & {"alength", "w", "nsites"}:
        value = stated[key].replace(",", ".")
        if key == "nsites" and value.upper() in MISSING:
            continue
        if not is_number(value) or not 0 <= float(value) < math.inf:
            raise source.error(line, f"found {key}= {excerpt(value)}; expected a number, 0 or more")
        numbers[key] = float(value)
    if numbers.get("alength", 4) != 4:
        alphabet = "a protein" if numbers["alength"] == 20 else "a modified-base or other"
        raise source.error(
            line, f"found {alphabet} alphabet of {stated['alength']} letters; expected DNA or RNA"
        )
    table = entry.table = Table(letters=letters, line=line)
    for number in range(line + 1, len(source.lines) + 1):
        fields = split_fields(source.lines[number - 1])
        if not fields:
            continue
        row = parse_row(source, number, fields)
        if row is None:
            if is_number(fields[0]) or sum(map(is_number, fields)) >= 3 == len(fields) - 1:
                raise not_a_row(source, number)
            break
        if len(row.values) != 4:
            raise source.error(number, f"found {len(row.values)} numbers; expected 4 ({', '.join(letters)})")
        table.add(source, row)
    if not probabilities:
        _scale_log_odds(entry)
    last = table.rows[-1].line if table.rows else line
    if numbers.get("w", len(table.rows)) != len(table.rows):
        raise source.error(last, f"motif {entry.id} has {len(table.rows)} rows; expected w= {stated['w']}")
    entry.nsites = numbers.get("nsites") or None
    # E-values stay text, because they can be too small for a float.
    entry.metadata.update({label: stated[label[0]] for label in ("evalue", "pvalue") if label[0] in stated})
    return last


def _scale_log_odds(entry: Entry) -> None:
    """MEME writes hundredths of a bit. Other tools write plain logarithms under the same heading."""
    rows = entry.table.rows
    if rows and max(max(row.values) for row in rows) <= _MOST_BITS:
        entry.log_base = None
    else:
        rows[:] = [row._replace(values=[value / 100 for value in row.values]) for row in rows]
