"""From files, folders and archives to a library: the table of formats, and recognition by content."""

from __future__ import annotations

import importlib
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

from fastpwm.errors import FastpwmWarning, FormatError, InputError
from fastpwm.io.files import Input, PathLike
from fastpwm.io.motifs import jaspar_database
from fastpwm.io.motifs.source import BITS_PER_UNIT, ORIENTATIONS, NotMotifsError, Source, excerpt, open_source
from fastpwm.io.motifs.tables import find_tables
from fastpwm.models.library import MAX_MOTIFS, Library
from fastpwm.models.motif import Kind

#: The module that reads each format, in the order in which they are asked whether they recognise a file.
READERS = {
    "json": "native",
    "probound": "probound",
    "records": "records",
    "xml": "markup",
    "universalmotif": "universalmotif",
    "alignace": "alignace",
    "meme": "meme",
    "transfac": "transfac",
    "sites": "sites",
    "dinucleotide": "dinucleotide",
    "table": "plain",
}
#: Other names for those formats. A few also say what the values are, or how they lie.
_ALIASES: dict[str, tuple[str, dict[str, str]]] = {
    **dict.fromkeys(("cisbp", "scertf", "flyfactorsurvey"), ("table", {})),
    **dict.fromkeys(("jaspar", "moods", "uniprobe"), ("table", {"orientation": "wide"})),
    **dict.fromkeys(("homer", "hocomoco", "clusterbuster", "gimme"), ("table", {"orientation": "tall"})),
    "hocomoco-pwm": ("table", {"orientation": "tall", "kind": "log-odds", "log_base": "e"}),
    "beeml": ("table", {"orientation": "wide", "kind": "energies"}),
    "swissregulon": ("transfac", {}),
    "psam": ("xml", {}),
}
FORMATS = (*READERS, *_ALIASES)

_GLANCE = 2**20


def read_motifs(
    paths: PathLike | Iterable[PathLike],
    *,
    format: str | None = None,
    kind: Kind | None = None,
    orientation: str | None = None,
    log_base: str | int | None = None,
) -> Library[Any]:
    """Read motifs, recognising each file's format from its content.

    Parameters
    ----------
    paths : path, or several
        A file, which may be compressed; a folder or a zip or tar archive of files; "-" for standard input; or
        a query of JASPAR such as "jaspar:MA0139" or "jaspar:vertebrates", which needs the jaspar extra.
    format : str, optional
        Overrides the recognition: "meme", "transfac", "jaspar", "table" and so on.
    kind : str, optional
        What the matrices hold (see `Motif`), where the numbers and the format leave that open.
    orientation : "tall" or "wide", optional
        Whether an unlabelled 4 x 4 matrix has a line per position or a line per base.
    log_base : 2, "e" or 10, optional
        The base of log-odds, where the numbers leave that open. They are converted to bits.

    Raises
    ------
    FormatError
        If a file is damaged, or ambiguous; the message then names the option that settles it.
    """
    hints = {
        "kind": kind,
        "orientation": orientation,
        "log_base": None if log_base is None else str(log_base),
    }
    allowed = {
        "format": FORMATS,
        "kind": get_args(Kind),
        "orientation": ORIENTATIONS,
        "log_base": BITS_PER_UNIT,
    }
    for key, value in {**hints, "format": format}.items():
        if value is not None and value not in allowed[key]:
            raise InputError(f"found {key}={value!r}; expected one of {', '.join(allowed[key])}")
    if format in _ALIASES:
        format, implied = _ALIASES[format]
        hints = {key: value or implied.get(key) for key, value in hints.items()}
    models: list[Any] = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not isinstance(path, str | os.PathLike) or "\n" in os.fspath(path):
            raise InputError(f"found {excerpt(str(path))}; expected the path of a motif file")
        models += _read_path(os.fspath(path), format, hints)
    return Library(models)


def parse_source(source: Source, format: str | None = None) -> list[Any]:
    """The models in one text."""
    return (_reader(format) if format else _recognise(source)).parse(source)


def _reader(format: str) -> Any:
    return importlib.import_module(f"{__package__}.{READERS[format]}")


def _recognise(source: Source) -> Any:
    return next(reader for reader in map(_reader, READERS) if reader.recognises(source))


def _read_path(path: str, format: str | None, hints: dict[str, Any]) -> list[Any]:
    if jaspar_database.is_query(path) and not os.path.exists(path):
        return jaspar_database.fetch(path)
    if os.path.isdir(path):
        return _read_many(path, folder_files(path), format, hints)
    start = _glance(path)
    if start.startswith(b"PK\x03\x04") or start[257:262] == b"ustar":
        from fastpwm.io.motifs.archives import archive_files

        return _read_many(path, archive_files(path), format, hints)
    return _read_file(path, None, start, format, hints)


def _glance(path: PathLike) -> bytes:
    """The start of a file; nothing for a pipe, which can be read only once."""
    if not os.path.isfile(path):
        return b""
    with Input(path) as stream:
        return stream.read(_GLANCE)


def _read_file(
    path: PathLike, name: str | None, start: bytes, format: str | None, hints: dict[str, Any]
) -> list[Any]:
    if len(start) == _GLANCE and not format:
        _refuse_unlike_motifs(start, name or os.fspath(path))
    source = open_source(path, name, **hints)
    if not format:
        _reader("sites").refuse_sequences(source)
    return parse_source(source, format)


def _refuse_unlike_motifs(start: bytes, name: str) -> None:
    """Judge a large file by its start, so that a genome given by mistake is never read whole."""
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return
    source = Source(start.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n"), name)
    _reader("sites").refuse_sequences(source)
    if _recognise(source) is _reader("table"):
        try:
            table = None if b"\0" in start else next(find_tables(source), None)
        except FormatError as error:
            raise source.not_motifs(error.line, f"{error.problem}; is this a motif file?") from None
        if table is None or not table.length:
            raise source.not_motifs(1, "found no motif in the first megabyte; are the arguments swapped?")


def folder_files(folder: str) -> Iterator[tuple[Path, str]]:
    """The visible files in a folder and below it, each with its name for messages."""
    for path in sorted(Path(folder).rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path, str(path)


def _read_many(
    place: str, files: Iterable[tuple[Path, str]], format: str | None, hints: dict[str, Any]
) -> list[Any]:
    """Downloads also hold notes, logos and empty tables. Those are skipped; a damaged motif is not."""
    models: list[Any] = []
    skipped = []
    for path, name in files:
        try:
            models += _read_file(path, name, _glance(path), format, hints)
        except NotMotifsError:
            skipped.append(Path(name).name)
        if len(models) > MAX_MOTIFS:
            raise InputError(f"{place} holds more than the limit of {MAX_MOTIFS:,} motifs")
    if not models:
        raise InputError(f"{place} holds no motif files")
    if skipped:
        names = ", ".join(skipped[:3]) + ", ..." * (len(skipped) > 3)
        warnings.warn(
            f"{place}: files skipped as holding no motif: {len(skipped)} ({names})",
            FastpwmWarning,
            stacklevel=4,
        )
    return models
