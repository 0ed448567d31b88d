import numpy as np
import pytest
from hypothesis import given

import fastpwm
from bench.reference import scanning as reference
from fastpwm.io import peaks as reading
from tests.generators import awkward_dna, counts, rngs
from tests.genomes import save

EBOX = fastpwm.Motif(np.eye(4)[[1, 0, 1, 2, 3, 2]] * 100, id="ebox")
GENOME = {"chr1": "T" * 110 + "CACGTG" + "T" * 44 + "CACGTG" + "T" * 234 + "N" * 50}


@given(rngs)
def test_best_sites_equal_the_reference(rng):
    motifs = [fastpwm.Motif(counts(rng, rng.integers(1, 12)), id=name) for name in "ab"]
    sequences = [awkward_dna(rng) for _ in range(4)]
    table = fastpwm.peak_sites(motifs, sequences, score=3)
    assert table.index.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    for row, motif in zip(table.itertuples(), motifs * 4, strict=True):
        sequence, matrix = sequences[row.Index], reference.on_grid(motif.score_matrices()[0].terms.singles)
        starts, strands, scores = reference.hits(reference.encode(sequence), -np.inf, matrix)
        if not len(starts):
            assert (row.start, row.strand, row.score, row.pvalue, row.good) == (-1, ".", -np.inf, 1, False)
            continue
        distances = starts + (len(matrix) - 1) / 2 - len(sequence) // 2
        best = np.lexsort((abs(distances), -scores))[0]
        assert (row.start, row.strand, row.distance) == (starts[best], "+-"[strands[best]], distances[best])
        assert (row.end - row.start, row.score, row.good) == (len(matrix), scores[best], scores[best] >= 3)
        assert row.pvalue == pytest.approx(fastpwm.score_distribution(motif).pvalue(row.score), rel=0.05)


def test_width_trims_sequences_around_their_middles():
    peaks = {"far": "CACGTG" + "T" * 40, "near": "T" * 22 + "CACGTG" + "T" * 18, "short": "CACGTG"}
    table = fastpwm.peak_sites(EBOX, peaks, width=10)
    assert table.good.tolist() == [False, True, True]
    assert table.start.tolist()[1:] == [22, 0] and table.distance.tolist()[1:] == [1.5, -0.5]
    assert not fastpwm.peak_sites(EBOX, peaks, short_motifs="skip").good.any()


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fastpwm.write_motifs(EBOX, "ebox.jaspar")
    peaks = [(100, 200, "left", 5), (100, 200, "right", 70), (200, 300, "bare", 50), (400, 450, "gap", 9)]
    lines = (f"chr1\t{start}\t{end}\t{name}\t0\t.\t1\t1\t1\t{at}\n" for start, end, name, at in peaks)
    (tmp_path / "peaks.narrowPeak").write_text("".join(lines))
    return "ebox.jaspar", save(GENOME, tmp_path), "--regions", "peaks.narrowPeak"


def test_command_measures_from_summits_and_lists_peaks_without_a_site(run, inputs, tmp_path):
    result = run("peaks", *inputs, "--without-site", "bare.bed")
    table = [dict(zip(result.rows[0], row, strict=True)) for row in result.rows[1:]]
    assert [(row["peak"], row["start"], row["distance"], row["good"]) for row in table] == [
        ("left", "110", "7.5000", "1"),
        ("right", "160", "-7.5000", "1"),
        ("bare", "247", "-0.5000", "0"),
        ("gap", "-1", "nan", "0"),
    ]
    assert (tmp_path / "bare.bed").read_text() == "chr1\t200\t300\tbare\n"
    assert "2 of 4 peaks (50%)" in result.err and "1 have no valid window" in result.err
    assert "0 of 4 peaks" in run("peaks", *inputs, "--width", 10).err


def test_refusals(run, inputs, monkeypatch):
    for name in ("ebox.jaspar", "peaks.narrowPeak"):
        assert run("peaks", *inputs, "--without-site", name).failed_with("both an input and the output")
    assert run("peaks", *inputs, "--without-site", "a", "-o", "a").failed_with("two outputs")
    assert run("peaks", *inputs, "--width", 0).failed_with("width 0")
    monkeypatch.setattr(reading, "MAX_PEAK", 449)
    assert run("peaks", *inputs[:2]).failed_with("over 449 bases", "genome with regions")
    monkeypatch.setattr(reading, "MAX_PEAK", 450)
    assert run("peaks", *inputs[:2]).status == 0
    with pytest.raises(fastpwm.InputError, match="no sequences"):
        fastpwm.peak_sites(EBOX, [])
