"""Sums of Boltzmann or Fermi-Dirac weights over each sequence's windows, and their derivatives.

Every fit and every discovery method is a small NumPy function on top of these.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.io.inputs import SequencesLike, read_sequences
from fastpwm.models.chain import as_strands, feature_routes
from fastpwm.models.terms import MAX_WIDTH, Floats, Terms
from fastpwm.parallel import ordered_map, thread_count
from fastpwm.scanning.weights import Weights, padded_priors

R = TypeVar("R")

#: Fixed, so that the order of additions does not depend on the number of threads.
CHUNK_SIZE = 1 << 18


@dataclass(frozen=True)
class Part:
    """One chunk of prepared sequences."""

    layout: vector.tiles.Layout
    records: slice
    offset: int  # in the sequences' codes
    continued: bool  # its first record began in an earlier part


@dataclass(frozen=True)
class Gradient:
    """A loss's derivatives, shaped like the arguments of `Windows.sums`."""

    singles: Floats
    pairs: dict[tuple[int, int], Floats]
    mu: float
    position_weights: Floats | None = None

    @property
    def flat(self) -> Floats:
        """The singles, then each pair's table, in the order of the Jacobian's columns."""
        return np.concatenate([self.singles.ravel(), *(table.ravel() for table in self.pairs.values())])


class Windows:
    """Sequences prepared for repeated partition sums, at about two bytes per base.

    Parameters
    ----------
    sequences
        Any form that `scan` takes. Lengths may differ, from single sites to chromosomes.
    left, right : str
        Constant flanks, which become part of every sequence.
    threads : int, optional
        By default the cores that the process may use. No result depends on it.
    """

    def __init__(
        self,
        sequences: SequencesLike,
        *,
        left: str = "",
        right: str = "",
        mask_lowercase: bool = False,
        threads: int | None = None,
    ) -> None:
        #: The encoded sequences, flanks included.
        self.sequences = read_sequences(sequences, mask_lowercase=mask_lowercase).with_flanks(left, right)
        self.threads = thread_count(threads)
        self.parts: list[Part] = []
        offset = 0
        for chunk in self.sequences.chunks(CHUNK_SIZE, MAX_WIDTH - 1):
            records = slice(chunk.first_record, chunk.first_record + chunk.segments)
            layout = vector.tiles.Layout(chunk.codes, chunk.bounds)
            self.parts.append(Part(layout, records, offset, bool(chunk.origins[0])))
            offset += chunk.stop

    def __reduce__(self) -> tuple[Any, ...]:
        return Windows, (self.sequences,), {"threads": self.threads}

    def __len__(self) -> int:
        return len(self.sequences)

    @cached_property
    def longest(self) -> int:
        return int(self.sequences.lengths.max(initial=0))

    def map(self, function: Callable[[Part], R]) -> Iterator[tuple[Part, R]]:
        return zip(self.parts, ordered_map(function, self.parts, self.threads), strict=True)

    def counts(self, width: int) -> NDArray[np.int64]:
        """The number of windows of known bases in each sequence, on one strand."""
        counts = np.zeros(len(self), np.int64)
        for part in self.parts:
            counts[part.records] += part.layout.windows(width)
        return counts

    def sums(
        self,
        energies: Terms | ArrayLike,
        *,
        mu: float | None = None,
        strand: str = "both",
        exclusive: bool = False,
        position_weights: ArrayLike | None = None,
        window_weights: ArrayLike | None = None,
    ) -> Sums:
        """Per sequence, the sum over windows and strands of e^-E, or with `mu` of 1 / (1 + e^(E - mu)).

        Parameters
        ----------
        energies : (width, 4) array or Terms
            In kT, used as given: `mu` is on the same scale, and not measured from the best site.
        exclusive : bool
            With `mu`: a window bound on one strand cannot be bound on the other, so it adds f + (1 - f) r.
        position_weights : (positions,) or (positions, 2) array, optional
            A factor for each window start, and optionally strand, shared by all the sequences.
        window_weights : (len(sequences.codes),) or (len(sequences.codes), 2) array, optional
            The same for each window of each sequence, laid out like `self.sequences.codes`.
        """
        terms = energies if isinstance(energies, Terms) else Terms(energies)  # type: ignore[arg-type]
        priors, shared = None, position_weights is not None
        if shared and (window_weights is not None or self.longest >= CHUNK_SIZE):
            raise InputError(f"position_weights go alone, with sequences shorter than {CHUNK_SIZE:,} bases")
        if position_weights is not None:
            priors = padded_priors(position_weights, max(self.longest - terms.width + 1, 0))
        elif window_weights is not None:
            priors = padded_priors(window_weights, len(self.sequences.codes))
        if exclusive and priors is not None and (priors[:, 0] != priors[:, 1]).any():
            raise InputError("exclusive strands need the same weights on both strands")
        weighing = Weights(terms, as_strands(strand)).weighing(mu, exclusive, priors, shared)
        return Sums(self, terms, weighing, np.shape(position_weights) if shared else None)  # type: ignore[arg-type]


class Sums:
    """The result of `Windows.sums`. A sequence with no valid window has the value 0 and the log -inf, and
    adds nothing to any derivative."""

    def __init__(self, windows: Windows, terms: Terms, weighing: Any, weights_shape: Any) -> None:
        self._windows, self._terms, self._weighing, self._weights_shape = (
            windows,
            terms,
            weighing,
            weights_shape,
        )
        # Each value is sums * e^shifts, which cannot leave the range of a float.
        self._sums, self._shifts = np.empty((2, len(windows)))
        self._one_shift = len(windows) > 0

        def task(part: Part) -> tuple[Floats, Floats, bool]:
            sums, shifts = self._sums[part.records], self._shifts[part.records]
            if part.continued:  # another thread has the first record
                sums, shifts = np.empty((2, len(sums)))
            return sums, shifts, vector.tiles.partition_sums(part.layout, self._for(part), sums, shifts)

        for part, (sums, shifts, usual) in windows.map(task):
            self._one_shift &= usual
            if not part.continued:
                continue
            if self._sums[first := part.records.start]:
                before, now = self._shifts[first], shifts[0] if sums[0] else -math.inf
                shifts[0] = top = max(before, now)
                sums[0] = sums[0] * math.exp(now - top) + self._sums[first] * math.exp(before - top)
            self._sums[part.records], self._shifts[part.records] = sums, shifts

    def _for(self, part: Part) -> Any:
        losses, response, scale, priors, shared, largest = self._weighing
        if priors is None or shared:
            return self._weighing
        return losses, response, scale, priors[part.offset :], shared, largest

    def _arguments(self, part: Part) -> tuple[Any, Any, Floats, Floats]:
        return part.layout, self._for(part), self._sums[part.records], self._shifts[part.records]

    @cached_property
    def values(self) -> Floats:
        """The sum for each sequence. Where that may leave the range of a float, use `log`."""
        if self._one_shift and abs(self._shifts[0]) < 600:
            return self._sums * math.exp(self._shifts[0])
        with np.errstate(over="ignore"):
            return np.exp(self.log)

    @cached_property
    def log(self) -> Floats:
        """ln of the sum for each sequence."""
        with np.errstate(divide="ignore"):
            return np.log(self._sums) + self._shifts

    def gradient(self, slopes: ArrayLike, *, log: bool = False, position_weights: bool = False) -> Gradient:
        """The gradient of a loss, given its derivative against each of `values`, or with `log` of `log`.

        With `position_weights`, the derivatives against those weights come too.
        """
        slopes = np.asarray(slopes, np.float64)
        if slopes.shape != self._sums.shape:
            raise InputError(
                f"found slopes of shape {slopes.shape}; expected one per sequence, {self._sums.shape}"
            )
        if position_weights and self._weights_shape is None:
            raise InputError("these sums were made without position_weights")
        values = None if log else self.values

        def task(part: Part) -> tuple[float, tuple[Floats, Floats]]:
            own = slopes[part.records] if values is None else slopes[part.records] * values[part.records]
            if not math.isfinite(size := max(own.max(), -own.min())):
                raise InputError("found a slope that is NaN or infinite; expected numbers")
            scaled = own * (1 / size if size > 1e-300 else 0)
            return size, vector.tiles.gradient(*self._arguments(part), scaled, position_weights)

        sources, targets = _routes(self._terms).T
        flat = np.zeros(_parameter_count(self._terms))
        of_priors = np.zeros(self._weighing[3].shape) if position_weights else None
        for _, (size, (features, priors)) in self._windows.map(task):
            flat -= size * np.bincount(targets, features[sources], len(flat))
            if of_priors is not None:
                of_priors += size * priors
        if of_priors is not None:
            of_priors = of_priors[: self._weights_shape[0]]
            of_priors = of_priors if len(self._weights_shape) == 2 else of_priors.sum(axis=1)
        singles, tables = flat[: 4 * self._terms.width].reshape(-1, 4), flat[4 * self._terms.width :]
        pairs = dict(zip(self._terms.pairs, tables.reshape(-1, 4, 4), strict=True))
        return Gradient(singles, pairs, -float(singles[0].sum()), of_priors)

    def jacobian(self, *, log: bool = False) -> NDArray[np.float32]:
        """The derivative of each of `values`, or with `log` of `log`, against each energy.

        Columns are in the order of `Gradient.flat`. That against mu is minus the sum of the first four.
        """
        routes, size = _routes(self._terms), _parameter_count(self._terms)
        jacobian = np.zeros((len(self._sums), size), np.float32)

        def task(part: Part) -> NDArray[np.float32]:
            rows = jacobian[part.records]
            rows = np.zeros_like(rows) if part.continued else rows  # another thread has the first row
            vector.tiles.jacobian(*self._arguments(part), routes, rows)
            return rows

        for part, rows in self._windows.map(task):
            if part.continued:
                jacobian[part.records] += rows
        jacobian *= np.float32(-1) if log else -self.values.astype(np.float32)[:, None]
        return jacobian

    def posteriors(self) -> NDArray[np.float32]:
        """Each window's share of its sequence's sum: a row per start, laid out like `sequences.codes`, and a
        column per strand. Shares below 1e-10 may be given as 0."""
        shares = np.zeros((len(self._windows.sequences.codes), 2), np.float32)
        for _ in self._windows.map(
            lambda part: vector.tiles.window_shares(*self._arguments(part), shares[part.offset :])
        ):
            pass
        return shares


def _parameter_count(terms: Terms) -> int:
    return 4 * terms.width + 16 * len(terms.pairs)


def _routes(terms: Terms) -> NDArray[np.int32]:
    return feature_routes(terms.width, tuple(terms.pairs))


def value_and_gradient(
    energies: Terms | ArrayLike,
    sequences: Windows | SequencesLike,
    loss: Callable[[Floats], tuple[float, ArrayLike]],
    *,
    log: bool = False,
    **options: Any,
) -> tuple[float, Gradient]:
    """A loss on the sequences' partition sums, and its gradient against the energies and mu.

    Parameters
    ----------
    energies : (width, 4) array or Terms
        In kT; lower binds better.
    sequences
        A `Windows`, which is prepared once, or any form of sequences.
    loss : callable
        Takes the sum for each sequence (with `log`, its logarithm), and returns the loss and its derivative
        against each of them.
    **options
        `mu`, `strand` and the rest of those of `Windows.sums`.
    """
    windows = sequences if isinstance(sequences, Windows) else Windows(sequences)
    sums = windows.sums(energies, **options)
    value, slopes = loss(sums.log if log else sums.values)
    return float(value), sums.gradient(slopes, log=log)
