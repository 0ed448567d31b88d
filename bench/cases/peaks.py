"""Best sites and enrichment in peaks, beside plain ways with NumPy and lightmotif."""

from __future__ import annotations

import numpy as np

import fastpwm
from bench import data, peers
from bench.harness import Contender, Share, benchmark, command
from bench.reference import scanning as reference
from fastpwm.sequences.shuffle import shuffle

LENGTH = 200


@benchmark("Peaks: best CTCF site in 100,000")
def best_sites(scale: float) -> dict[str, Contender]:
    motif, peaks = data.library()["MA0139.2"], data.peaks(scale, LENGTH)
    some, matrix = peaks[:20_000], reference.log_odds(motif.values)

    def with_numpy() -> tuple[np.ndarray, np.ndarray]:
        codes = reference.encode("".join(some)).reshape(len(some), -1)
        scores = reference.window_scores(codes, matrix).max(axis=0)
        return scores.max(axis=1), scores.argmax(axis=1) + (len(matrix) - 1) / 2 - LENGTH // 2

    np.testing.assert_allclose(fastpwm.peak_sites(motif, some).score, with_numpy()[0], atol=1e-3)
    return {
        "fastpwm": lambda: fastpwm.peak_sites(motif, peaks, threads=1),
        "NumPy": Share(with_numpy, len(some) / len(peaks)),
    }


@benchmark("Enrich: 10,000 peaks x 1,019 motifs")
def enrich(scale: float) -> dict[str, Contender]:
    """lightmotif is given the shuffles, the matrices and the thresholds ready-made."""
    from scipy.stats import false_discovery_control, hypergeom

    library, peaks = data.library(), list(dict.fromkeys(data.peaks(scale)[::10]))
    groups = peaks, list(shuffle(fastpwm.read_sequences(peaks * 2)))
    scanner = fastpwm.Scanner(library, short_motifs="best")
    matrices = [grid.matrix.terms.singles.tolist() for grid in scanner.grids]
    # The slack keeps a short motif's best sites, whose float32 sums may fall just under their threshold.
    peer = peers.Lightmotif(matrices, [threshold - 1e-4 for threshold in scanner.thresholds.values()])

    def with_site(sequences: list[str]) -> np.ndarray:
        seen = np.zeros((len(library), len(sequences)), bool)
        for label, hits in enumerate(peer.scan("N".join(sequences))):
            seen[label // 2, np.array([hit.position for hit in hits], int) // (LENGTH + 1)] = True
        return seen.sum(axis=1)

    def with_lightmotif() -> np.ndarray:
        ours, theirs = map(with_site, groups)
        return false_discovery_control(hypergeom.sf(ours - 1, 3 * len(peaks), ours + theirs, len(peaks)))

    found = {row.motif: row.peaks_with_site for row in fastpwm.enrich(library, peaks)}
    counts = np.array([found[motif.id] for motif in library])
    if abs(counts - with_site(peaks)).sum() > 1 + 0.005 * counts.sum():
        raise AssertionError("lightmotif was not given the same job")
    return {
        "fastpwm": lambda: fastpwm.enrich(library, peaks, threads=1),
        "fastpwm command": command(
            "enrich", data.library_file(), data.fasta("some.fa", peaks), "--threads", 1
        ),
        "lightmotif and SciPy": with_lightmotif,
    }
