"""Checks that rounds can be compared, and a stand-in for a library that was not sequenced."""

from __future__ import annotations

import numpy as np

from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.models.background import BackgroundLike
from fastpwm.models.markov import MarkovBackground
from fastpwm.scanning.composition import resolve_background
from fastpwm.sequences.chunks import PIECE_SIZE
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.rounds import Batch, Rounds

_TRIM = "trim the reads to their variable region with a barcode, such as TGG16NCCAGCTG"


def check_lengths(rounds: Rounds, aligned: bool) -> None:
    """Refuse lengths that differ by round, which a fit would take for selection, or among aligned sites."""
    table, usual = rounds.by_length, rounds.length
    if aligned and np.count_nonzero(table.sum(axis=0)) > 1:
        odd = next(
            reads.take(other)[0] for reads, _ in rounds.batches if (other := reads.lengths != usual).any()
        )
        raise InputError(
            f"the site {odd[:60]} has {len(odd)} bases and most have {usual}; expected aligned sites of one length"
        )
    commonest = table.argmax(axis=1)
    if (table.max(axis=1) > rounds.totals / 2).all() and np.ptp(commonest):
        found = ", ".join(
            f"{n} in round {number}" for n, number in zip(commonest, rounds.numbers, strict=True)
        )
        raise InputError(f"the reads differ in length ({found}); {_TRIM}")


def with_modelled_library(rounds: Rounds, background: BackgroundLike | PathLike, seed: int) -> Rounds:
    """One selected round, after a round 0 drawn from a background; "auto" is a chain fitted to its reads."""
    if rounds.numbers == [0]:
        raise InputError(" ".join(["found only round 0; expected selected reads too.", *rounds.notes]))
    reads = rounds.sample(200_000).batches[0].reads
    library = resolve_background(background, reads, order=int(background == "auto"))
    chain = library if isinstance(library, MarkovBackground) else MarkovBackground([library.frequencies])
    rng, total = np.random.default_rng(seed), rounds.totals[0]
    batches = [Batch(reads, np.pad(counts, ((1, 0), (0, 0)))) for reads, counts in rounds.batches]
    wanted = np.ceil(rounds.by_length[0] / total * np.clip(2 * total, 50_000, 1_000_000)).astype(int)
    for length in np.flatnonzero(wanted):
        for start in range(0, wanted[length], step := PIECE_SIZE // length):
            codes = chain.sample(length, min(step, wanted[length] - start), seed=rng)
            batches.append(Batch(Sequences.from_matrix(codes), np.tile(np.uint8([[1], [0]]), len(codes))))
    source = "estimated with the motif from the selected reads" if background == "auto" else str(library)
    note = f"With no reads of round 0, the library is a Markov model ({source})."
    return Rounds(batches, [0, *rounds.numbers], [*rounds.notes, note])


def constant_positions(rounds: Rounds) -> str | None:
    """For a sample, a remark on the positions at which nearly all reads agree, if there are several."""
    reads = rounds.batches[0].reads
    reads = reads.take(slice(None, None, 1 + len(reads) // 1000))
    codes = reads.take(reads.lengths == rounds.length).matrix()
    if len(np.unique(codes, axis=0)) < 100:
        return None
    constant = sum(np.bincount(column).max() > 0.9 * len(codes) for column in codes.T)
    return f"{constant} of the {rounds.length} positions are constant; {_TRIM}" if constant >= 3 else None
