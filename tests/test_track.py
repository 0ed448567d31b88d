import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given

import fastpwm
from bench.reference import scanning as reference
from fastpwm.io import tracks
from fastpwm.scanning import track as module
from tests.generators import counts, dna, rngs
from tests.genomes import random_genome, save

pyBigWig = pytest.importorskip("pyBigWig")
GENOME = random_genome(lengths=(("chr2", 1500), ("chr1", 333), ("empty", 0), ("tiny", 3)))
MOTIF = fastpwm.Motif(counts(np.random.default_rng(1), 9))


def rows(*arguments, **options):
    batches = fastpwm.stream_track(*arguments, **options)
    return [(batch.chrom, *row) for batch in batches for row in zip(*batch[1:], strict=True)]


def per_base(motifs, sequence, mu, anchor, strands):
    combine, values = (np.maximum, np.full(len(sequence), -np.inf)) if mu is None else (np.add, 0.0)
    values = values + np.zeros(len(sequence))
    for motif in motifs:
        matrix = reference.log_odds(motif.values)
        windows = reference.window_scores(reference.encode(sequence), matrix)[strands]
        if mu is not None:
            odds = np.exp(mu + np.log(2) * (windows - matrix.max(axis=1).sum()))
            windows = odds / (1 + odds)
        part = values[len(matrix) // 2 * (anchor == "middle") :][: windows.shape[1]]
        part[:] = combine(part, combine.reduce(windows))
    return values


@given(rngs)
def test_track_equals_the_reference(rng):
    motifs = [fastpwm.Motif(counts(rng, rng.integers(1, 9))) for _ in range(rng.integers(1, 3))]
    mu, size = rng.choice([None, None, -2.0, 3.0]), int(rng.choice([1, 1, 7, 100, 5000]))
    anchor, strand = rng.choice(["start", "middle"]), rng.choice(["both", "+", "-"])
    starts = rng.integers(300, size=4)
    regions = [(rng.choice(["chr1", "chr2"]), at, at + rng.integers(1, 33)) for at in starts]
    regions = regions if rng.random() < 0.5 else None
    expected = []
    for chrom, sequence in GENOME.items():
        values = per_base(motifs, sequence, mu, anchor, {"both": [0, 1], "+": [0], "-": [1]}[strand])
        inside = np.full(len(sequence), regions is None)
        for name, start, end in regions or ():
            inside[start:end] |= name == chrom
        places = np.flatnonzero(inside)
        for run in np.split(places, np.flatnonzero((np.diff(places) > 1) | (places[1:] % size == 0)) + 1):
            value = values[run].max(initial=-np.inf) if mu is None else values[run].sum()
            if value > (-np.inf if mu is None else 0):
                expected.append((chrom, run[0], run[-1] + 1, value))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "BATCH_SIZE", int(rng.choice([64, 1 << 16])))
        options = {"mu": mu, "bin_size": size, "anchor": anchor, "strand": strand, "regions": regions}
        found = rows(motifs, GENOME, threads=int(rng.integers(1, 3)), **options)
    assert [row[:3] for row in found] == [row[:3] for row in expected]
    tolerance = {"atol": 1e-3} if mu is None else {"rtol": 1e-4, "atol": 1e-30}
    np.testing.assert_allclose([row[3] for row in found], [row[3] for row in expected], **tolerance)


def test_a_model_with_modes_agrees_with_scores_and_occupancy():
    rng, genome = np.random.default_rng(2), {"chr2": GENOME["chr2"]}
    modes = [fastpwm.Mode(rng.normal(size=(width, 4))) for width in (5, 8, 8)]
    model = fastpwm.EnergyModel(modes)
    scores = fastpwm.dense_scores(model, genome).max(axis=1)
    assert [row[3] for row in rows(model, genome)] == scores[np.isfinite(scores)].tolist()
    for prior in (None, [("chr2", 100, 700, "a", 0.5), ("chr2", 900, 905, "b", 3)]):
        bound = rows(model, genome, mu=1, bin_size=50, anchor="middle", prior=prior)
        total = fastpwm.occupancy(model, genome, mu=1, prior=prior)[0, 0]
        assert sum(row[3] for row in bound) == pytest.approx(total, rel=1e-4)
    assert {row[1] for row in bound} == {*range(50, 750, 50), 850, 900}


def test_minimum_keeps_the_hits_of_a_scan():
    hits = fastpwm.scan(MOTIF, GENOME, score=2)
    expected = list(dict.fromkeys(zip(hits.chrom, hits.start, strict=True)))
    assert expected and [row[:2] for row in rows(MOTIF, GENOME, minimum=2)] == expected


@pytest.mark.parametrize(
    ("name", "options"), [("a.bw", {}), ("a.BigWig", {"mu": 0, "bin_size": 40}), ("a", {"format": "bigwig"})]
)
def test_bigwig_reads_back(tmp_path, name, options):
    expected = rows(MOTIF, GENOME, **{key: value for key, value in options.items() if key != "format"})
    assert fastpwm.track(MOTIF, GENOME, tmp_path / name, **options) == len(expected)
    with pyBigWig.open(str(tmp_path / name)) as file:
        assert file.chroms() == {"chr2": 1500, "chr1": 333}
        assert [(chrom, *row) for chrom in file.chroms() for row in file.intervals(chrom)] == expected
    assert os.listdir(tmp_path) == [name]


def test_command_writes_bedgraph(run, tmp_path):
    result = run("track", "GATA", save(GENOME, tmp_path, "2bit"), "--bin-size", 100, "--anchor", "middle")
    expected = rows(fastpwm.from_consensus("GATA"), GENOME, bin_size=100, anchor="middle")
    assert [
        (chrom, int(start), int(end), float(value)) for chrom, start, end, value in result.rows
    ] == expected
    assert f"{len(expected)} intervals" in result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--format", "bigwig"], "cannot be piped"),
        (["-o", "a.bw.gz"], "or compressed"),
        (["-o", "a.wig"], "cannot write .wig"),
        (["-o", "a.bw", "--minimum", 99], "cannot be empty"),
        (["-o", "missing/a.bw"], "missing/a.bw: No such file"),
        (["-o", "genome.fa"], "both an input and the output"),
        (["-o", "a.bw", "--mu", 0], "no occupancy"),
        (["--value", "score", "--mu", 0], "go with occupancy"),
        (["--bin-size", 0], "bin size 0"),
        (["--minimum", "nan"], "nan"),
    ],
)
def test_refusals_leave_nothing(run, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    result = run("track", "GATA", save(GENOME, tmp_path), *arguments)
    assert result.failed_with(words) and not result.out
    assert os.listdir() == ["genome.fa"]


def test_too_many_sequences_for_a_bigwig(tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_CHROMS", 1)
    with pytest.raises(fastpwm.InputError, match="write a bedGraph"):
        fastpwm.track(MOTIF, GENOME, tmp_path / "a.bw")


def test_an_interrupt_keeps_the_old_bigwig(tmp_path, capfd):
    def interrupt(share):
        if share > 0.5:
            signal.raise_signal(signal.SIGINT)

    (tmp_path / "a.bw").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fastpwm.track(MOTIF, {"1": "ACGT" * 100_000}, tmp_path / "a.bw", progress=interrupt, threads=1)
    assert os.listdir(tmp_path) == ["a.bw"] and (tmp_path / "a.bw").read_text() == "old"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("missing", [1, 3000, 900_000])
def test_a_bigwig_that_does_not_fit_is_an_error(tmp_path, examples, missing):
    resource = pytest.importorskip("resource")
    genome, output = save({"1": dna(np.random.default_rng(0), 200_000)}, tmp_path), tmp_path / "a.bw"
    fastpwm.track(fastpwm.read_motifs(examples / "motifs.jaspar"), genome, output)
    limit = output.stat().st_size - missing
    output.unlink()
    result = subprocess.run(
        [sys.executable, "-m", "fastpwm", "track", examples / "motifs.jaspar", genome, "-o", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "a.bw: pybigtools failed" in result.stderr and os.listdir(tmp_path) == ["genome.fa"]
