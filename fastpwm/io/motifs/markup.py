"""XML: the reports of MEME, STREME and DREME, MatrixREDUCE's affinity matrices, and XMS."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from fastpwm.io.motifs.kinds import Entry, to_motifs
from fastpwm.io.motifs.rows import Row, is_number, not_a_row, parse_row, split_fields
from fastpwm.io.motifs.source import Source, excerpt
from fastpwm.io.motifs.tables import Table
from fastpwm.models.motif import Motif


@dataclass
class _Element:
    """Like ElementTree's, which does not keep line numbers."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list[_Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def find(self, *tags: str) -> Iterator[_Element]:
        """The outermost elements below this one that have one of the tags, in file order."""
        waiting = self.children[::-1]
        while waiting:
            element = waiting.pop()
            if element.tag in tags:
                yield element
            else:
                waiting += element.children[::-1]


def recognises(source: Source) -> bool:
    return bool(re.match(r"<[?!A-Za-z]", source.head))


def parse(source: Source) -> list[Motif]:
    if re.search(r"<html\b", source.head, re.IGNORECASE):
        raise source.not_motifs(
            1, "found a web page; expected a motif file (of a MEME run, its .txt or .xml)"
        )
    root = _parse_xml(source)
    entries = (
        [_psam(source, element) for element in root.find("matrix_reduce")]
        or [_xms(source, motif) for motif in root.find("motif") if any(motif.find("weightmatrix"))]
        or _meme_motifs(source, root)
    )
    if not entries:
        raise source.not_motifs(
            1, "found XML with no motifs; expected that of MEME, STREME, DREME, MatrixREDUCE or XMS"
        )
    return to_motifs(source, entries)


def _parse_xml(source: Source) -> _Element:
    parser = expat.ParserCreate("utf-8")
    text = source.text.lstrip()
    skipped = source.text.count("\n", 0, len(source.text) - len(text))
    open_elements = [_Element("", {}, 1)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = _Element(tag, attributes, parser.CurrentLineNumber + skipped)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_elements.pop()
    parser.CharacterDataHandler = lambda piece: open_elements[-1].pieces.append(piece)
    try:
        parser.Parse(text.encode(errors="replace"), True)
    except expat.ExpatError as error:
        problem = f"the XML is damaged or cut short ({expat.ErrorString(error.code)})"
        raise source.error(error.lineno + skipped, problem) from None
    return open_elements[0]


def _number(source: Source, element: _Element, text: str) -> float:
    if not is_number(text):
        raise source.error(element.line, f"found {excerpt(text)} in <{element.tag}>; expected a number")
    return float(text)


def _meme_motifs(source: Source, root: _Element) -> list[Entry]:
    symbols = {base: base for base in "ACGT"}
    for alphabet in root.find("alphabet"):
        letters = [
            letter.attributes for letter in alphabet.find("letter") if "equals" not in letter.attributes
        ]
        symbols = {letter.get("id", ""): letter.get("symbol", "") for letter in letters}
        source.base_order(list(symbols.values()), alphabet.line)
    entries = []
    for motif in root.find("motif"):
        stated = motif.attributes
        table = Table(letters=list(symbols.values()), line=motif.line)
        arrays = [array for block in motif.find("probabilities") for array in block.find("alphabet_array")]
        for position in arrays or motif.find("pos"):
            cells = position.attributes | {
                cell.attributes.get("letter_id", ""): cell.text for cell in position.children
            }
            table.rows.append(
                Row(position.line, "", [_number(source, position, cells.get(key, "")) for key in symbols])
            )
        width = stated.get("width") or stated.get("length")
        if width and _number(source, motif, width) != len(table.rows):
            raise source.error(motif.line, f"found {len(table.rows)} positions; expected {width}")
        id = stated.get("name") or stated.get("id") or source.stem
        entry = Entry(table, id, stated.get("alt", ""), kind="probabilities", metadata=dict(stated))
        entry.nsites = _number(source, motif, stated.get("nsites") or stated.get("sites") or "0") or None
        entries.append(entry)
    return entries


def _xms(source: Source, motif: _Element) -> Entry:
    table = Table(letters=list("ACGT"), line=motif.line)
    for column in motif.find("column"):
        weights = {weight.attributes.get("symbol"): weight.text for weight in column.children}
        if weights.keys() != set(bases := ("adenine", "cytosine", "guanine", "thymine")):
            raise source.error(column.line, f"expected a weight for each of {', '.join(bases)}")
        table.rows.append(Row(column.line, "", [_number(source, column, weights[base]) for base in bases]))
    return Entry(table, "".join(name.text.strip() for name in motif.find("name")) or source.stem)


def _psam(source: Source, document: _Element) -> Entry:
    notes = {note.tag: note.text.strip() for meta in document.find("meta") for note in meta.children}
    notes |= {note.tag: note.text.strip() for note in document.find("directionality", "optimal_sequence")}
    table = Table(letters=list("ACGT"), line=document.line)
    for psam in document.find("psam"):
        for line, text in enumerate(psam.text.split("\n"), psam.line):
            if fields := split_fields(text):
                line = min(line, len(source.lines))
                if (row := parse_row(source, line, fields)) is None:
                    raise not_a_row(source, line)
                table.rows.append(row)
    for length in document.find("psam_length"):
        if _number(source, length, length.text) != len(table.rows):
            raise source.error(
                length.line, f"found {len(table.rows)} positions; expected {length.text.strip()}"
            )
    return Entry(
        table, notes.pop("id", "") or source.stem, notes.pop("name", ""), "affinities", metadata=notes
    )
