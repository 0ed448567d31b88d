"""Which motifs of a library resemble a query, and how they line up."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.models.background import Background
from fastpwm.models.flatten import mode_motifs
from fastpwm.models.library import Models, as_library
from fastpwm.models.saturation import boltzmann_frequencies
from fastpwm.models.terms import Floats

#: Motifs of like width are compared in blocks, which wastes little on padding and stays in the cache.
_BLOCK = 128


class Match(NamedTuple):
    """The best alignment of a target to a query.

    The target, reverse-complemented if `strand` is "-", starts `offset` positions after the query does.
    """

    query: str
    target: str
    similarity: float
    offset: int
    strand: str
    overlap: int
    query_name: str
    target_name: str
    query_consensus: str
    #: As aligned, so reverse-complemented if `strand` is "-".
    target_consensus: str


class _Profile(NamedTuple):
    id: str
    name: str
    rna: bool
    consensus: str
    #: Each base's departure from its position's mean, scaled to a total length of 1.
    shape: Floats


def compare(queries: Models, targets: Models, *, top: int = 5, min_similarity: float = -1.0) -> list[Match]:
    """The `top` most similar targets of each query, best first.

    Similarity is the Pearson correlation of base frequencies at the best offset and strand, with each motif
    extended by uniform positions. It is 1 for the same motif, and an overhang costs only as much as it is
    specific. Each mode and spacing of a model is compared, the main one first; pair terms count through the
    base frequencies that they give. Scores with no physical scale stand in for frequencies as they are.
    Two RNA motifs are compared on the forward strand only. `pandas.DataFrame(matches)` makes a table.
    """
    if top < 1:
        raise InputError(f"found top={top}; expected 1 or more")
    ours, theirs = _profiles(queries), _profiles(targets)
    target_blocks = _blocks(theirs)
    their_rna = np.array([profile.rna for profile in theirs])
    matches: dict[int, list[Match]] = {}
    for rows, block in _blocks(ours):
        our_rna = np.array([ours[row].rna for row in rows])
        similarity = np.empty((len(rows), len(theirs)))
        offsets = np.empty(similarity.shape, np.intp)
        flipped = np.empty(similarity.shape, bool)
        reverse = _padded([ours[row].shape[::-1, ::-1] for row in rows])
        for columns, other in target_blocks:
            forward, forward_at = _best_offsets(block, other)
            backward, backward_at = _best_offsets(reverse, other)
            flip = (backward > forward) & ~(our_rna[:, None] & their_rna[columns])
            similarity[:, columns] = np.where(flip, backward, forward)
            offsets[:, columns] = np.where(flip, backward_at, forward_at)
            flipped[:, columns] = flip
        for at, row in enumerate(rows):
            matches[row] = [
                _match(
                    ours[row], theirs[to], float(similarity[at, to]), int(offsets[at, to]), flipped[at, to]
                )
                for to in np.argsort(-similarity[at], kind="stable")[:top]
                if similarity[at, to] >= min_similarity
            ]
    return [match for row in range(len(ours)) for match in matches[row]]


def _profiles(models: Models) -> list[_Profile]:
    profiles = []
    uniform = Background().frequencies
    for model in as_library(models):
        matrices = model.score_matrices()
        for matrix, motif in zip(matrices, mode_motifs(model, matrices), strict=True):
            if not matrix.physical:
                values = motif.frequencies() if motif.is_consensus else motif.letter_heights("energy")
            elif matrix.terms.pairs:
                values = boltzmann_frequencies(matrix.terms * math.log(2), uniform)
            else:
                values = motif.probabilities()
            shape = values - values.mean(axis=1, keepdims=True)
            shape /= max(float(np.linalg.norm(shape)), 1e-9)
            profiles.append(_Profile(matrix.id, matrix.name, matrix.rna, motif.consensus, shape))
    return profiles


def _blocks(profiles: list[_Profile]) -> list[tuple[list[int], Floats]]:
    order = sorted(range(len(profiles)), key=lambda index: len(profiles[index].shape))
    groups = [order[start : start + _BLOCK] for start in range(0, len(order), _BLOCK)]
    return [(group, _padded([profiles[index].shape for index in group])) for group in groups]


def _padded(shapes: list[Floats]) -> Floats:
    block = np.zeros((len(shapes), max(shape.size for shape in shapes)))
    for row, shape in zip(block, shapes, strict=True):
        row[: shape.size] = shape.ravel()
    return block


def _best_offsets(queries: Floats, targets: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The highest product of each query with each target, and its offset; the smallest shift among ties."""
    best = np.full((len(queries), len(targets)), -np.inf)
    best_at = np.zeros(best.shape, np.intp)
    for offset in sorted(range(1 - targets.shape[1] // 4, queries.shape[1] // 4), key=abs):
        ours, theirs = queries[:, 4 * max(offset, 0) :], targets[:, 4 * max(-offset, 0) :]
        shared = min(ours.shape[1], theirs.shape[1])
        products = ours[:, :shared] @ theirs[:, :shared].T
        best_at[products > best + 1e-9] = offset
        np.maximum(best, products, out=best)
    # Rounding makes a palindrome's strands tie exactly.
    return best.round(9), best_at


def _match(query: _Profile, target: _Profile, similarity: float, offset: int, flipped: bool) -> Match:
    ours, theirs, word = len(query.shape), len(target.shape), target.consensus
    if flipped:
        # The query was turned round rather than the target, so the offset is from the other end.
        offset = ours - theirs - offset
        word = word[::-1].translate(str.maketrans("ACGTU", "UGCAA" if target.rna else "TGCAA"))
    overlap = max(0, min(ours, offset + theirs) - max(0, offset))
    strand = "-" if flipped else "+"
    return Match(
        query.id,
        target.id,
        similarity,
        offset,
        strand,
        overlap,
        query.name,
        target.name,
        query.consensus,
        word,
    )
