"""Variants from VCF, BCF or a plain table, in batches with a row for each alternative allele."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import columns
from fastpwm._kernels.vcf import Field, split_lines
from fastpwm.errors import FormatError, InputError, import_extra
from fastpwm.io.files import Input, PathLike
from fastpwm.sequences.chunks import NOT_A_BASE, UNKNOWN
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import Labels, offsets

#: The path of a VCF, BCF or table; a data frame or mapping; or (chrom, pos, ref, alt[, id]) tuples.
VariantsLike = Any

BATCH_SIZE = 1 << 14
BLOCK_BYTES = 1 << 20
LONGEST_LINE = 1 << 28

#: The code of each byte of an allele.
CODES = np.full(256, NOT_A_BASE, np.uint8)
CODES[list(b"NRYSWKMBDHVnryswkmbdhv")] = UNKNOWN
CODES[list(b"ACGTUacgtu")] = [0, 1, 2, 3, 3] * 2

_SYMBOLIC = np.zeros(256, bool)
_SYMBOLIC[list(b"<[]*.")] = True
_FIRST_ROW = re.compile(rb"^(?!##)[^\S\n]*\S.*\n", re.MULTILINE)
_VCF_ROW = re.compile(
    rb"(#CHROM\tPOS\tID\tREF\tALT"
    # With no header, the third column tells VCF from tables that have an end or an allele there.
    rb"|[^\t]+\t\d+\t(?![ACGTN]+\t|\d+\t)[^\t]+\t[ACGTN]+\t[^\t\r]+)(\t[^\r]*)?\r?\n",
    re.IGNORECASE,
)
_COLUMN_NAMES = {
    "chrom": ("chrom", "#chrom", "chr", "#chr", "chromosome", "contig", "seqnames"),
    "pos": ("pos", "position", "bp"),
    "ref": ("ref", "reference", "ref allele", "reference allele"),
    "alt": ("alt", "alternative", "alternate", "alt allele", "alternative allele", "alternate allele"),
    "id": ("id", "rsid", "snp", "variant id", "name"),
}
_Error = Callable[[int, str], InputError]


@dataclass(frozen=True, eq=False, repr=False)
class Variants:
    """Alternative alleles, as they were written. `pos` is the 1-based position of the first base of `ref`."""

    chroms: Labels
    chrom_index: Integers
    pos: Integers
    id: Labels
    ref: Labels
    alt: Labels
    progress: float | None = None

    def __len__(self) -> int:
        return len(self.pos)

    @classmethod
    def concatenate(cls, parts: Sequence[Variants]) -> Variants:
        firsts = offsets(np.array([len(part.chroms) for part in parts], np.int64))
        indices = (part.chrom_index + first for part, first in zip(parts, firsts, strict=False))
        chroms, id, ref, alt = (
            Labels.concatenate(getattr(part, key) for part in parts) for key in ("chroms", "id", "ref", "alt")
        )
        none = np.zeros(0, np.int64)
        index, pos = np.concatenate([none, *indices]), np.concatenate([none, *(part.pos for part in parts)])
        return cls(chroms, index, pos, id, ref, alt, parts[-1].progress if parts else None)

    def take(self, rows: Integers) -> Variants:
        used, index = np.unique(self.chrom_index[rows], return_inverse=True)
        id, ref, alt = (labels.take(rows) for labels in (self.id, self.ref, self.alt))
        return Variants(self.chroms.take(used), index, self.pos[rows], id, ref, alt, self.progress)

    def place(self, row: int) -> str:
        """How messages refer to a variant."""
        return f"{label_text(self.chroms, self.chrom_index[row])}:{self.pos[row]}"

    def symbolic(self) -> NDArray[np.bool_]:
        """Which ALT alleles are not a sequence: <DEL>, breakends, * and the missing value."""
        return any_in_each(_SYMBOLIC[np.frombuffer(self.alt.joined, np.uint8)], self.alt.bounds)


def any_in_each(flags: NDArray[np.bool_], bounds: Integers) -> NDArray[np.bool_]:
    """Whether each range between `bounds` holds a true flag."""
    found = np.zeros(len(bounds) - 1, bool)
    found[bounds.searchsorted(np.flatnonzero(flags), "right") - 1] = True
    return found


def allele_codes(alleles: Labels) -> NDArray[np.uint8]:
    return CODES[np.frombuffer(alleles.joined, np.uint8)]


def label_text(labels: Labels, row: int) -> str:
    """One label, cut short for a message."""
    [text] = labels.between(row, row + 1)
    return text if len(text) <= 40 else f"{text[:37]}..."


def labels_at(text: NDArray[np.uint8], starts: Integers, sizes: Integers) -> Labels:
    bounds = offsets(sizes)
    return Labels(columns.gather_ranges(text, np.ascontiguousarray(starts), bounds).tobytes(), bounds)


def read_variants(variants: VariantsLike) -> Iterator[Variants]:
    """Batches of about BATCH_SIZE alleles, in order. A file's content decides how it is read."""
    parts = _file(variants) if isinstance(variants, str | os.PathLike) else _table(_as_columns(variants))
    held, count, size = [], 0, 0
    for part in parts:
        held.append(part)
        count, size = count + len(part), size + len(part.ref.joined) + len(part.alt.joined)
        if count >= BATCH_SIZE or size >= BLOCK_BYTES:
            yield Variants.concatenate(held)
            held, count, size = [], 0, 0
    if count:
        yield Variants.concatenate(held)


def _file(path: PathLike) -> Iterator[Variants]:
    with Input(path) as source:
        blocks = iter(partial(source.read, BLOCK_BYTES), b"")
        head = next(blocks, b"").removeprefix(b"\xef\xbb\xbf")
        while (
            not _FIRST_ROW.search(head) and len(head) < LONGEST_LINE and (more := source.read(len(head) + 1))
        ):
            head += more
        if (first := _FIRST_ROW.search(head + b"\n")) and _VCF_ROW.fullmatch(first[0]):
            for part in _parse(chain([head], blocks), partial(FormatError, source.name)):
                yield replace(part, progress=source.fraction_read)
        elif source.size is not None and os.fspath(path) != "-":
            yield from _other_format(path, source.name, head)
        else:  # the other readers open a file themselves, and a pipe can be read only once
            with tempfile.NamedTemporaryFile(prefix="fastpwm-") as copy:
                copy.writelines(chain([head], blocks))
                copy.flush()
                try:
                    yield from _other_format(copy.name, source.name, head)
                except FormatError as error:
                    raise FormatError(source.name, error.line, error.problem) from None


def _other_format(path: PathLike, name: str, head: bytes) -> Iterator[Variants]:
    if not head.startswith(b"BCF\2"):
        yield from _table(path)
        return
    pysam = import_extra("pysam", "vcf")
    verbosity = pysam.set_verbosity(0)
    try:
        with pysam.VariantFile(os.fspath(path)) as records:
            if records.header.samples:
                records.subset_samples([])
            rows = ((r.chrom, r.pos, r.id or ".", r.ref, ",".join(r.alts or ".")) for r in records)
            yield from _parse(_as_vcf(rows), lambda row, why: FormatError(name, None, f"record {row}: {why}"))
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise FormatError(name, None, f"the BCF file is cut short or damaged ({error})") from None
    finally:
        pysam.set_verbosity(verbosity)


def _as_columns(variants: Any) -> Any:
    if hasattr(variants, "keys"):
        return variants
    try:
        rows = list(variants)
        if {len(row) for row in rows} in ({4}, {5}) and not isinstance(rows[0], str):
            return dict(zip(_COLUMN_NAMES, zip(*rows, strict=True), strict=False))
    except TypeError:
        pass
    raise InputError("expected variants: a path, a table with chrom, pos, ref and alt, or tuples of those")


def _table(content: Any) -> Iterator[Variants]:
    from fastpwm.io.tables import read_table

    table = read_table(content)
    if not table.has_header and len(table.names) == 4:
        names: dict[str, Any] = dict(zip(_COLUMN_NAMES, table.names, strict=False))
    else:
        names = {key: table.find(*spellings) for key, spellings in _COLUMN_NAMES.items()}
    if missing := [key for key, name in names.items() if name is None and key != "id"]:
        expected = "tab-separated VCF, BCF, or a table with the columns chrom, pos (from 1), ref and alt"
        raise table.error(None, f"found no column {missing[0]}; expected {expected}")
    positions = (f"{value:.0f}" for value in table.counts(names["pos"]).tolist())
    ids = [id or "." for id in table.text(names["id"])] if names.get("id") else ["."] * len(table)
    chrom, ref, alt = (table.text(names[key]) for key in ("chrom", "ref", "alt"))
    rows = zip((name.lstrip("#") for name in chrom), positions, ids, ref, alt, strict=True)
    tidy = ([re.sub(r"\s", " ", cell) for cell in row] for row in rows)
    return _parse(_as_vcf(tidy), lambda line, problem: table.error(line - 1, problem))


def _as_vcf(rows: Iterator[Iterable[object]]) -> Iterator[bytes]:
    while batch := list(islice(rows, BATCH_SIZE)):
        yield "".join("\t".join(map(str, row)) + "\n" for row in batch).encode(errors="replace")


def _parse(blocks: Iterable[bytes], error: _Error) -> Iterator[Variants]:
    rest, line = b"", 1
    for block in chain(blocks, [b"\n"]):
        rows, used, lines = split_lines(block := rest + block)
        rows[:, Field.LINE] += line
        if len(rows):
            yield _checked(np.frombuffer(block, np.uint8), rows, error)
        rest, line = block[used:], line + lines
        if len(rest) > LONGEST_LINE:
            raise error(line, f"the line is longer than the limit of {LONGEST_LINE >> 20} MB")


def _checked(text: NDArray[np.uint8], rows: Integers, error: _Error) -> Variants:
    def labels(field: Field, of: Integers = rows) -> Labels:
        return labels_at(text, of[:, field], of[:, field + 1])

    def refuse(wrong: NDArray[np.bool_], problem: str, shown: Labels | None = None) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            raise error(int(rows[row, Field.LINE]), problem.format(shown and label_text(shown, row)))

    pos, changes = rows[:, Field.POS].copy(), rows[:, Field.NEW_CHROM] != 0
    refuse(pos == -2, "found an empty or missing column; expected CHROM, POS, ID, REF and ALT")
    refuse(pos == -1, "expected the position as a whole number")
    numbers: dict[str, int] = {}
    runs = np.array([numbers.setdefault(name, len(numbers)) for name in labels(Field.CHROM, rows[changes])])
    ref, alt = labels(Field.REF), labels(Field.ALT)
    variants = Variants(Labels.of(numbers), runs[changes.cumsum() - 1], pos, labels(Field.ID), ref, alt)
    symbolic = variants.symbolic()
    for name, alleles in ("REF", ref), ("ALT", alt):
        wrong = any_in_each(allele_codes(alleles) == NOT_A_BASE, alleles.bounds) | (
            np.diff(alleles.bounds) == 0
        )
        expected = "bases (in an indel, both alleles include the base before it)"
        refuse(wrong & ~symbolic, f"found the {name} {{!r}}; expected {expected}", alleles)
    return variants
