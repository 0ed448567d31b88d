"""From a user's sequences to a corpus: repeats masked, and a background chosen."""

from __future__ import annotations

import numpy as np

from fastpwm._kernels import repeats
from fastpwm.discovery.corpus import masked
from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.models.background import BackgroundLike
from fastpwm.models.markov import MarkovBackground
from fastpwm.scanning.composition import resolve_background
from fastpwm.sequences.chunks import UNKNOWN
from fastpwm.sequences.encoded import Sequences

MOST_BASES = 100_000_000
_LONGEST_PERIOD, _TANDEM_SCORE, _SHORTEST_COPY = 6, 12, 40
#: The default order is the number of these that the bases exceed. A richer chain would learn the motif itself.
_BASES_FOR_ORDER = (1000, 8000)


def known_bases(sequences: Sequences) -> int:
    return int(np.count_nonzero(sequences.codes != UNKNOWN))


def longest_run(sequences: Sequences) -> int:
    """The most known bases in a row."""
    return int(np.diff(np.flatnonzero(sequences.codes == UNKNOWN), prepend=-1).max()) - 1


def without_repeats(sequences: Sequences, what: str, keep_repeats: bool) -> tuple[Sequences, Sequences]:
    """The sequences without simple repeats, and also without the later copies of long stretches."""
    if not (bases := known_bases(sequences)):
        raise InputError(f"found no A, C, G or T in the {what}")
    if bases > MOST_BASES:
        raise InputError(
            f"the {what} hold {bases:,} bases; the limit is {MOST_BASES:,}, so take the best peaks"
        )
    if keep_repeats:
        return sequences, sequences
    simple = masked(sequences, repeats.tandem_repeats(sequences.codes, _LONGEST_PERIOD, _TANDEM_SCORE))
    if not known_bases(simple):
        raise InputError(f"the {what} hold nothing but simple repeats; --keep-repeats searches those too")
    return simple, masked(simple, repeats.later_copies(simple.codes, _SHORTEST_COPY))


def choose_chain(
    sequences: Sequences, background: BackgroundLike | PathLike, order: int | None, strand: str
) -> MarkovBackground:
    if order is None:
        order = int(np.searchsorted(_BASES_FOR_ORDER, known_bases(sequences))) * is_auto(background)
    chosen = resolve_background(background, sequences, order=order)
    chain = chosen if isinstance(chosen, MarkovBackground) else MarkovBackground([chosen.frequencies])
    return chain.symmetric() if strand == "both" else chain


def is_auto(background: object) -> bool:
    return isinstance(background, str) and background.lower() == "auto"
