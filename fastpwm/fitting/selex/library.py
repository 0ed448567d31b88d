"""Checks that rounds can be compared, and a stand-in for a library that was not sequenced."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.models.background import Background, BackgroundLike
from fastpwm.models.markov import MarkovBackground
from fastpwm.scanning.composition import estimate_background, resolve_background
from fastpwm.sequences.chunks import PIECE_SIZE
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.rounds import Batch, Rounds

_TRIM = "trim the reads to their variable region with a barcode, such as TGG16NCCAGCTG"


def comparable(
    rounds: Rounds, aligned: bool, background: BackgroundLike | PathLike, seed: int
) -> tuple[Rounds, bool]:
    """Two or more rounds that can be compared, and whether round 0 was estimated from selected reads."""
    _check_lengths(rounds, aligned)
    constant = None if aligned else _constant_positions(rounds)
    if len(rounds.numbers) > 1:
        notes = [f"In the reads, {constant}."] if constant else []
        if first := rounds.numbers[0]:
            notes.append(f"With no reads of round 0, round {first} serves as the library.")
        return replace(rounds, notes=[*rounds.notes, *notes]), False
    if rounds.numbers == [0]:
        raise InputError(" ".join(["found only round 0; expected selected reads too.", *rounds.notes]))
    if constant:
        raise InputError(f"with no round 0 to compare with, the reads must be random, but {constant}")
    automatic = isinstance(background, str) and background.lower() == "auto"
    reads = rounds.sample(200_000).batches[0].reads
    # The bases of aligned sites would pass their own selection off as the library's.
    if estimated := automatic and not aligned:
        library, source = estimate_background(reads, order=1), "order 1, estimated beside the motif"
    else:
        source = str(library := resolve_background(None if automatic else background))
    note = f"With no reads of round 0, a Markov model serves as the library ({source})."
    return Rounds(
        _after_library(rounds, library, seed), [0, *rounds.numbers], [*rounds.notes, note]
    ), estimated


def _check_lengths(rounds: Rounds, aligned: bool) -> None:
    """Refuse lengths that differ by round, which a fit would take for selection, or among aligned sites."""
    table, usual = rounds.by_length, rounds.length
    if aligned and np.count_nonzero(table.sum(axis=0)) > 1:
        odd = next(
            reads.take(other)[0] for reads, _ in rounds.batches if (other := reads.lengths != usual).any()
        )
        raise InputError(
            f"the site {odd[:60]} has {len(odd)} bases and most have {usual}; "
            "expected aligned sites of one length"
        )
    commonest = table.argmax(axis=1)
    if (table.max(axis=1) > rounds.totals / 2).all() and np.ptp(commonest):
        found = ", ".join(
            f"{n} in round {number}" for n, number in zip(commonest, rounds.numbers, strict=True)
        )
        raise InputError(f"the reads differ in length ({found}); {_TRIM}")


def _after_library(rounds: Rounds, library: Background, seed: int) -> list[Batch]:
    """The batches of one round, and of a round before it with the same lengths, drawn from the library."""
    chain = library if isinstance(library, MarkovBackground) else MarkovBackground([library.frequencies])
    rng, total = np.random.default_rng(seed), rounds.totals[0]
    batches = [Batch(reads, np.pad(counts, ((1, 0), (0, 0)))) for reads, counts in rounds.batches]
    wanted = np.ceil(rounds.by_length[0] / total * np.clip(2 * total, 50_000, 1_000_000)).astype(int)
    for length in np.flatnonzero(wanted).tolist():
        for start in range(0, wanted[length], step := PIECE_SIZE // length):
            codes = chain.sample(length, min(step, wanted[length] - start), seed=rng)
            batches.append(
                Batch(Sequences.from_matrix(codes), np.tile(np.array([[1], [0]], np.uint8), len(codes)))
            )
    return batches


def _constant_positions(rounds: Rounds) -> str | None:
    """A remark on the positions at which nearly all reads agree, if there are several."""
    reads = rounds.sample(500).batches[0].reads
    codes = reads.take(reads.lengths == rounds.length).matrix()
    if len(np.unique(codes, axis=0)) < 100:
        return None
    constant = sum(np.bincount(column).max() > 0.9 * len(codes) for column in codes.T)
    return f"{constant} of the {rounds.length} positions are constant; {_TRIM}" if constant >= 3 else None
