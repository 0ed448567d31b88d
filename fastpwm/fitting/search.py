"""The search over starts, frames and widths, for any assay that can fit one given matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastpwm.models.terms import Terms


class Trial(NamedTuple):
    """A fitted matrix, its loss, and whatever else the assay needs to go on from it."""

    terms: Terms
    loss: float
    state: Any = None


#: Fits a matrix from these energies. The trial that they were cut from, if any, comes too.
FitMatrix = Callable[[Terms, Trial | None], Trial]

# Columns added on the left and right. Steps of two can cross a position that has no preference.
_MOVES = ((1, 0), (0, 1), (1, -1), (-1, 1), (2, 0), (0, 2), (-1, 0), (0, -1))
_SYMMETRIC_MOVES = ((1, 1), (2, 2), (-1, -1))


def search(
    fit: FitMatrix,
    starts: Iterable[Terms],
    *,
    widths: tuple[int, int],
    column_cost: float,
    palindromic: bool = False,
) -> Trial:
    """Fit each start, then shift, widen and narrow the best one for as long as that pays.

    Parameters
    ----------
    widths : (int, int)
        The least and the greatest width. Starts outside them are padded or cut.
    column_cost : float
        How much a column must lower the loss to be kept. For minus ln likelihood, BIC gives 1.5 ln(n).
    palindromic : bool
        Keep the centre in place. Give starts from `palindromic_starts`.
    """

    def merit(trial: Trial) -> float:
        return trial.loss + column_cost * trial.terms.width

    best = min((fit(_within(start, widths, palindromic), None) for start in starts), key=merit)
    moves = list(_SYMMETRIC_MOVES if palindromic else _MOVES)
    frame, tried = (0, 0), {(0, 0)}
    while True:
        for left, right in moves:
            target = (frame[0] + left, frame[1] + right)
            if target in tried or not widths[0] <= best.terms.width + left + right <= widths[1]:
                continue
            tried.add(target)
            if merit(trial := fit(reframed(best.terms, left, right), best)) < merit(best):
                best, frame = trial, target
                moves.sort(key=lambda move: move != (left, right))
                break
        else:
            return best


def reframed(terms: Terms, left: int, right: int) -> Terms:
    """Energies with blank columns added at each end, or for negative numbers, with columns cut.

    A cut column leaves its mean weight behind, so that the sum over a sequence stays about the same.
    """
    kept = np.arange(max(-left, 0), terms.width - max(-right, 0))
    lost = -np.log(np.exp(-np.delete(terms.singles, kept, axis=0)).mean(axis=1)).sum()
    singles = np.pad(terms.singles[kept], ((max(left, 0), max(right, 0)), (0, 0)))
    pairs = {(i + left, j + left): table for (i, j), table in terms.pairs.items() if i in kept and j in kept}
    return Terms(singles, pairs) + lost


def palindromic_starts(terms: Terms, count: int = 2) -> list[Terms]:
    """The energies padded to be centred on each of their `count` most nearly symmetric axes."""
    shape = np.exp(terms.singles.min(axis=1, keepdims=True) - terms.singles)
    shape = shape / shape.sum(axis=1, keepdims=True) - 0.25
    # Element k is the agreement with the reverse complement when columns i and k - i face each other.
    agreement = sum(np.convolve(shape[:, base], shape[:, 3 - base]) for base in range(4))
    shifts = np.argsort(-agreement, kind="stable")[:count] - (terms.width - 1)
    return [reframed(terms, max(-shift, 0), max(shift, 0)) for shift in shifts.tolist()]


def _within(terms: Terms, widths: tuple[int, int], palindromic: bool) -> Terms:
    """Padded evenly, or cut to its most selective columns."""
    change = min(max(terms.width, widths[0]), widths[1]) - terms.width
    left = change // 2
    if change < 0 and not palindromic:
        left = -int(np.convolve(terms.singles.std(axis=1), np.ones(widths[1]), "valid").argmax())
    return reframed(terms, left, change - left)
