"""Motifs from aligned sites or from a consensus."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.models.background import BackgroundLike, as_background
from fastpwm.models.iupac import CODES
from fastpwm.models.motif import Kind, Motif, information_by_position
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT
from fastpwm.models.terms import BASES, MAX_WIDTH, Floats

Method = Literal[
    "counts", "frequencies", "log-probability", "log-odds", "energies", "harr", "information", "z-score"
]

#: What each letter of a site adds to the counts. N and gaps add nothing; NaN marks other bytes.
_SHARES = np.full((256, 4), np.nan)
_SHARES[list(b"Nn-.")] = 0
for _code, _bases in CODES.items():
    if _code != "N":
        _SHARES[[ord(_code), ord(_code.lower())]] = [(base in _bases) / len(_bases) for base in BASES]


def from_sites(
    sites: Iterable[Any] | Mapping[str, float],
    weights: ArrayLike | None = None,
    *,
    method: Method = "counts",
    background: BackgroundLike = None,
    pseudocount: float | None = None,
    stringency: float = 1.0,
    id: str = "motif",
    name: str = "",
) -> Motif:
    """Build a motif from aligned sites.

    Parameters
    ----------
    sites : strings or Biopython records of one length, or a mapping of site to weight
        Case is ignored. An IUPAC code is shared among its bases; N, "-" and "." count for none.
    weights : array, optional
        How many observations each site stands for.
    method : str
        With F the frequency of a base at a position, P its background frequency and N the number of sites:
        "counts"; "frequencies", F; "log-probability", ln F; "log-odds", log2 F/P; "energies", Berg and
        von Hippel's ln(max(F/P) / (F/P)) / stringency; "harr", F / max F; "information", F times the
        position's information content; "z-score", (count - N P) / sqrt(N P (1 - P)).
    background : optional
        Uniform by default.
    pseudocount : float, optional
        Added to each position in total, spread by the background. The default is 0.1 for the methods that
        take logarithms and 0 for the others.
    stringency : float
        The lambda of the selection that gave the sites, for "energies".

    Examples
    --------
    >>> from_sites(["TATAAT", "TATGAT", "TACAAT"]).consensus
    'TATAAT'
    """
    if method not in get_args(Method):
        raise InputError(f"found the method {method!r}; expected one of {', '.join(get_args(Method))}")
    if not 0 < stringency < math.inf:
        raise InputError(f"found the stringency {stringency}; expected a number above 0")
    if isinstance(sites, Mapping):
        weights = list(sites.values()) if weights is None else weights
    words = [_as_bytes(site) for site in ([sites] if isinstance(sites, str | bytes) else sites)]
    letters = b"".join(words).upper()
    counted = Motif(_count(words, weights), id=id, name=name, rna=b"U" in letters and b"T" not in letters)
    if pseudocount is None:
        pseudocount = DEFAULT_PSEUDOCOUNT if method in ("log-probability", "log-odds", "energies") else 0.0
    values, kind = _weighted(counted, method, as_background(background).frequencies, pseudocount, stringency)
    return replace(counted, values=values, kind=kind, nsites=None if kind == "counts" else counted.site_count)


def _as_bytes(site: Any) -> bytes:
    return site if isinstance(site, bytes) else str(getattr(site, "seq", site)).encode("ascii", "replace")


def _count(words: list[bytes], weights: ArrayLike | None) -> Floats:
    if not words:
        raise InputError("no sites were given")
    width = len(words[0])
    for number, word in enumerate(words, 1):
        if len(word) != width:
            raise InputError(f"site {number} has {len(word)} bases; expected {width}, like the first")
    if not 0 < width <= MAX_WIDTH:
        raise InputError(f"found sites of {width} bases; expected 1 to {MAX_WIDTH}")
    try:
        amounts = np.ones(len(words)) if weights is None else np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("found weights that are not numbers") from None
    if amounts.shape != (len(words),):
        raise InputError(f"found {amounts.size} weights for {len(words)} sites")
    if not (np.isfinite(amounts).all() and amounts.min() >= 0 and amounts.any()):
        raise InputError("expected weights that are finite, 0 or more, and not all 0")
    letters = np.frombuffer(b"".join(words), np.uint8).reshape(-1, width)
    if (unknown := np.isnan(_SHARES[:, 0])[letters]).any():
        site, position = np.argwhere(unknown)[0]
        raise InputError(
            f"site {site + 1} holds {chr(letters[site, position])!r}; expected DNA or RNA letters"
        )
    return np.array([np.bincount(column, amounts, 256) for column in letters.T]) @ np.nan_to_num(_SHARES)


def _weighted(
    counted: Motif, method: Method, background: Floats, pseudocount: float, stringency: float
) -> tuple[Floats, Kind]:
    frequencies = counted.probabilities(background, pseudocount)
    counts = counted.values + pseudocount * background
    expected = counts.sum(axis=1, keepdims=True) * background
    with np.errstate(divide="ignore", invalid="ignore"):
        log_odds = np.log(frequencies / background)
        matrices: dict[Method, tuple[Floats, Kind]] = {
            "counts": (counts, "counts"),
            "frequencies": (frequencies, "probabilities"),
            "log-probability": (np.log(frequencies), "scores"),
            "log-odds": (log_odds / math.log(2), "log-odds"),
            "energies": ((log_odds.max(axis=1, keepdims=True) - log_odds) / stringency, "energies"),
            "harr": (frequencies / frequencies.max(axis=1, keepdims=True), "affinities"),
            "information": (
                frequencies * information_by_position(frequencies, background)[:, None],
                "scores",
            ),
            "z-score": (np.nan_to_num((counts - expected) / np.sqrt(expected * (1 - background))), "scores"),
        }
    return matrices[method]


def from_consensus(consensus: str, mismatches: int = 0, *, id: str | None = None, name: str = "") -> Motif:
    """A motif whose hits are exactly the sites within `mismatches` of an IUPAC word.

    A site scores 1 for each matching position, and the motif's `threshold` is its width minus `mismatches`.
    A word with U and no T is RNA.

    Examples
    --------
    >>> from_consensus("TGASTCA", mismatches=1).threshold
    6.0
    """
    word = consensus.strip().upper()
    if wrong := next((letter for letter in word if letter not in CODES), None):
        raise InputError(f"found {wrong!r} in the consensus; expected IUPAC codes ({''.join(CODES)})")
    specific = len(word) - word.count("N")
    if not specific:
        raise InputError(f"the consensus {word!r} matches everything; expected a letter other than N")
    if mismatches not in range(specific):
        raise InputError(f"found {mismatches} mismatches; {word} can have 0 to {specific - 1}")
    values = np.array([[base in CODES[letter] for base in BASES] for letter in word], dtype=np.float64)
    rna = "U" in word and "T" not in word
    return Motif(values, "scores", id=id or word, name=name, rna=rna, threshold=float(len(word) - mismatches))
