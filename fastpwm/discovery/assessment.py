"""How well predicted sites match known ones, by the indices of Tompa et al. (2005)."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from fastpwm.errors import InputError

#: A sequence's name or number, a start and an end; 0-based and half-open.
Site = tuple[Hashable, int, int]


@dataclass(frozen=True)
class Assessment:
    """Counts of nucleotides (n) and sites (s). Add assessments to pool data sets."""

    nTP: int = 0
    nFN: int = 0
    nFP: int = 0
    nTN: int = 0
    sTP: int = 0
    sFN: int = 0
    sFP: int = 0

    def __add__(self, other: Assessment) -> Assessment:
        return Assessment(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def indices(self) -> dict[str, float]:
        """nSn, nPPV, nSp, nPC, nCC, sSn, sPPV and sASP. One whose denominator is 0 is NaN."""
        tp, fn, fp, tn = self.nTP, self.nFN, self.nFP, self.nTN
        fractions = {
            "nSn": (tp, tp + fn),
            "nPPV": (tp, tp + fp),
            "nSp": (tn, tn + fp),
            "nPC": (tp, tp + fn + fp),
            "nCC": (tp * tn - fp * fn, math.sqrt((tp + fn) * (tn + fp) * (tp + fp) * (tn + fn))),
            "sSn": (self.sTP, self.sTP + self.sFN),
            "sPPV": (self.sTP, self.sTP + self.sFP),
        }
        indices = {name: part / whole if whole else math.nan for name, (part, whole) in fractions.items()}
        return indices | {"sASP": (indices["sSn"] + indices["sPPV"]) / 2}


def assess_sites(
    predicted: Iterable[Site], known: Iterable[Site], lengths: Mapping[Hashable, int] | Sequence[int]
) -> Assessment:
    """Compare predicted sites with known ones. Strands are ignored.

    A prediction finds a known site if it covers at least a quarter of it.

    Parameters
    ----------
    predicted, known : iterables of (sequence, start, end), or data frames with those as the first columns
        0-based and half-open.
    lengths : mapping or sequence
        The length of every sequence, by name or number.

    Examples
    --------
    >>> assess_sites([(0, 10, 20)], [(0, 15, 25), (1, 0, 10)], [100, 100]).indices()["sSn"]
    0.5
    """
    sizes: dict[Any, int] = dict(lengths if isinstance(lengths, Mapping) else enumerate(lengths))
    guesses, answers = _by_sequence(predicted, sizes), _by_sequence(known, sizes)
    total = Assessment()
    for name, size in sizes.items():
        ours, theirs = (np.array(sites[name], np.int64).reshape(-1, 2) for sites in (guesses, answers))
        tn, fn, fp, tp = np.bincount(2 * _covered(ours, size) + _covered(theirs, size), minlength=4).tolist()
        shared = np.minimum(ours[:, 1:], theirs[:, 1]) - np.maximum(ours[:, :1], theirs[:, 0])
        finds = 4 * shared >= theirs[:, 1] - theirs[:, 0]
        found = int(finds.any(axis=0).sum())
        total += Assessment(tp, fn, fp, tn, found, len(theirs) - found, int((~finds.any(axis=1)).sum()))
    return total


def _by_sequence(
    sites: Iterable[Site], sizes: Mapping[Hashable, int]
) -> dict[Hashable, list[tuple[int, int]]]:
    grouped = defaultdict(list)
    for name, start, end, *_ in sites.itertuples(index=False) if hasattr(sites, "itertuples") else sites:
        if name not in sizes:
            raise InputError(f"found a site on sequence {name!r}, which has no length")
        if not 0 <= start < end <= sizes[name]:
            raise InputError(
                f"found a site from {start} to {end} on sequence {name!r}, of {sizes[name]} bases"
            )
        grouped[name].append((start, end))
    return grouped


def _covered(sites: np.ndarray, size: int) -> np.ndarray:
    opened, closed = (np.bincount(ends, minlength=size + 1)[:size] for ends in sites.T)
    return (opened - closed).cumsum() > 0
