"""What Bioconductor's universalmotif saves: "key: value" lines, then rows that start with "-" (once ">")."""

from __future__ import annotations

from fastpwm.io.motifs.kinds import Entry, to_motifs
from fastpwm.io.motifs.rows import is_number, not_a_row, parse_row, split_fields
from fastpwm.io.motifs.source import Source, excerpt
from fastpwm.io.motifs.tables import Table
from fastpwm.models.motif import Kind, Motif

_KINDS: dict[str, Kind] = {"PCM": "counts", "PPM": "probabilities", "PWM": "log-odds"}
_EXPECTED = {"type": _KINDS, "alphabet": ("DNA", "RNA")}


def recognises(source: Source) -> bool:
    return source.head.startswith("# universalmotif version")


def parse(source: Source) -> list[Motif]:
    entries: list[Entry] = []
    field = ""
    for line, text in enumerate(map(str.strip, source.lines), 1):
        key, colon, value = (part.strip(" '\"") for part in text.partition(":"))
        if entries and field == "motif" and text.startswith(("- ", "> ")):
            if (row := parse_row(source, line, split_fields(text[2:]))) is None:
                raise not_a_row(source, line)
            entries[-1].table.add(source, row)
            entries[-1].table.orientation = "tall" if text[0] == "-" else "wide"
        elif colon and (field := key) == "name":
            entries.append(Entry(Table(line=line), value or source.stem, log_base="2"))
        elif key in _EXPECTED and value not in _EXPECTED[key]:
            expected = ", ".join(_EXPECTED[key])
            raise source.error(line, f"found the {key} {excerpt(value)}; expected one of {expected}")
        elif entries:
            entry = entries[-1]
            entry.kind = _KINDS[value] if key == "type" else entry.kind
            entry.name = value if key == "altname" else entry.name
            entry.nsites = float(value) or None if key == "nsites" and is_number(value) else entry.nsites
            entry.rna |= (key, value) == ("alphabet", "RNA")
    if not entries:
        raise source.error(1, "found no motif; expected a line such as 'name: Abc'")
    return to_motifs(source, entries)
