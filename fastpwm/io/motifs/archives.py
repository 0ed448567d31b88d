"""The files in a zip or tar archive, which is how JASPAR, HOCOMOCO and CIS-BP hand out whole collections."""

from __future__ import annotations

import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from fastpwm.errors import FormatError
from fastpwm.io.motifs.source import MAX_BYTES

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def archive_files(path: str) -> Iterator[tuple[Path, str]]:
    """Each member in turn, unpacked to one scratch file, with the name that messages give it."""
    room = MAX_BYTES
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "member")
        try:
            for name, stream in _members(path):
                if any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts):
                    continue
                room -= scratch.write_bytes(stream.read(room + 1))
                if room < 0:
                    raise FormatError(path, None, f"unpacks to more than the limit of {MAX_BYTES >> 20} MB")
                yield scratch, f"{path}/{name}"
        except FormatError:
            raise
        except (*_DAMAGE, EOFError, RuntimeError, OSError, ValueError) as error:
            reason = " ".join(str(error).split())
            raise FormatError(path, None, f"the archive cannot be unpacked ({reason})") from None


def _members(path: str) -> Iterator[tuple[str, IO[bytes]]]:
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile() and (stream := tar.extractfile(member)):
                    yield member.name, stream
        return
    with zipfile.ZipFile(path) as archive:
        if not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
            raise FormatError(path, None, "found a spreadsheet or document; save the table as CSV or text")
        for name in sorted(archive.namelist()):
            if not name.endswith("/"):
                yield name, archive.open(name)
