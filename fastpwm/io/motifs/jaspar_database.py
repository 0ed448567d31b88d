"""Motifs from the JASPAR releases that pyjaspar carries: "jaspar:MA0139", "jaspar:vertebrates"."""

from __future__ import annotations

import re
from contextlib import closing
from dataclasses import replace
from typing import Any

from fastpwm.errors import InputError, import_extra
from fastpwm.models.motif import Motif

_QUERY = re.compile(r"jaspar(\d{4})?:(.*)", re.IGNORECASE | re.DOTALL)
_GROUPS = ("vertebrates", "plants", "insects", "nematodes", "fungi", "urochordates", "diatoms")
_NOTES = ("collection", "tax_group", "tf_class", "tf_family", "species", "data_type", "medline")


def is_query(text: str) -> bool:
    return bool(_QUERY.fullmatch(text))


def fetch(query: str) -> list[Motif]:
    """The motifs of "jaspar:TERM,TERM...", or of "jaspar2022:..." for an earlier release.

    A term is a matrix ID, with or without its version, or else names motifs of the CORE collection in their
    latest versions: a factor's name, a taxonomic group, or "all".
    """
    pyjaspar = import_extra("pyjaspar", "jaspar")
    year, terms = _QUERY.findall(query)[0]
    release = f"JASPAR{year}" if year else pyjaspar.JASPAR_LATEST_RELEASE
    if release not in pyjaspar.jaspar_releases:
        raise InputError(f"pyjaspar has no {release}; it has {', '.join(pyjaspar.jaspar_releases)}")
    database = pyjaspar.jaspardb(release=release)
    motifs = []
    with closing(database.conn):
        for term in map(str.strip, terms.split(",")):
            if not (found := _fetch_term(database, term)):
                raise InputError(
                    f"{release} has no motif for {term!r}; expected an ID such as MA0139, "
                    f"a factor's name, all, or one of {', '.join(_GROUPS)}"
                )
            for motif in found:
                notes = {key: value for key in _NOTES if (value := getattr(motif, key, None))}
                motifs.append(replace(Motif.from_biopython(motif), metadata={"release": release, **notes}))
    return motifs


def _fetch_term(database: Any, term: str) -> list[Any]:
    if term.lower() in ("all", *_GROUPS):
        return database.fetch_motifs(tax_group=None if term.lower() == "all" else [term.lower()])
    # pyjaspar pastes names into its SQL and minds their case, so the lookup is done here.
    rows = database.conn.execute(
        "SELECT BASE_ID || '.' || MAX(VERSION) FROM MATRIX "
        "WHERE BASE_ID = :term OR BASE_ID || '.' || VERSION = :term "
        "OR (UPPER(NAME) = :term AND COLLECTION = 'CORE') GROUP BY BASE_ID ORDER BY BASE_ID",
        {"term": term.upper()},
    )
    return [database.fetch_motif_by_id(id) for (id,) in rows.fetchall()]
