"""What every motif reader is given: a file's text, and what the user said about it.

A reader is a module with two functions: `recognises(source) -> bool`, a cheap look at the content, and
`parse(source) -> list` of models, which raises `source.error(line, problem)` for anything wrong.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastpwm.errors import FormatError, InputError
from fastpwm.io.files import PathLike, display_name, read_text, uncompressed_name
from fastpwm.models.library import MAX_MOTIFS
from fastpwm.models.motif import Kind

#: Bits per unit, for each base of logarithm that `log_base` can name.
BITS_PER_UNIT = {"2": 1.0, "e": 1 / math.log(2), "10": math.log2(10)}
ORIENTATIONS = ("tall", "wide")

MAX_BYTES = 2**28
MAX_LINES = 5_000_000
LONGEST_LINE = 1_000_000

_AMINO_ACIDS = set("ACDEFGHIKLMNPQRSTVWY")


class NotMotifsError(FormatError):
    """A file holds something other than motifs, as opposed to damaged motifs."""


@dataclass(frozen=True)
class Source:
    """The text of one file.

    Attributes
    ----------
    text : str
        With "\\n" line ends.
    name : str
        How messages refer to the file.
    stem : str
        The ID of a motif that has none of its own.
    kind, orientation, log_base : str or None
        The user's answers to what the content may leave open. `log_base` is a key of `BITS_PER_UNIT`.
    """

    text: str
    name: str = "text"
    stem: str = "motif"
    kind: Kind | None = None
    orientation: str | None = None
    log_base: str | None = None

    @cached_property
    def lines(self) -> list[str]:
        """Line number n is `lines[n - 1]`."""
        return self.text.split("\n")

    @cached_property
    def head(self) -> str:
        """Enough of the start to recognise a format by."""
        return self.text[: 2**16].lstrip()

    def error(self, line: int | None, problem: str) -> FormatError:
        return FormatError(self.name, line, problem)

    def not_motifs(self, line: int | None, problem: str) -> FormatError:
        return NotMotifsError(self.name, line, problem)

    def limit_motifs(self, *openers: str) -> None:
        """Refuse too many motifs before any is read, by counting the lines that start one."""
        if sum(self.text.count(f"\n{opener}") for opener in openers) > MAX_MOTIFS:
            raise self.error(None, f"found more than the limit of {MAX_MOTIFS:,} motifs")

    @contextmanager
    def at(self, line: int | None, motif: str = "") -> Iterator[None]:
        """Give a place in the file to a model's complaint about its values."""
        try:
            yield
        except FormatError:
            raise
        except InputError as error:
            raise self.error(line, f"motif {motif}: {error}" if motif else str(error)) from None

    def base_order(self, letters: Sequence[str], line: int) -> tuple[list[int], bool]:
        """Where A, C, G and T are among `letters`, and whether they are RNA. Refuses other alphabets."""
        bases = [letter.upper().replace("U", "T") for letter in letters]
        if sorted(bases) == list("ACGT"):
            return [bases.index(base) for base in "ACGT"], "U" in letters or "u" in letters
        found = "the alphabet"
        if set(bases) >= _AMINO_ACIDS:
            found = "the protein alphabet"
        elif set(bases) >= set("ACGT") and len(set(letters)) == len(letters):
            found = "the modified-base or extended alphabet"
        raise self.error(
            line, f"found {found} {excerpt(''.join(letters))}; expected DNA (ACGT) or RNA (ACGU)"
        )


def open_source(path: PathLike, name: str | None = None, **hints: Any) -> Source:
    """Read a file. `name` stands in for a path that would mean nothing to the user."""
    try:
        text = read_text(path, limit=MAX_BYTES)
    except FormatError as error:
        kind = NotMotifsError if "binary" in error.problem else FormatError
        raise kind(name or error.source, error.line, error.problem) from None
    stem = uncompressed_name(name or path).stem
    source = Source(text, name or display_name(path), "motif" if stem == "-" else stem, **hints)
    # Split into lines and cells, a text takes up to thirty times its size.
    if text.count("\n") > MAX_LINES:
        raise source.error(MAX_LINES + 1, f"found more than the limit of {MAX_LINES:,} lines")
    if len(text) > LONGEST_LINE and not re.match(r"[<{]|\[\s*\{", source.head):
        lengths = list(map(len, source.lines))
        if (longest := max(lengths)) > LONGEST_LINE:
            problem = f"found {longest:,} characters on one line; the limit is {LONGEST_LINE:,}"
            raise source.not_motifs(lengths.index(longest) + 1, problem)
    return source


def excerpt(text: str) -> str:
    """A piece of the file, short and printable enough for a message."""
    text = " ".join(text[:400].split())
    return repr(text if len(text) <= 50 else text[:47] + "...")
