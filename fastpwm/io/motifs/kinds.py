"""Working out what kind of values a matrix holds, where its format does not say."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastpwm.errors import FastpwmWarning
from fastpwm.io.motifs.source import BITS_PER_UNIT, Source
from fastpwm.io.motifs.tables import Table, has_even_totals, oriented
from fastpwm.models.motif import Kind, Motif
from fastpwm.models.terms import MAX_WIDTH, Floats, checked_matrix

#: Probabilities printed with two decimals can miss a total of 1 by this much.
ROUNDING = 0.0301
#: No change of one base costs this many kT.
_HIGHEST_ENERGY = 30


@dataclass
class Entry:
    """A table, and what its surroundings say about it."""

    table: Table
    id: str
    name: str = ""
    #: What the file says the values are.
    kind: Kind | None = None
    #: What this format holds, unless the numbers show otherwise.
    usual_kind: Kind | None = None
    log_base: str | None = None
    nsites: float | None = None
    threshold: float | None = None
    rna: bool = False
    metadata: dict[str, Any] = field(default_factory=dict)


def to_motifs(source: Source, entries: list[Entry]) -> list[Motif]:
    """The motifs of one file. A matrix that could be of several kinds follows most of the others."""
    matrices = oriented(source, [entry.table for entry in entries])
    plain = _plain_kinds(matrices)
    choices = [
        [stated] if (stated := source.kind or entry.kind) else kinds or _possible_kinds(values)
        for entry, values, kinds in zip(entries, matrices, plain, strict=True)
    ]
    votes = Counter(kinds[0] for kinds in choices if len(kinds) == 1)
    commonest = next((kind for kind, count in votes.items() if 2 * count > len(entries)), None)
    motifs = []
    empty: list[Entry] = []
    for entry, values, kinds, plainly in zip(entries, matrices, choices, plain, strict=True):
        fields: dict[str, Any] = {
            "id": entry.id,
            "name": entry.name,
            "nsites": entry.nsites,
            "rna": entry.rna or entry.table.rna,
            "threshold": entry.threshold,
            "metadata": entry.metadata,
        }
        if kinds == plainly and (entry.nsites is None or 0 < entry.nsites < np.inf):
            motifs.append(Motif.unchecked(values, kinds[0], fields))
            continue
        if (
            not values.any()
            and len(entries) > 1
            and kinds[0] in ("counts", "probabilities")
            and len(values) <= MAX_WIDTH
        ):
            # PRODORIC's exports have such motifs. One should not cost the user a whole database.
            empty.append(entry)
            motifs.append(
                Motif(values + 0.25, "probabilities", id=entry.id, name=entry.name, rna=fields["rna"])
            )
            continue
        with source.at(entry.table.line, entry.id):
            checked_matrix(values)
        kind = _chosen_kind(source, entry, kinds, commonest)
        if kind == "log-odds":
            values, kind = _from_logarithms(source, entry, values)
        elif kind == "probabilities":
            _check_totals(source, entry, values)
        with source.at(entry.table.line, entry.id):
            motifs.append(Motif(values, kind, **fields))
    if empty:
        place = f"{source.name}, line {empty[0].table.line}"
        others = f" and {len(empty) - 1} more" * (len(empty) > 1)
        message = f"{place}: motif {empty[0].id}{others} hold only zeros, and are read as preferring no base"
        warnings.warn(message, FastpwmWarning, stacklevel=2)
    return motifs


def _plain_kinds(matrices: list[Floats]) -> list[list[Kind]]:
    """For all matrices at once, the kind of those that are plainly valid counts or probabilities."""
    widths = np.array([len(matrix) for matrix in matrices])
    values, starts = np.concatenate(matrices), np.cumsum(widths) - widths
    cells = values.ravel()
    with np.errstate(invalid="ignore", over="ignore"):
        valid = (np.minimum.reduceat(cells, 4 * starts) >= 0) & (widths <= MAX_WIDTH)
        largest = np.maximum.reduceat(cells, 4 * starts)
        whole = np.logical_and.reduceat(cells == np.floor(cells), 4 * starts)
        normalised = np.logical_and.reduceat(abs(values @ np.ones(4) - 1) <= ROUNDING, starts)
    counts = valid & (largest > np.where(whole, 1.001, _HIGHEST_ENERGY)) & (largest < 1e300)
    probabilities = valid & normalised & ~whole & (largest <= 1)
    kinds: tuple[list[Kind], ...] = ([], ["counts"], ["probabilities"])
    return [kinds[index] for index in (counts + 2 * probabilities).tolist()]


def _chosen_kind(source: Source, entry: Entry, kinds: list[Kind], commonest: Kind | None) -> Kind:
    if len(kinds) == 1:
        return kinds[0]
    for kind in (commonest, entry.usual_kind, "probabilities"):
        if kind in kinds:
            return kinds[kinds.index(kind)]
    raise source.error(
        entry.table.line,
        f"cannot tell whether motif {entry.id} holds {' or '.join(kinds)}, "
        "as its positions have unlike totals; say which with --kind",
    )


def _possible_kinds(values: Floats) -> list[Kind]:
    if not values.min() >= 0:
        return ["log-odds"]
    largest = values.max()
    if largest == np.inf:
        return ["counts", "energies"]
    whole = not (values % 1).any()
    if largest <= 1.001:
        totals = values.sum(axis=1)
        if (abs(totals[totals > 0] - 1) <= ROUNDING).all():
            return ["probabilities", "counts"] if whole else ["probabilities"]
        if (values.max(axis=1) == 1).all():
            return ["counts", "affinities", "scores"] if whole else ["affinities"]
    if whole or largest > _HIGHEST_ENERGY or has_even_totals(values, 0.05):
        return ["counts"]
    return ["counts", "energies", "scores"]


def _check_totals(source: Source, entry: Entry, values: Floats) -> None:
    with np.errstate(invalid="ignore", over="ignore"):
        totals = values.sum(axis=1)
    wrong = (abs(totals - 1) > 0.1) & (totals != 0)
    if wrong.any():
        position, rows = wrong.argmax(), entry.table.rows
        raise source.error(
            rows[position].line if len(rows) == len(values) else entry.table.line,
            f"position {position + 1} of motif {entry.id} sums to {totals[position]:g}; expected "
            "probabilities that sum to 1 (if they are counts, give --kind counts)",
        )


def _from_logarithms(source: Source, entry: Entry, values: Floats) -> tuple[Floats, Kind]:
    """Log-odds in bits. Unless given, the base is the one that turns them back into probabilities."""
    base = source.log_base or entry.log_base
    if base is None:
        with np.errstate(over="ignore"):
            odds = {base: np.exp2(values * bits) for base, bits in BITS_PER_UNIT.items()}
        odds = {base: matrix for base, matrix in odds.items() if matrix.max() < 1e6}
        fitting = [base for base, matrix in odds.items() if _are_odds(matrix)]
        logged = [matrix for matrix in odds.values() if np.allclose(matrix.sum(axis=1), 1, atol=0.01)]
        if len(logged) == 1 and not source.kind:
            return logged[0] / logged[0].sum(axis=1, keepdims=True), "probabilities"
        if len(fitting) != 1:
            raise _unexplained(source, entry, values)
        base = fitting[0]
    with np.errstate(over="ignore"):
        return values * BITS_PER_UNIT[base], "log-odds"


def _are_odds(odds: Floats) -> bool:
    """Whether some background turns every position's odds into probabilities that sum to 1."""
    if np.allclose(odds.mean(axis=1), 1, atol=0.01):
        return True
    # A background has three free values, so it takes well over three distinct positions to test one.
    if len(np.unique(odds, axis=0)) < 6:
        return False
    background = np.linalg.lstsq(odds, np.ones(len(odds)), rcond=None)[0]
    sums_to_one = np.allclose([background.sum(), *(odds @ background)], 1, atol=0.005)
    return bool(sums_to_one and background.min() > 0.05)


def _unexplained(source: Source, entry: Entry, values: Floats) -> Exception:
    if source.kind or entry.kind:
        return source.error(
            entry.table.line,
            f"cannot tell the base of motif {entry.id}'s logarithms; give --log-base 2, e or 10",
        )
    lines = (row.line for row in entry.table.rows if min(row.values[-max(4, len(values)) :]) < 0)
    return source.error(
        next(lines, entry.table.line),
        f"motif {entry.id} has negative values, which counts and probabilities cannot be; if they are "
        "meant, give --log-base 2, e or 10 for log-odds, or --kind energies or scores",
    )
