"""How long JASPAR takes to load, beside Biopython. Run with `python -m bench.motif_files`."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastpwm

#: Our name for each format, and Biopython's.
FORMATS = {"meme": "minimal", "jaspar": "jaspar", "transfac": "transfac"}


def run(repeats: int = 5) -> dict[str, float]:
    """Print and return Biopython's CPU time over ours, for the 2,346 motifs of JASPAR 2024 CORE."""
    library = fastpwm.read_motifs("jaspar2024:all")
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for format, theirs in FORMATS.items():
            path = Path(folder, f"jaspar.{format}")
            fastpwm.write_motifs(library, path)
            own_time, found = _best_time(repeats, fastpwm.read_motifs, path)
            peer_time, expected = _best_time(repeats, _biopython, path, theirs)
            if [motif.width for motif in found] != [motif.length for motif in expected]:
                raise AssertionError(f"the readers disagree on {format}")
            ratios[format] = peer_time / own_time
            print(
                f"{len(found):,} motifs as {format}: fastpwm {own_time:.3f} s, "
                f"Biopython {peer_time:.3f} s, ratio {ratios[format]:.2f}"
            )
    return ratios


def _biopython(path: Path, format: str) -> Any:
    from Bio import motifs

    with path.open() as handle:
        return motifs.parse(handle, format)


def _best_time(repeats: int, read: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = read(*arguments)
        times.append(time.process_time() - start)
    return min(times), result


if __name__ == "__main__":
    run()
