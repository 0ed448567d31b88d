"""FASTA and FASTQ files, read as a stream."""

from __future__ import annotations

import codecs
import os
import re
import shutil
import sys
import weakref
from collections.abc import Iterator
from itertools import chain

import numpy as np

from fastpwm._kernels import vector
from fastpwm.errors import FormatError
from fastpwm.io.files import Input, PathLike, display_name
from fastpwm.sequences.chunks import PIECE_SIZE, Piece, Source
from fastpwm.sequences.labels import Labels
from fastpwm.sequences.memory import describe_letter


class FastaSource(Source):
    """A FASTA or FASTQ file, plain or compressed, or "-" for standard input.

    A record's name is its header up to the first blank. With `plain`, a file that has no headers holds one
    sequence per line.
    """

    def __init__(self, path: PathLike, *, mask_lowercase: bool = False, plain: bool = False) -> None:
        self.path = path
        self.name = display_name(path)
        self._mask_lowercase = mask_lowercase
        self._plain = plain

    def repeatable(self) -> Source:
        """Copy a pipe to a temporary file, which lasts as long as this source."""
        piped = os.fspath(self.path) == "-"
        if piped or not os.path.isfile(self.path):
            import tempfile

            with (
                open(sys.stdin.fileno() if piped else self.path, "rb", closefd=not piped) as stream,
                tempfile.NamedTemporaryFile(prefix="fastpwm-", delete=False) as spool,
            ):
                weakref.finalize(self, os.unlink, spool.name)
                shutil.copyfileobj(stream, spool)
            self.path = spool.name
        return self

    def pieces(self) -> Iterator[Piece]:
        letters = vector.letters
        parser = letters.Parser(self._mask_lowercase, self._plain)
        with Input(self.path, name=self.name) as file:
            for block in chain(_utf8_blocks(file), [b""]):
                try:
                    codes, starts, joined, ends = parser.feed(block, not block)
                except letters.BadText as error:
                    kind, line, _, found = error.args
                    raise FormatError(self.name, line, _describe(kind, found, parser.records)) from None
                names = Labels(joined, np.append(0, ends))
                if not self._plain and not np.diff(names.bounds).all():
                    numbered = enumerate(names, parser.records - len(names))
                    names = Labels.of(name or number for number, name in numbered)
                yield Piece(codes, starts, names, file.fraction_read)
        if not parser.records:
            raise FormatError(self.name, None, "found no sequences; expected FASTA or FASTQ")


def first_content(path: PathLike) -> bytes:
    """The start of a file without its comments and leading blanks: enough to tell records from a table."""
    with Input(path) as file:
        start = file.read(1 << 16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return re.sub(rb"(?m)^[#;][^\r\n]*", b"", start).lstrip()


def _utf8_blocks(file: Input) -> Iterator[bytes]:
    blocks = iter(lambda: file.read(PIECE_SIZE), b"")
    first = next(blocks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell writes
        return map(str.encode, codecs.iterdecode(chain([first], blocks), "utf-16", "replace"))
    return filter(None, chain([first.removeprefix(codecs.BOM_UTF8)], blocks))


def _describe(kind: str, found: int, records: int) -> str:
    if kind == "letter":
        return describe_letter(found)
    if kind == "header":
        shown = repr(chr(found)) if 32 < found < 127 else "binary data"
        expected = "'@', which starts a FASTQ record" if records else "FASTA ('>') or FASTQ ('@')"
        return f"found {shown}; expected {expected}"
    return {
        "name": "found a name of over 65,536 characters; expected a short name, then a line break",
        "quality": "found more quality values than bases in this FASTQ record",
        "truncated": "the file ends in the middle of a FASTQ record",
    }[kind]
