import numpy as np
import pytest

import fastpwm
from fastpwm import FastpwmWarning, InputError, Scanner
from tests.genomes import MOTIFS, random_genome, random_regions, save

GENOME = {name: sequence for name, sequence in random_genome().items() if sequence}
REGIONS = random_regions(GENOME, 15)
SCORED = [(*region, 0.25 * (number % 7)) for number, region in enumerate(random_regions(GENOME, 50, seed=5))]
SIGNAL = {name: np.zeros(len(sequence)) for name, sequence in GENOME.items()}
for chrom, start, end, _, score in SCORED:
    SIGNAL[chrom][start:end] = np.maximum(SIGNAL[chrom][start:end], score)


def save_bigwig(path, signal=SIGNAL):
    """Under names without the prefix, and with gaps where the signal is 0."""
    names = {chrom: chrom.removeprefix("chr") for chrom in signal}
    rows = [
        (names[c], i, i + 1, value) for c in signal for i, value in enumerate(signal[c].tolist()) if value
    ]
    writer = pytest.importorskip("pybigtools").open(str(path), "w")
    writer.write({names[chrom]: len(values) for chrom, values in signal.items()}, rows)
    return path


@pytest.fixture(params=["regions", "bigwig"])
def prior(request, tmp_path):
    return (
        SCORED if request.param == "regions" else save_bigwig(tmp_path / "a.bw").rename(tmp_path / "signal")
    )


@pytest.mark.parametrize("regions", [None, REGIONS])
def test_hits_gain_their_mean_signal(regions, prior):
    scanner = Scanner(MOTIFS, pvalue=0.01)
    scanner.chunk_size = 130
    every = scanner.scan(GENOME, regions=regions).to_pandas()
    every["prior"] = [SIGNAL[hit.chrom][hit.start : hit.end].mean() for hit in every.itertuples()]
    expected = every[every.prior > 0].assign(weighted=lambda kept: kept.score + np.log2(kept.prior))
    hits = scanner.scan(GENOME, regions=regions, prior=prior)
    assert 0 < len(hits) < len(every) and hits.start.tolist() == expected.start.tolist()
    np.testing.assert_allclose(hits.prior, expected.prior)
    np.testing.assert_allclose(hits.weighted_score, expected.weighted)
    winners = expected.groupby(["region" if regions else "chrom", "motif"], observed=True).weighted.idxmax()
    best = scanner.scan(GENOME, regions=regions, prior=prior, best=True)
    assert best.start.tolist() == expected.start[sorted(winners)].tolist()


@pytest.mark.parametrize("mu", [None, -1.0])
@pytest.mark.parametrize("whole", [False, True])
def test_occupancy_weighs_each_window(whole, mu, prior, monkeypatch):
    monkeypatch.setattr("fastpwm.scanning.occupancy.chunk_limits", lambda _: (333, 4))
    regions = [(name, 0, len(GENOME[name]), "") for name in GENOME] if whole else REGIONS
    found = fastpwm.occupancy(MOTIFS, GENOME, regions=None if whole else regions, prior=prior, mu=mu)
    for column, motif in enumerate(MOTIFS):
        for row, (chrom, start, end, _) in enumerate(regions):
            odds = np.exp2(fastpwm.dense_scores(motif, GENOME[chrom][start:end]), dtype=float)
            if mu is not None:
                odds *= np.exp(mu) / np.exp2(motif.scores().max(axis=1).sum())
                odds /= 1 + odds
            weights = [SIGNAL[chrom][start + i : start + i + motif.width].mean() for i in range(len(odds))]
            value = np.exp(found[row, column]) if mu is None else found[row, column]
            assert value == pytest.approx(odds.sum(axis=1) @ weights, rel=1e-3, abs=0)


def test_a_closed_strong_site_does_not_hide_a_weak_open_one():
    energies = fastpwm.Motif(40.0 - 40 * np.eye(4)[[0, 0, 1, 0, 2]], "energies")
    found = fastpwm.occupancy(energies, {"c": "AACAGTTTTTTTT"}, prior=[("c", 12, 13)], strand="+")
    assert found[0, 0] == pytest.approx(-200 + np.log(0.2), abs=1e-3)


def test_a_flat_prior_shifts_occupancy_under_a_markov_background():
    options = {"background": "auto", "order": 2}
    flat = fastpwm.occupancy(MOTIFS, GENOME, prior=[(name, 0, 5000, ".", 3) for name in GENOME], **options)
    np.testing.assert_allclose(flat, fastpwm.occupancy(MOTIFS, GENOME, **options) + np.log(3), atol=1e-4)


@pytest.mark.parametrize("regions", [None, REGIONS])
def test_sequences_that_the_prior_lacks_are_reported(regions):
    with pytest.warns(FastpwmWarning, match="sites on chr., chr. weigh 0"):
        hits = fastpwm.scan(MOTIFS, GENOME, regions=regions, prior=[("1", 0, 900)], pvalue=0.01)
    assert set(hits.chrom) == {"chr1"} and hits.prior.max() == 1
    with pytest.raises(InputError, match="none of the sequences"):
        fastpwm.occupancy(MOTIFS, GENOME, regions=regions, prior=[("X", 0, 900)])


def test_unusable_priors_give_one_line_and_no_file(run, examples, tmp_path):
    def failure(path, *words):
        inputs = examples / "motifs.jaspar", save(GENOME, tmp_path), "--prior", path, "-o", tmp_path / "out"
        return run("scan", *inputs).failed_with(*words) and run("occupancy", *inputs).failed_with(*words)

    assert failure(
        save_bigwig(tmp_path / "log.bw", SIGNAL | {"chr1": np.full(9, -2.0)}), "-2", "no logarithms"
    )
    whole = save_bigwig(tmp_path / "cut.bw").read_bytes()
    for kept in 30, len(whole) // 3:
        (tmp_path / "cut.bw").write_bytes(whole[:kept])
        assert failure(tmp_path / "cut.bw", "cut short")
    for score, words in ("-1", "score -1"), ("0", "no score above 0"):
        (tmp_path / "prior.bed").write_text(f"chr1\t0\t50\tpeak\t{score}\n")
        assert failure(tmp_path / "prior.bed", words)
    assert not (tmp_path / "out").exists()
    with pytest.raises(InputError, match="with names"):
        fastpwm.occupancy(MOTIFS, ["ACGT", "ACGT"], prior=[("1", 0, 4)])
