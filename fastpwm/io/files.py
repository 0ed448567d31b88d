"""Opening inputs and outputs: compression, standard streams and all-or-nothing writes."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from fastpwm.errors import FormatError, InputError

PathLike = str | os.PathLike[str]

_COMPRESSIONS: dict[str, Any] = {".gz": "gz", ".bgz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}


def display_name(path: PathLike) -> str:
    """How messages refer to an input."""
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def uncompressed_name(path: PathLike) -> Path:
    """The path without a compression suffix, whose own `stem` and `suffix` describe the content."""
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


class Input:
    """A file or standard input ("-"), decompressed according to its content."""

    def __init__(self, path: PathLike, *, name: str | None = None) -> None:
        from xopen import xopen

        self.name = name or display_name(path)
        target = sys.stdin.fileno() if os.fspath(path) == "-" else path
        self._raw = open(target, "rb", closefd=not isinstance(target, int))  # noqa: SIM115
        status = os.fstat(self._raw.fileno())
        #: Bytes on disk; None for a pipe.
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        # Browsers unpack downloads and keep their names, so hide the name and let the content decide.
        nameless = open(self._raw.fileno(), "rb", closefd=False)  # noqa: SIM115
        self._stream = xopen(nameless, "rb", threads=0)

    def read(self, size: int = -1) -> bytes:
        """Up to `size` decompressed bytes; all of them by default."""
        try:
            return self._stream.read(size)
        except Exception as error:  # each decompressor has exception types of its own
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise FormatError(
                self.name, None, f"the compressed file is cut short or damaged ({error})"
            ) from None

    @property
    def fraction_read(self) -> float | None:
        """How much of the file has been taken from disk; None for a pipe."""
        return os.lseek(self._raw.fileno(), 0, os.SEEK_CUR) / self.size if self.size else None

    def __enter__(self) -> Input:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()
        self._raw.close()


def read_text(path: PathLike, *, limit: int = 2**31) -> str:
    """A whole text file, with "\\n" line ends. Files over `limit` bytes, once unpacked, are refused."""
    from charset_normalizer import from_bytes

    with Input(path) as source:
        blocks, size = [], 0
        while size <= limit and (block := source.read(2**22)):
            blocks.append(block)
            size += len(block)
    if size > limit:
        raise FormatError(
            source.name, None, f"larger than the limit of {limit >> 20} MB for this kind of file"
        )
    text = from_bytes(
        b"".join(blocks), cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"], threshold=1e9
    ).best()
    if text is None:
        raise FormatError(source.name, None, "found binary data; expected text")
    content = str(text)
    return content.replace("\r\n", "\n").replace("\r", "\n") if "\r" in content else content


def refuse_overwriting(output: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Raise if `output` is one of `inputs`, under any name."""
    if output is None or not os.path.isfile(output):
        return
    for path in filter(None, inputs):
        try:
            status = os.fstat(sys.stdin.fileno()) if os.fspath(path) == "-" else os.stat(path)
        except OSError:
            continue
        if os.path.samestat(status, os.stat(output)):
            raise InputError(
                f"{os.fspath(output)} is both an input and the output; choose another output file"
            )


@contextmanager
def staged_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success and is removed on failure.

    Pipes and devices cannot be replaced, so they are yielded as they are.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    staged = target.with_name(f".fastpwm-{os.urandom(6).hex()}{target.suffix}")
    try:
        staged.touch(exist_ok=False)
        if target.exists():
            staged.chmod(stat.S_IMODE(target.stat().st_mode))
        yield staged
        os.replace(staged, target)
    except OSError as error:
        if error.errno and error.filename in (None, staged, str(staged)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def open_output(path: PathLike | None) -> Iterator[IO[bytes]]:
    """Open a file for bytes, compressed as its extension says; None and "-" are standard output.

    A .gz file is BGZF, which any gzip reader takes and tabix can index.
    """
    if path is None or os.fspath(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(open(stack.enter_context(staged_path(path)), "wb"))
        compression = _COMPRESSIONS.get(Path(path).suffix.lower())
        if compression == "gz":
            from fastpwm.io import bgzf

            stream = stack.enter_context(bgzf.writing(stream))
        elif compression:
            from xopen import xopen

            stream = stack.enter_context(xopen(stream, "wb", format=compression, threads=0))
        yield stream


def write_text(path: PathLike | None, text: str) -> None:
    """Write UTF-8 text through `open_output`."""
    with open_output(path) as stream:
        stream.write(text.encode())
