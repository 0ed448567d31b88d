"""From files to a library: the table of formats, and recognition by content."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from fastpwm.io.files import PathLike, display_name, read_text, uncompressed_name
from fastpwm.io.motifs import meme, plain
from fastpwm.io.motifs.source import Source
from fastpwm.models.library import Library

READERS: dict[str, Any] = {"meme": meme, "table": plain}


def read_motifs(
    paths: PathLike | Iterable[PathLike], *, format: str | None = None, **hints: Any
) -> Library[Any]:
    """Read motifs."""
    models = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        source = Source(read_text(path), display_name(path), uncompressed_name(path).stem, **hints)
        models += next(r for r in READERS.values() if r.recognises(source)).parse(source)
    return Library(models)
