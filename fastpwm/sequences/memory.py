"""Sequences that a caller passes as Python objects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.sequences.chunks import PIECE_SIZE, UNKNOWN, Codes, Piece, Source
from fastpwm.sequences.labels import Labels

_LETTERS = np.frombuffer(b"ACGTN", np.uint8)
_Batch = tuple[list[str | bytes], list[Any] | None]


class MemorySource(Source):
    """A string, a list, mapping or iterator of strings, or Biopython records."""

    def __init__(self, sequences: Any, *, mask_lowercase: bool = False) -> None:
        self._sequences = sequences
        self._mask_lowercase = mask_lowercase

    def repeatable(self) -> Source:
        if isinstance(self._sequences, Iterator):
            self._sequences = list(self._sequences)
        return self

    def pieces(self) -> Iterator[Piece]:
        letters, before = vector.letters, 0
        for texts, names in _batches(self._sequences):
            record = offset = begun = 0
            while record < len(texts):
                try:
                    codes, starts, record, offset = letters.encode_records(
                        texts, record, offset, PIECE_SIZE, self._mask_lowercase
                    )
                except letters.BadText as error:
                    _, record, position, found = error.args
                    name = before + record if names is None else names[record]
                    raise InputError(_bad_letter(texts[record], name, position, found)) from None
                yield Piece(codes, starts, names and Labels.of(names[begun : begun + len(starts)]))  # type: ignore[arg-type]
                begun += len(starts)
            before += len(texts)


def _batches(sequences: Any) -> Iterator[_Batch]:
    if isinstance(sequences, str | bytes):
        yield [sequences], None
    elif isinstance(sequences, Mapping):
        yield _texts(list(sequences.values())), list(sequences)
    elif _is_one_sequence(sequences):
        yield from _lazy_batches([sequences])
    elif (
        not isinstance(sequences, Iterable) or hasattr(sequences, "columns") or hasattr(sequences, "readline")
    ):
        raise InputError(
            f"found a {type(sequences).__name__} where sequences were expected; "
            "pass a string, a list or mapping of strings, or a Path"
        )
    else:
        items = sequences.tolist() if hasattr(sequences, "tolist") else sequences
        if isinstance(items, list | tuple) and not (items and hasattr(items[0], "seq")):
            yield _texts(list(items)), None
        else:
            yield from _lazy_batches(items)


def _lazy_batches(items: Iterable[Any]) -> Iterator[_Batch]:
    """Batches that hold a bounded amount of an iterator. Records are named if the first one is."""
    texts, names, size, named = [], [], 0, None
    for number, item in enumerate(items):
        named = hasattr(item, "id") if named is None else named
        texts.append(_text(item))
        names.append(getattr(item, "id", number))
        size += len(texts[-1]) + 1
        if size >= PIECE_SIZE:
            yield texts, names if named else None
            texts, names, size = [], [], 0
    yield texts, names if named else None


def _is_one_sequence(item: Any) -> bool:
    return isinstance(item, bytearray) or (hasattr(item, "reverse_complement") and hasattr(item, "upper"))


def _texts(items: list[Any]) -> list[str | bytes]:
    return items if set(map(type, items)) <= {str, bytes} else [_text(item) for item in items]


def _text(item: Any) -> str | bytes:
    item = getattr(item, "seq", item)
    if isinstance(item, str | bytes):
        return item
    if _is_one_sequence(item):
        return bytes(item)
    if isinstance(item, np.ndarray) and len(codes := array_codes(item)) == 1:
        return decode(codes[0])
    raise InputError(
        f"found {item!r:.40} among the sequences; expected a string, an array or a Biopython record"
    )


def _bad_letter(text: str | bytes, name: object, position: int, found: int) -> str:
    message = f"sequence {name}, position {position + 1}: {describe_letter(found)}"
    start = text[:300] if isinstance(text, str) else text[:300].decode(errors="replace")
    if len(text) < 300 and ("." in start or "/" in start):
        return f"{message}; a string is always a sequence, so pass Path({start!r}) to read a file"
    return message


def describe_letter(byte: int) -> str:
    """What is wrong with a byte that is not a nucleotide letter."""
    if chr(byte) in "EFIJLOPQZ*efijlopqz":
        return f"found {chr(byte)!r}, as in a protein or other text; expected DNA or RNA"
    found = repr(chr(byte)) if byte < 128 else f"the byte 0x{byte:02x}"
    return f"found {found}; expected A, C, G, T, U or an IUPAC code"


def decode(codes: Codes) -> str:
    return _LETTERS[codes].tobytes().decode()


def array_codes(array: np.ndarray) -> Codes:
    """Base codes of shape (sequences, length), from integer codes or a one-hot array with the bases on
    either of its last two axes. A position is unknown unless it is 0 to 3, or has exactly one 1."""
    if array.ndim in (2, 3) and array.size and array.min() >= 0 and array.max() <= 1:
        stack = array if array.ndim == 3 else array[None]
        readings = [
            _one_hot_codes(np.moveaxis(stack, axis, 0))
            for axis in (2, 1)
            if stack.shape[axis] == 4 and stack.sum(axis=axis).max() <= 1.001
        ]
        if len(readings) == 2 and not np.array_equal(readings[0], readings[1]):
            raise InputError("a one-hot array of 4 x 4 can be read either way round; pass strings or codes")
        if readings:
            return readings[0]
    if array.ndim not in (1, 2) or array.dtype.kind not in "iu":
        raise InputError(
            f"found an array of {array.dtype} with shape {array.shape}; "
            "expected integer codes, or one-hot values with an axis of length 4"
        )
    if array.size and not -1 <= array.min() <= array.max() <= UNKNOWN:
        raise InputError(
            f"found codes from {array.min()} to {array.max()}; expected 0 to 3 for ACGT, and 4 or -1 for N"
        )
    return np.minimum(np.atleast_2d(array).astype(np.uint8), UNKNOWN)


def _one_hot_codes(bases: np.ndarray) -> Codes:
    if not (((bases == 0) | (bases == 1)).all(axis=0) | (bases == 0.25).all(axis=0)).all():
        raise InputError(
            "found fractions in a one-hot array; expected 0 or 1, or 0.25 throughout for unknown"
        )
    codes = np.full(bases.shape[1:], UNKNOWN, np.uint8)
    for code, present in enumerate(bases):
        codes -= (present == 1) * np.uint8(UNKNOWN - code)
    return codes
