"""Arrays made ready for fitting: linkers cut, intensities scaled, and probes in a matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.fitting.pbm.words import Words
from fastpwm.io.arrays import ProbeArray
from fastpwm.io.inputs import read_sequences
from fastpwm.models.terms import Floats
from fastpwm.scanning.partition import Windows
from fastpwm.sequences.chunks import UNKNOWN, Codes
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.labels import take_ranges

MIN_PROBES, MIN_LENGTH, MAX_LENGTH = 500, 12, 1000
#: How far a site may reach past each end of the variable region.
OVERHANG = 4
# Stands in for bases that are absent or unknown. The position effect absorbs whatever energy it adds.
_FILLER = "ATCA"


class Design(NamedTuple):
    """The constant bases around the probes, the length of what varies, and whether sites may overhang."""

    left: str
    right: str
    length: int
    overhang: bool = True

    @classmethod
    def of(cls, sequences: Sequences) -> Design:
        """The linkers are the runs of 4 or more bases at either end that nine in ten probes share."""
        some = list(sequences.take(slice(None, None, max(len(sequences) // 1000, 1))))
        right = _shared_start([probe[::-1] for probe in some])[::-1]
        left = _shared_start([probe.removesuffix(right) for probe in some])
        lengths = cls(left, right, 0).variable(sequences).lengths
        return cls(left, right, int(np.quantile(lengths, 0.9, method="higher")))

    @property
    def flanks(self) -> tuple[str, str]:
        filler = _FILLER if self.overhang else ""
        return self.left[-OVERHANG:] or filler, self.right[:OVERHANG] or filler

    def variable(self, sequences: Sequences) -> Sequences:
        """The sequences without whichever linkers they have."""
        starts, stops = sequences.bounds[:-1].copy(), sequences.bounds[1:] - 1
        stops -= _matched(sequences, stops - len(self.right), self.right, stops - starts)
        starts += _matched(sequences, starts, self.left, stops - starts)
        # Each range takes one base too many, which becomes the separator.
        edges = np.column_stack([starts, stops + 1]).ravel()
        codes, bounds = take_ranges(sequences.codes, edges, np.arange(0, len(edges), 2))
        codes[bounds[1:] - 1] = UNKNOWN
        return Sequences(codes, bounds)

    def matrix(self, variable: Sequences) -> Codes:
        """A row per probe: its flanks and variable region from the free end, then N up to the longest."""
        whole = variable.with_flanks(*self.flanks)
        spans = whole.lengths + 1
        width = max(spans.max(initial=0), self.length + len("".join(self.flanks)) + 1)
        codes = np.full((len(whole), width), UNKNOWN, np.uint8)
        codes[np.arange(width) < spans[:, None]] = whole.codes
        return codes[:, :-1]


def _shared_start(probes: list[str]) -> str:
    shared = ""
    while probes:
        word, count = Counter(probe[: len(shared) + 1] for probe in probes).most_common(1)[0]
        if count < 0.9 * len(probes) or len(word) <= len(shared) or "N" in word:
            break
        shared = word
    return shared if len(shared) >= OVERHANG else ""


def _matched(sequences: Sequences, starts: NDArray[Any], word: str, room: NDArray[Any]) -> NDArray[Any]:
    """The word's length where it stands at `starts`, and otherwise 0."""
    found = room >= len(word)
    for offset, base in enumerate(read_sequences([word]).codes[:-1]):
        found &= sequences.codes.take(starts + offset, mode="clip") == base
    return found * len(word)


@dataclass(frozen=True, eq=False)
class Probes:
    """The rows of `Design.matrix`, with the structures that sums over them need, made when first used."""

    codes: Codes
    design: Design
    threads: int | None

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Any) -> Probes:
        return Probes(self.codes[rows], self.design, self.threads)

    @cached_property
    def windows(self) -> Windows:
        return Windows(Sequences.from_matrix(self.codes), threads=self.threads)

    @cached_property
    def variable(self) -> Sequences:
        return Sequences.from_matrix(self._from_free_end[:, : self.design.length])

    @cached_property
    def short_words(self) -> Words:
        return Words(self._from_free_end[:, : self.design.length + 3], 4, by_position=True)

    @cached_property
    def long_words(self) -> Words:
        return Words(self._from_free_end[:, : self.design.length + OVERHANG], 8, by_position=False)

    @property
    def _from_free_end(self) -> Codes:
        return self.codes[:, len(self.design.flanks[0]) :]


class Measured(NamedTuple):
    """Probes with intensities, each array's in its own standard deviations above its median."""

    probes: Probes
    values: Floats
    saturated: NDArray[np.bool_]
    array: NDArray[np.intp]

    def take(self, rows: Any) -> Measured:
        return Measured(self.probes.take(rows), self.values[rows], self.saturated[rows], self.array[rows])

    def split(self) -> tuple[Measured, Measured]:
        """Four fifths to fit and one to hold out. Rows are in a random order, with equal probes together."""
        cut = len(self.values) // 5
        return self.take(slice(cut, None)), self.take(slice(cut))


class Prepared(NamedTuple):
    """`units` are the first array's median and standard deviation, which turn values into intensities."""

    data: Measured
    units: tuple[float, float]
    counts: dict[str, Any]


def prepare(arrays: Sequence[ProbeArray], *, overhang: bool, seed: int, threads: int | None) -> Prepared:
    """Check the arrays and pool them, in an order that depends only on the probes and the seed."""
    designs = [_checked_design(array) for array in arrays]
    design = designs[0]._replace(length=max(own.length for own in designs), overhang=overhang)
    variable = Sequences.concatenate(
        own.variable(a.sequences) for own, a in zip(designs, arrays, strict=True)
    )
    raw = np.concatenate([array.intensities for array in arrays])
    units = [(float(np.median(array.intensities)), float(array.intensities.std())) for array in arrays]
    number = np.repeat(np.arange(len(arrays)), [len(array.intensities) for array in arrays])
    centres, spreads = np.array(units)[number].T
    saturated = np.concatenate([_saturated(array.intensities) for array in arrays])
    kept = np.flatnonzero(variable.lengths <= design.length)
    codes = design.matrix(variable.take(kept))
    keys = codes @ np.random.default_rng(seed).integers(2**64, size=codes.shape[1], dtype=np.uint64)
    order = np.lexsort((raw[kept], keys))
    rows = kept[order]
    probes = Probes(codes[order], design, threads)
    counts = sum((Counter(array.left_out) for array in arrays), Counter({"overlong": len(raw) - len(kept)}))
    statistics: dict[str, Any] = {"arrays": len(arrays)} if len(arrays) > 1 else {}
    statistics |= {"probes": len(rows), "variable_bases": design.length}
    statistics["linker"] = "...".join(filter(None, (design.left, design.right))) or "none"
    statistics |= {f"{reason}_(left_out)": count for reason, count in counts.items()}
    odd = {"negative_(kept)": (raw < 0).sum(), "saturated_(lower_bounds)": saturated.sum()}
    statistics |= {name: int(count) for name, count in odd.items() if count}
    data = Measured(probes, ((raw - centres) / spreads)[rows], saturated[rows], number[rows])
    return Prepared(data, units[0], statistics)


def _checked_design(array: ProbeArray) -> Design:
    values = array.intensities
    if len(values) < MIN_PROBES:
        raise InputError(
            f"found too few probes with an intensity, {len(values)}; expected {MIN_PROBES} or more"
        )
    if np.ptp(values) == 0:
        raise InputError(f"the intensities are constant, all {values[0]:g}; expected them to vary")
    if not 1e-100 < abs(values).max() < 1e100:
        raise InputError(f"found intensities up to {abs(values).max():g} in size; rescale them")
    if (longest := int(np.median(array.sequences.lengths))) > MAX_LENGTH:
        raise InputError(f"found probes of {longest:,} bases; the limit is {MAX_LENGTH:,}")
    design = Design.of(array.sequences)
    if not MIN_LENGTH <= design.length <= MAX_LENGTH:
        raise InputError(
            f"found probes with {design.length} variable bases; expected {MIN_LENGTH} to {MAX_LENGTH:,} "
            "(for aligned sites, fit affinity)"
        )
    return design


def _saturated(values: Floats) -> NDArray[np.bool_]:
    """The probes piled up at the scanner's ceiling, if there is such a pile."""
    depth = (values.max() - values) / np.ptp(values)
    top, below = depth < 0.005, (depth >= 0.005) & (depth < 0.02)
    return top & (top.sum() >= 5 + 2 * below.sum())
