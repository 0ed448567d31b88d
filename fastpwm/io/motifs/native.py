"""fastpwm's own model files, as one motif format among the others."""

from __future__ import annotations

from typing import Any

from fastpwm.io.motifs.source import Source


def recognises(source: Source) -> bool:
    return source.head.startswith("{") and '"format_version"' in source.text


def parse(source: Source) -> list[Any]:
    from fastpwm.io.model_file import parse_models

    return parse_models(source.text, source.name)
