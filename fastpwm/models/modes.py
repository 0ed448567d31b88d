"""One way for a protein to sit on DNA: its energies, its symmetry and its variable spacer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.models.gauges import Gauge, fix_gauge, is_palindromic, symmetrised
from fastpwm.models.terms import MAX_WIDTH, Terms

#: In kT. Far beyond anything physical, and small enough for sums to keep their precision.
MAX_ENERGY = 1e9


@dataclass(frozen=True, init=False)
class Spacer:
    """A gap of variable length between two blocks of a mode. Its bases add no energy.

    Parameters
    ----------
    after : int
        The 0-based column of the mode after which the gap lies.
    lengths : sequence of int
        The possible lengths, from 0. The first is the one that logos and the consensus show.
    costs : sequence of float, optional
        The energy in kT that each length adds; 0 by default.
    """

    after: int
    lengths: tuple[int, ...]
    costs: tuple[float, ...]

    def __init__(self, after: int, lengths: Sequence[int], costs: ArrayLike | None = None) -> None:
        if np.ndim(lengths) != 1 or not all(isinstance(n, Integral) and n >= 0 for n in (after, *lengths)):
            raise InputError("a spacer needs a column and a list of lengths, all whole numbers from 0")
        if not 0 < len(lengths) == len(set(lengths)):
            raise InputError(f"found the spacer lengths {list(lengths)}; expected one or more, all different")
        given = np.zeros(len(lengths)) if costs is None else np.ravel(costs)
        if len(given) != len(lengths):
            raise InputError(f"found {len(given)} costs for {len(lengths)} spacer lengths; expected one each")
        object.__setattr__(self, "after", int(after))
        object.__setattr__(self, "lengths", tuple(map(int, lengths)))
        object.__setattr__(self, "costs", tuple(checked_number(cost, "spacer cost") for cost in given))


@dataclass(frozen=True, eq=False, init=False)
class Mode:
    """A binding mode.

    Parameters
    ----------
    terms : Terms or (width, 4) array
        Energies in kT, lower binding better; infinity rules a base out. Spacer columns are not included.
    offset : float
        An energy added to every site, which sets this mode's strength against the others.
    palindromic : bool
        Declares that each site has the energy of its reverse complement. This is checked;
        `symmetrised` makes it so.
    spacer : Spacer, optional
    name : str
    """

    terms: Terms
    offset: float
    _: KW_ONLY
    palindromic: bool
    spacer: Spacer | None
    name: str

    def __init__(
        self,
        terms: Terms | ArrayLike,
        offset: float = 0.0,
        *,
        palindromic: bool = False,
        spacer: Spacer | None = None,
        name: str = "",
    ) -> None:
        terms = terms if isinstance(terms, Terms) else Terms(terms)  # type: ignore[arg-type]
        for table in (terms.singles, *terms.pairs.values()):
            if (wrong := (abs(table) > MAX_ENERGY) & (table != math.inf)).any():
                raise InputError(f"found the energy {table[wrong][0]:g}; expected kT, or inf for no binding")
        if (-terms).best_site()[1] == -math.inf:
            raise InputError("every site has an infinite energy; expected at least one that can be bound")
        if spacer:
            _check_spacer(spacer, terms.width, palindromic)
        if palindromic and not is_palindromic(terms):
            raise InputError(
                "the energies of a palindromic mode differ between the strands; "
                "Mode(terms).symmetrised() averages them"
            )
        object.__setattr__(self, "terms", terms)
        object.__setattr__(self, "offset", checked_number(offset, "offset"))
        object.__setattr__(self, "palindromic", bool(palindromic))
        object.__setattr__(self, "spacer", spacer)
        object.__setattr__(self, "name", name)

    @property
    def width(self) -> int:
        """The width of a site, at the spacer's first length."""
        return self.terms.width + (self.spacer.lengths[0] if self.spacer else 0)

    @property
    def consensus(self) -> str:
        """The site of lowest energy, with N for the spacer at its first length."""
        site = (-self.terms).best_site()[0]
        split = self.spacer.after + 1 if self.spacer else 0
        return site[:split] + "N" * (self.width - len(site)) + site[split:]

    def site_energies(self) -> list[Terms]:
        """The energies of whole sites, offset and cost included: one `Terms` for each spacing."""
        if not self.spacer:
            return [self.terms + self.offset]
        return [
            _with_gap(self.terms + (self.offset + cost), self.spacer.after, length)
            for length, cost in zip(self.spacer.lengths, self.spacer.costs, strict=True)
        ]

    def gauged(self, gauge: Gauge = "best") -> Mode:
        """The same energies with the best site's terms at 0 ("best") or each column's mean at 0 ("mean")."""
        terms, constant = fix_gauge(self.terms, gauge)
        return replace(self, terms=terms, offset=self.offset + constant)

    def symmetrised(self) -> Mode:
        """The palindromic mode that averages the energies of the two strands."""
        return replace(self, terms=symmetrised(self.terms), palindromic=True)

    def reverse_complement(self) -> Mode:
        spacer = self.spacer and replace(self.spacer, after=self.terms.width - 2 - self.spacer.after)
        return replace(self, terms=self.terms.reverse_complement(), spacer=spacer)


def checked_number(value: Any, what: str, limit: float = MAX_ENERGY) -> float:
    """`value` as a float, if it is a number within plus and minus `limit`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(value) <= limit:  # type: ignore[operator]
        raise InputError(f"found the {what} {value}; expected a number from {-limit:g} to {limit:g}")
    return float(value)


def _check_spacer(spacer: Spacer, columns: int, palindromic: bool) -> None:
    if spacer.after > columns - 2:
        raise InputError(f"found a spacer after column {spacer.after}; expected 0 to {columns - 2}")
    if columns + max(spacer.lengths) > MAX_WIDTH:
        raise InputError(f"found sites of {columns + max(spacer.lengths)} bases; the limit is {MAX_WIDTH}")
    if palindromic and 2 * (spacer.after + 1) != columns:
        raise InputError("the spacer of a palindromic mode must lie between two blocks of equal width")


def _with_gap(terms: Terms, after: int, length: int) -> Terms:
    singles = np.insert(terms.singles, [after + 1] * length, 0.0, axis=0)
    pairs = {(i + length * (i > after), j + length * (j > after)): t for (i, j), t in terms.pairs.items()}
    return Terms(singles, pairs)
