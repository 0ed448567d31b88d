"""BGZF, the gzip of independent blocks that bgzip writes and tabix needs (SAM specification, section 4.1)."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

try:
    from isal import isal_zlib as zlib
except ImportError:  # xopen brings isal only to the platforms that it is built for
    import zlib  # type: ignore[no-redef]

#: Magic number and flags, time, level and system, the extra field's tags, and the block's size less one.
HEADER = struct.Struct("<4sI2s6sH")
_MAGIC, _EXTRA = b"\x1f\x8b\x08\x04", b"\x06\x00BC\x02\x00"
_CONTENT = 0xFF00  # leaves room in a 64 kB block for content that does not shrink


def is_block(start: bytes) -> bool:
    return len(start) >= HEADER.size and start[:4] == _MAGIC and start[10:16] == _EXTRA


def unpack(block: bytes) -> bytes | None:
    """A block's content, or None if it is damaged."""
    try:
        return zlib.decompress(block, 31, 1 << 16)
    except zlib.error:  # type: ignore[misc]
        return None


def _block(content: Any) -> bytes:
    # Readers know the end of the file by the exact bytes of its empty block.
    packed = zlib.compress(content, 1, 31)[10:] if len(content) else b"\x03" + bytes(9)
    return HEADER.pack(_MAGIC, 0, b"\x00\xff", _EXTRA, HEADER.size + len(packed) - 1) + packed


class _Writer(io.BufferedIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._held = stream, b""

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        pending = memoryview(b"".join([self._held, content]))
        whole = len(pending) - len(pending) % _CONTENT
        for start in range(0, whole, _CONTENT):
            self._stream.write(_block(pending[start : start + _CONTENT]))
        self._held = bytes(pending[whole:])
        return len(content)

    def finish(self) -> None:
        self._stream.write((_block(self._held) if self._held else b"") + _block(b""))


@contextmanager
def writing(stream: IO[bytes]) -> Iterator[Any]:
    """A file that compresses into `stream`. The result does not depend on how writes are divided."""
    writer = _Writer(stream)
    yield writer
    writer.finish()
