"""The energies of a library of aligned sites, as a linear map of the parameters."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.fitting.optimiser import Covariance
from fastpwm.fitting.parameters import Pair, Parameters, adjacent_pairs
from fastpwm.models.terms import MAX_OPEN_PAIRS, Floats
from fastpwm.sequences.chunks import Codes

#: "none", "adjacent", "all", or positions counted from 1: "3-4,3-7" or [(3, 4), (3, 7)].
Pairs = str | Iterable[Pair] | None

MAX_PARAMETERS = 2500

# Each letter's share of the four bases. A gap's own level is a parameter apart.
_LETTERS = np.vstack([np.eye(4), np.full(4, 0.25)])


@dataclass(frozen=True)
class Design:
    """Energies are `features @ basis @ vector`. The vector is that of `parameters`, then a level per gap.

    Most libraries are variants of one site, so `features` is sparse: it marks a row's differences from the
    commonest letters, after a constant.
    """

    parameters: Parameters
    gaps: list[int]
    features: Any
    basis: Floats

    @classmethod
    def of(cls, sites: Codes, parameters: Parameters, gaps: Iterable[int] = ()) -> Design:
        from scipy import sparse

        gaps, width = list(gaps), parameters.width
        flat = np.pad(parameters.basis, ((0, 0), (0, len(gaps))))
        blocks = [_LETTERS @ block for block in np.split(flat[: 4 * width], width)]
        for place, column in enumerate(gaps):
            blocks[column][4, parameters.size + place] = 1
        blocks += list(np.kron(_LETTERS, _LETTERS) @ flat[4 * width :].reshape(-1, 16, flat.shape[1]))
        first, second = np.array(parameters.pairs, np.intp).reshape(-1, 2).T
        letters = np.hstack([sites, 5 * sites[:, first] + sites[:, second]])
        usual = np.array([np.bincount(column).argmax() for column in letters[:2000].T], np.uint8)
        levels = [block[letter] for block, letter in zip(blocks, usual, strict=True)]
        basis = np.vstack(
            [sum(levels), *(block - level for block, level in zip(blocks, levels, strict=True))]
        )
        marked = np.insert(letters != usual, 0, True, axis=1)
        starts = np.cumsum([0, 1, *map(len, blocks[:-1])], dtype=np.int32)
        columns = (np.insert(letters, 0, 0, axis=1) + starts)[marked]
        bounds = np.append(0, marked.sum(axis=1).cumsum())
        features = sparse.csr_array((np.ones(len(columns)), columns, bounds), (len(sites), len(basis)))
        used = np.flatnonzero(np.bincount(columns))
        return cls(parameters, gaps, features[:, used], basis[used])

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    def take(self, rows: NDArray[np.bool_]) -> Design:
        return replace(self, features=self.features[rows])

    def energies(self, vector: Floats) -> Floats:
        return self.features @ (self.basis @ vector)

    def gradient(self, slopes: Floats) -> Floats:
        """The gradient of a loss, given its slope against each energy."""
        return self.basis.T @ (slopes @ self.features)

    def gram(self, weights: Floats) -> Floats:
        """X' diag(weights) X, for the matrix X that gives the energies."""
        return weights[0] * self._plain_gram if np.ptp(weights) == 0 else self._gram(weights)

    def _gram(self, weights: Floats) -> Floats:
        scaled, (rows, columns) = self.features.copy(), self.features.shape
        scaled.data = np.repeat(np.sqrt(weights), np.diff(scaled.indptr))
        if scaled.nnz < 0.1 * rows * columns:
            products = (scaled.T @ scaled).toarray()
        else:  # a random library, for which BLAS is quicker
            blocks = (scaled[start : start + 4096].toarray() for start in range(0, rows, 4096))
            products = sum(block.T @ block for block in blocks)
        return self.basis.T @ (products @ self.basis)

    def simplest(self, vector: Floats) -> Floats:
        """Of all vectors that give these sites the same energies, the one with the smallest terms.

        Pair terms weigh far more than single ones, so they get only what those cannot explain.
        """
        weights = np.append(np.array([1e-4, 1, 1e3])[self.parameters.order], np.full(len(self.gaps), 1e-4))
        shift = np.linalg.lstsq(self._unseen * weights[:, None], vector * weights, rcond=None)[0]
        return vector - self._unseen @ shift

    @cached_property
    def _plain_gram(self) -> Floats:
        return self._gram(np.ones(self.features.shape[0]))

    @cached_property
    def _unseen(self) -> Floats:
        return Covariance.from_information(self._plain_gram).unknown


def chosen_parameters(pairs: Pairs, start: int, width: int, palindromic: bool) -> Parameters:
    """The parameters for the `width` positions from the 0-based `start`."""
    named = {"none": (), "adjacent": adjacent_pairs(width), "all": combinations(range(width), 2)}
    text = pairs if isinstance(pairs, str) else ",".join(f"{i}-{j}" for i, j in pairs or ()) or "none"
    columns = named.get(text.lower())
    if columns is None:
        listed = re.fullmatch(r"\d+-\d+(, ?\d+-\d+)*", text)
        ends = np.array(re.findall(r"\d{1,9}", text) if listed else [], int).reshape(-1, 2) - 1 - start
        if not listed or not ((ends >= 0) & (ends < width) & (ends != ends[:, ::-1])).all():
            expected = f"none, adjacent, all, or pairs of positions within {start + 1}-{start + width}"
            raise InputError(f"found the pairs {text!r}; expected {expected}, as in 3-4,3-7")
        columns = [(i, j) for i, j in np.sort(ends).tolist()]
    parameters = Parameters(width, columns, palindromic)
    if max(len({i for i, j in parameters.pairs if i < at <= j}) for at in range(width)) > MAX_OPEN_PAIRS:
        raise InputError(
            f"a model can hold pairs that reach across a position from at most {MAX_OPEN_PAIRS} others; "
            f"list fewer pairs, or choose up to {MAX_OPEN_PAIRS + 1} positions for all pairs"
        )
    if (size := 3 * width + 9 * len(parameters.pairs)) > MAX_PARAMETERS:
        raise InputError(f"these pairs make {size:,} parameters; the limit is {MAX_PARAMETERS:,}")
    return parameters
