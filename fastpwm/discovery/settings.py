"""What a search is asked for."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from fastpwm.errors import InputError

METHODS = ("em", "spacer", "gibbs", "motifsampler", "consensus", "mdscan", "words")
MODELS = ("oops", "zoops", "anr")
SEEDS = ("auto", "words", "substrings", "random")
NARROWEST, WIDEST, WIDEST_WORD, LONGEST_SPACER = 3, 50, 10, 50

#: The options that only some methods take.
_METHODS_OF = {
    "palindromic": ("em", "gibbs", "motifsampler"),
    "seeds": ("em",),
    "restarts": ("em", "gibbs", "motifsampler"),
    "spacer": ("spacer",),
    "mismatches": ("words",),
    "top": ("mdscan",),
}
_DEFAULT_WIDTHS = {"words": (6, 8), "spacer": (6, 6)}


@dataclass(frozen=True)
class Settings:
    """The options of `discover`, checked. With a spacer, the widths are those of one block."""

    model: str = "zoops"
    min_width: int = 6
    max_width: int = 24
    palindromic: bool | None = None
    pseudocount: float = 1.0
    spacer: tuple[int, int] = (0, 20)
    seeds: str = "auto"
    restarts: int = 20
    mismatches: int = 1
    top: int = 10

    @classmethod
    def checked(cls, method: str, width: Any, longest: int, **options: Any) -> Settings:
        """From options that are None unless given. `longest` is the most known bases in a row."""
        given = {name: value for name, value in options.items() if value is not None}
        for name, methods in _METHODS_OF.items():
            if name in given and method not in methods:
                raise InputError(f"{name} goes with the method {' or '.join(methods)}, not with {method}")
        if "spacer" in given:
            given["spacer"] = checked_range(given["spacer"], "spacer", 0, LONGEST_SPACER)
        low, high = _DEFAULT_WIDTHS.get(method, (cls.min_width, cls.max_width))
        if width is not None:
            low, high = checked_range(width, "width", NARROWEST, WIDEST_WORD if method == "words" else WIDEST)
        settings = cls(min_width=low, max_width=min(high, longest), **given)
        check_choice(settings.model, "model", MODELS)
        check_choice(settings.seeds, "seeds", SEEDS)
        check_count(settings.restarts, "restarts", 1, 10_000)
        check_count(settings.mismatches, "mismatches", 0, 3)
        check_count(settings.top, "top", 1, 10_000)
        if not 0 <= settings.pseudocount < math.inf:
            raise InputError(f"found the pseudocount {settings.pseudocount}; expected 0 or more")
        if settings.model == "anr" and method in ("spacer", "consensus"):
            raise InputError(f"the method {method} takes at most one site from a sequence; use oops or zoops")
        if method == "spacer" and low != high:
            raise InputError("the method spacer needs one width, that of each block")
        if longest < (needed := 2 * low + settings.spacer[0] if method == "spacer" else low):
            raise InputError(
                f"a site needs {needed} bases, and no sequence has more than {longest} in a row "
                "that are neither N nor part of a repeat"
            )
        return settings

    def widths(self, *wanted: int) -> list[int]:
        """The allowed widths that are nearest to the wanted ones."""
        return sorted({min(max(width, self.min_width), self.max_width) for width in wanted})


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"found the {name} {value!r}; expected one of {', '.join(choices)}")


def check_count(value: Any, name: str, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"found {name} = {value!r}; expected a whole number from {low} to {high:,}")


def checked_range(value: Any, name: str, low: int, high: int) -> tuple[int, int]:
    """The ends of a number or a pair."""
    ends = tuple(value) if isinstance(value, tuple | list) else (value, value)
    for end in ends:
        check_count(end, name, low, high)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError(f"found {name} = {value!r}; expected one number, or the least and the greatest")
    return int(ends[0]), int(ends[1])
