"""The score of every window."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike, read_sequences
from fastpwm.models.background import BackgroundLike
from fastpwm.models.grid import GridMatrix, grid_matrices
from fastpwm.models.library import Models, as_library
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT
from fastpwm.parallel import ordered_map, thread_count
from fastpwm.scanning.composition import resolve_background
from fastpwm.sequences.chunks import Chunk

CHUNK_SIZE = 1 << 20


def fill_scores(grids: list[GridMatrix], chunk: Chunk, out: NDArray[np.float32]) -> None:
    """Write the highest of the matrices' scores at each of a chunk's first `len(out)` starts, by strand."""
    layout = vector.tiles.Layout(chunk.codes, chunk.bounds)
    grids[0].kernel_scores.dense(layout, grids[0].unit, out)
    for grid in grids[1:]:
        other = np.empty_like(out)
        grid.kernel_scores.dense(layout, grid.unit, other)
        np.maximum(out, other, out=out)


def dense_scores(
    motif: Models,
    sequence: SequencesLike,
    *,
    background: BackgroundLike | PathLike = None,
    pseudocount: float = DEFAULT_PSEUDOCOUNT,
    strand: str | None = None,
    mask_lowercase: bool = False,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """The score in bits of every window of one sequence, with shape (length - width + 1, 2).

    Row i is the window that starts at position i of the forward strand; column 0 reads it forward and
    column 1 as its reverse complement. A window that holds N, and a strand that is not scanned, give minus
    infinity. A model with several modes or spacings gives the best of them at each start. Options are those
    of `scan`.
    """
    library, sequences = as_library(motif), read_sequences(sequence, mask_lowercase=mask_lowercase)
    if len(library) != 1 or len(sequences) != 1:
        raise InputError(f"found {len(library)} motifs and {len(sequences)} sequences; expected one of each")
    background = resolve_background(background, sequences)
    grids = grid_matrices(library, background=background, pseudocount=pseudocount, strand=strand)
    widths = [grid.matrix.width for grid in grids]
    scores = np.empty((max(len(sequences.codes) - min(widths), 0), 2), np.float32)
    for _ in ordered_map(
        lambda chunk: fill_scores(grids, chunk, scores[chunk.origins[0] :][: chunk.stop]),
        sequences.chunks(CHUNK_SIZE, max(widths) - 1),
        thread_count(threads),
    ):
        pass
    return scores
