"""Variant effects written to files as they are scored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from fastpwm.errors import InputError
from fastpwm.io import text
from fastpwm.io.files import PathLike, open_output
from fastpwm.scanning.output.formats import format_name
from fastpwm.scanning.variants.effects import COLUMNS, VariantEffects
from fastpwm.scanning.variants.scorer import VariantScorer


def write_batches(
    scorer: VariantScorer,
    path: PathLike | None,
    watch: Callable[[VariantEffects], None],
    scored: Iterable[VariantEffects] | None = None,
) -> None:
    """Write the scorer's batches, or those already `scored`, as the extension says; show each to `watch`."""
    if (format := format_name(path, None)) not in ("tsv", "parquet", "arrow"):
        raise InputError(f"variant effects cannot be written as {format}; use .tsv, .parquet or .arrow")

    def encode(effects: VariantEffects) -> tuple[VariantEffects, Any]:
        return effects, effects.lines() if format == "tsv" else effects.to_arrow()

    def blocks() -> Iterator[Any]:
        for effects, block in scorer.map(encode) if scored is None else map(encode, scored):
            watch(effects)
            yield block

    with open_output(path) as stream:
        if format == "tsv":
            text.write(stream, text.header(*COLUMNS), blocks())
        else:
            from fastpwm.io.arrow import write_tables

            write_tables(stream, scorer.empty().to_arrow(), blocks(), format)
