"""A sparse matrix of sequences or regions by motifs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from fastpwm.errors import InputError
from fastpwm.io import text
from fastpwm.io.files import PathLike, open_output, uncompressed_name
from fastpwm.io.inputs import SequencesLike
from fastpwm.models.library import Models
from fastpwm.models.terms import Floats
from fastpwm.scanning.hits import Hits
from fastpwm.scanning.scanner import prepare_scan
from fastpwm.scanning.search import Search
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import Labels, offsets

VALUES = ("counts", "scores")


class HitMatrix(NamedTuple):
    """`values`, a `scipy.sparse.csr_array`, with names for its `rows` and motif IDs for its `columns`."""

    values: Any
    rows: list[str]
    columns: list[str]


class _Cells(NamedTuple):
    """The filled cells of consecutive rows, in order, as row * columns + column."""

    keys: Integers
    values: Integers | Floats
    names: Labels


def _counts(hits: Hits) -> tuple[Hits, Integers, Integers]:
    keys = hits.record * len(hits.motifs.ids) + hits.motif_index
    return hits[:0], *np.unique(keys, return_counts=True)


def _cells(search: Search, values: str) -> Iterator[_Cells]:
    if values not in VALUES:
        raise InputError(f"found the matrix values {values!r}; expected {' or '.join(VALUES)}")
    columns = len(search.scanner.grids)
    if values == "scores":
        search.best = True
        for hits in search.batches():
            keys = hits.record * columns + hits.motif_index
            order = np.argsort(keys)
            yield _Cells(keys[order], hits.weighted_score[order], hits.sequence_names)
        return
    # A batch's last record may go on in the next, so its counts wait.
    held, named = (np.zeros(0, np.int64), np.zeros(0, np.int64)), 0
    for hits, keys, counts in search.map(_counts):
        own = keys.searchsorted((hits.first_record + 1) * columns)
        joined, index = np.unique(np.append(held[0], keys[:own]), return_inverse=True)
        summed = np.bincount(index, np.append(held[1], counts[:own])).astype(np.int64)
        keys, counts = np.append(joined, keys[own:]), np.append(summed, counts[own:])
        names, named = (
            hits.sequence_names.between(named - hits.first_record),
            hits.first_record + hits.records,
        )
        ready = keys.searchsorted((named - 1) * columns)
        yield _Cells(keys[:ready], counts[:ready], names)
        held = keys[ready:], counts[ready:]
    yield _Cells(*held, Labels.of([]))


def hit_matrix(
    motifs: Models, sequences: SequencesLike, *, matrix: str = "counts", **options: Any
) -> HitMatrix:
    """The hits of each motif in each sequence or region, as a sparse matrix with a row for every one.

    Parameters
    ----------
    matrix : "counts" or "scores"
        The number of hits, or the best hit's score; with a prior, its weighted score. A cell without a hit is
        not stored.
    motifs, sequences, **options
        As for `scan`.
    """
    from scipy.sparse import csr_array

    search = prepare_scan(motifs, sequences, **options)
    ids = list(search.scanner.motifs.ids)
    rows: list[str] = []
    columns, values = [np.zeros(0, np.int32)], [np.zeros(0, np.int32 if matrix == "counts" else np.float32)]
    filled = []
    for cells in _cells(search, matrix):
        rows += cells.names
        row, column = np.divmod(cells.keys, len(ids))
        filled.append(np.unique(row, return_counts=True))
        columns.append(column.astype(np.int32))
        values.append(cells.values.astype(values[0].dtype))
    sizes = np.zeros(len(rows), np.int64)
    for row, count in filled:
        sizes[row] = count
    starts = offsets(sizes).astype(np.int32 if sizes.sum() < 2**31 else np.int64)
    content = np.concatenate(values), np.concatenate(columns), starts
    return HitMatrix(csr_array(content, shape=(len(rows), len(ids))), rows, ids)


def label_files(path: PathLike | None) -> list[str]:
    """Where the names of a matrix file's rows and columns go. A pipe or a device has no such files."""
    if path is None or os.fspath(path) == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        return []
    if (name := uncompressed_name(path)).suffix.lower() != ".mtx":
        raise InputError(f"found the output {path}; a matrix is written as Matrix Market, so expected .mtx")
    return [f"{name.with_suffix('')}.{side}.tsv" for side in ("rows", "columns")]


def write_matrix(search: Search, path: PathLike | None, values: str) -> int:
    """Write a Matrix Market file and its `label_files` in bounded memory, and count the filled cells."""
    import shutil
    import tempfile

    motifs, rows, filled = search.scanner.motifs, 0, 0
    style, field = (text.integers, "integer") if values == "counts" else (text.scores, "real")
    with ExitStack() as stack:
        sides = [stack.enter_context(open_output(name)) for name in label_files(path)]
        stream = stack.enter_context(open_output(path))
        body = stack.enter_context(tempfile.TemporaryFile())  # the header has to count its lines
        for cells in _cells(search, values):
            row, column = (text.integers(index + 1) for index in np.divmod(cells.keys, len(motifs.ids)))
            body.write(text.lines([row, " ", column, " ", style(cells.values), "\n"]).data)
            rows, filled = rows + len(cells.names), filled + len(cells.keys)
            if sides:
                sides[0].write(text.tab_separated(text.labelled(cells.names)).data)
        if sides:
            sides[1].write(text.tab_separated(text.labelled(motifs.ids), text.labelled(motifs.names)).data)
        stream.write(f"%%MatrixMarket matrix coordinate {field} general\n".encode())
        stream.write(f"{rows} {len(motifs.ids)} {filled}\n".encode())
        body.seek(0)
        shutil.copyfileobj(body, stream)
    return filled
