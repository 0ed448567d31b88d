"""Lines of text from NumPy columns, at tens of millions of rows a second."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm._kernels.text import Style, format_rows
from fastpwm.sequences.labels import Labels

_CONTROLS_TO_BLANKS = bytes.maketrans(bytes(range(32)), b" " * 32)


class Column(NamedTuple):
    style: Style
    values: np.ndarray
    labels: Labels | None = None


def labelled(labels: Labels, indices: ArrayLike | None = None) -> Column:
    """`labels[indices]`; by default each label once. Tabs and line ends in a label become blanks."""
    safe = Labels(labels.joined.translate(_CONTROLS_TO_BLANKS), labels.bounds)
    indices = np.arange(len(labels)) if indices is None else indices
    return Column(Style.LABEL, np.ascontiguousarray(indices, np.int32), safe)


def integers(values: ArrayLike) -> Column:
    return Column(Style.INTEGER, np.ascontiguousarray(values, np.int64))


def scores(values: ArrayLike) -> Column:
    """Four decimals, rounded down, so that a printed score used as a threshold keeps its site."""
    return Column(Style.DECIMAL, np.ascontiguousarray(values, np.float64))


def pvalues(values: ArrayLike) -> Column:
    """Four significant digits, with an exponent."""
    return Column(Style.SCIENTIFIC, np.ascontiguousarray(values, np.float64))


def reals(values: ArrayLike) -> Column:
    """Seven significant digits. A two-dimensional array gives tab-separated values."""
    return Column(Style.PRECISE, np.ascontiguousarray(values, np.float64))


def lines(parts: Sequence[Column | str]) -> NDArray[np.uint8]:
    """One line per row: each column's value, and after a column any short constant text, in order."""
    columns = []
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if isinstance(part, Column):
            suffix = (following if isinstance(following, str) else "").encode()
            joined, bounds = (b"", None) if part.labels is None else (part.labels.joined, part.labels.bounds)
            columns.append((part.style, part.values, suffix, joined, bounds))
    return format_rows(columns, len(columns[0][1]))


def labels(parts: Sequence[Column | str]) -> Labels:
    """The same text as one label per row. The last part is a column."""
    text = lines([*parts, "\n"])
    ends = np.flatnonzero(text == ord("\n"))
    return Labels(text.tobytes().replace(b"\n", b""), np.append(0, ends - np.arange(len(ends))))


def tab_separated(*columns: Column) -> NDArray[np.uint8]:
    return lines([*(part for column in columns[:-1] for part in (column, "\t")), columns[-1], "\n"])


def header(*names: str) -> bytes:
    return b"\t".join(name.encode().translate(_CONTROLS_TO_BLANKS) for name in names) + b"\n"


def write(stream: IO[bytes], header: bytes, blocks: Iterable[NDArray[np.uint8]]) -> None:
    """The header waits for the first block, so that input which is wrong from the start prints nothing."""
    for block in blocks:
        stream.write(header)
        stream.write(block.data)
        header = b""
    stream.write(header)
