"""Databases' JSON: JASPAR's "pfm" by base or HOCOMOCO's "pcm" by position, alone, listed or one a line."""

from __future__ import annotations

import re
from typing import Any

from fastpwm.io.json_values import parse_json
from fastpwm.io.motifs.kinds import Entry, to_motifs
from fastpwm.io.motifs.source import Source
from fastpwm.io.motifs.tables import Table
from fastpwm.models.motif import Motif
from fastpwm.models.terms import checked_matrix


def recognises(source: Source) -> bool:
    return bool(re.match(r'(?:\[\s*)?\{\s*"', source.head))


def parse(source: Source) -> list[Motif]:
    if not re.search(r'"p[cf]m"', source.text):
        expected = "a fastpwm or ProBound model, or a matrix under the key pfm or pcm"
        raise source.not_motifs(1, f"found JSON with no motifs; expected {expected}")
    texts = source.lines if re.match(r"\{.*\}\s*\n\s*\{", source.text) else [source.text]
    entries = []
    for line, text in enumerate(texts, 1):
        content = parse_json(text, source.name, line) if text.strip() else []
        entries += [_entry(source, line, record) for record in _listed(content)]
    if not entries:
        raise source.error(1, "found an empty list; expected motifs")
    return to_motifs(source, entries)


def _listed(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _entry(source: Source, line: int, record: Any) -> Entry:
    if not isinstance(record, dict) or not (values := record.get("pcm") or record.get("pfm")):
        raise source.error(line, "found a record with no matrix; expected one under the key pfm or pcm")
    labels = [str(record[key]) for key in ("matrix_id", "id", "name", "tf") if record.get(key)]
    id, name, *_ = *(labels or [source.stem]), ""
    table = Table(letters=list("ACGT"), line=line)
    with source.at(line, id):
        if isinstance(values, dict):
            order, table.rna = source.base_order(list(values), line)
            rows = list(map(_listed, values.values()))
            if len(set(map(len, rows))) > 1:
                raise source.error(line, f"the bases of motif {id!r} have unlike numbers of positions")
            values = list(zip(*(rows[at] for at in order), strict=True))
        table.matrix = checked_matrix(values)
    return Entry(table, id, name, usual_kind="counts")
