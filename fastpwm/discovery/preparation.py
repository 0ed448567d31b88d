"""From a user's sequences to a corpus: repeats masked, and a background chosen."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastpwm._kernels import repeats
from fastpwm.discovery.background import surprises
from fastpwm.discovery.corpus import Corpus, cut, masked
from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike, read_sequences
from fastpwm.models.background import BackgroundLike
from fastpwm.models.markov import MarkovBackground
from fastpwm.scanning.composition import resolve_background
from fastpwm.sequences.chunks import UNKNOWN
from fastpwm.sequences.encoded import Sequences

MOST_BASES = 100_000_000
#: Motifs are fitted to a sample of this many bases; their sites are called everywhere.
_MOST_FITTED = 4_000_000
_PIECE = 20_000
_LONGEST_PERIOD, _TANDEM_SCORE, _COPY_SCORE = 6, 12, 32
#: The default order is the number of these that the bases exceed. A richer chain would learn the motif.
_BASES_FOR_ORDER = (1000, 50_000)


def known_bases(sequences: Sequences) -> int:
    return int(np.count_nonzero(sequences.codes != UNKNOWN))


def longest_run(sequences: Sequences) -> int:
    """The most known bases in a row."""
    return int(np.diff(np.flatnonzero(sequences.codes == UNKNOWN), prepend=-1).max()) - 1


def without_repeats(
    sequences: Sequences, what: str, keep_repeats: bool, widest: int = 0
) -> tuple[Sequences, Sequences]:
    """The sequences without simple repeats, and also without the later copies of long stretches.

    A copy is well longer than the `widest` motif, whose sites would otherwise be taken for copies.
    """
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
    return simple, masked(simple, repeats.later_copies(simple.codes, max(_COPY_SCORE, widest + 8)))


def choose_chain(
    sequences: Sequences, background: BackgroundLike | PathLike, order: int | None, strand: str
) -> MarkovBackground:
    if order is None:
        order = int(np.searchsorted(_BASES_FOR_ORDER, known_bases(sequences))) * is_auto(background)
    chosen = resolve_background(background, sequences, order=order)
    chain = chosen if isinstance(chosen, MarkovBackground) else MarkovBackground([chosen.frequencies])
    return chain.symmetric() if strand == "both" else chain


def refitted(corpus: Corpus) -> Corpus:
    """The corpus with its background estimated afresh."""
    chain = choose_chain(corpus.sequences, "auto", corpus.chain.order, corpus.strand)
    return replace(corpus, chain=chain, surprises=surprises(corpus.sequences, chain, True))


def is_auto(background: object) -> bool:
    return isinstance(background, str) and background.lower() == "auto"


def read_controls(control: SequencesLike, width: int, mask_lowercase: bool, keep_repeats: bool) -> Sequences:
    sequences = read_sequences(control, mask_lowercase=mask_lowercase)
    _, unique = without_repeats(sequences, "control sequences", keep_repeats)
    if longest_run(unique) < width:
        raise InputError(f"none of the control sequences has {width} known bases in a row")
    return unique


def default_model(method: str, sequences: Sequences) -> str:
    """ZOOPS finds planted motifs more often, even at two sites a sequence, unless it leaves too few sites."""
    if method in ("spacer", "consensus"):
        return "zoops"
    known = np.add.reduceat(sequences.codes != UNKNOWN, sequences.bounds[:-1], dtype=np.int64)
    few_or_long = np.count_nonzero(known) < 5 or known[known > 0].mean() > 2500
    return "anr" if few_or_long or method in ("motifsampler", "mdscan", "words") else "zoops"


def in_pieces(sequences: Sequences) -> Sequences:
    """Very long sequences divided, so that they can be sampled."""
    long, bounds = np.flatnonzero(sequences.lengths > 2 * _PIECE), sequences.bounds
    inside = [np.arange(bounds[one] + _PIECE, bounds[one + 1], _PIECE) for one in long]
    return cut(sequences, np.concatenate(inside)) if inside else sequences


def sample(corpus: Corpus, width: int, rng: np.random.Generator | None) -> Corpus:
    """The sequences that can hold a site, up to the size that is fitted; shuffled, given a generator."""
    usable = np.flatnonzero(corpus.choices(width))
    usable = usable if rng is None else rng.permutation(usable)
    return corpus.take(usable[: corpus.sequences.lengths[usable].cumsum().searchsorted(_MOST_FITTED) + 1])
