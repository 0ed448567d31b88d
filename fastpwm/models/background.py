"""The base composition that scores and p-values are measured against."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fastpwm.errors import InputError
from fastpwm.models.terms import BASES, Floats


@dataclass(frozen=True, eq=False)
class Background:
    """Frequencies of A, C, G and T; uniform by default."""

    frequencies: Floats = (0.25, 0.25, 0.25, 0.25)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        frequencies = np.array(self.frequencies, dtype=np.float64)
        if frequencies.shape != (4,) or not (frequencies > 0).all() or not abs(frequencies.sum() - 1) < 0.021:
            raise InputError(
                f"found the background {frequencies.tolist()}; "
                "expected four frequencies above 0, for A, C, G and T, that sum to 1"
            )
        object.__setattr__(self, "frequencies", frequencies / frequencies.sum())

    @property
    def gc(self) -> float:
        return float(self.frequencies[1:3].sum())

    def complement(self) -> Background:
        """The background of the other strand."""
        return Background(self.frequencies[::-1])

    def symmetric(self) -> Background:
        """The average over both strands."""
        return Background((self.frequencies + self.frequencies[::-1]) / 2)

    def __str__(self) -> str:
        if (self.frequencies == 0.25).all():
            return "uniform"
        return ", ".join(f"{base} {value:.3f}" for base, value in zip(BASES, self.frequencies, strict=True))


BackgroundLike = Background | Sequence[float] | Mapping[str, float] | Floats | str | None


def as_background(value: BackgroundLike) -> Background:
    """A background from None, "uniform", "A,C,G,T", four numbers, or a mapping of base to frequency."""
    if isinstance(value, Background):
        return value
    if value is None or (isinstance(value, str) and value.lower() == "uniform"):
        return Background()
    try:
        if isinstance(value, Mapping):
            by_base = {base.upper().replace("U", "T"): frequency for base, frequency in value.items()}
            value = [by_base[base] for base in BASES]
        frequencies = np.array(value.split(",") if isinstance(value, str) else value, dtype=np.float64)
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"found the background {value!r}; expected 'uniform' or frequencies A,C,G,T"
        ) from None
    return Background(frequencies)
