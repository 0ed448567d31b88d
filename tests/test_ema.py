"""Fitting ensembles and working with them, from Python and the command line."""

import json
from dataclasses import replace

import numpy as np
import pytest

import fastpwm
from bench.reference.scanning import window_scores
from fastpwm import FormatError, InputError, fit_ema, simulate_ema
from fastpwm.fitting.ema import sampler
from fastpwm.io.tables import write_table

TRUTH = np.array(
    [
        [0.4, 0.2, 0.0, 0.3],
        [0.0, 0.7, 0.5, 0.8],
        [0.6, 0.9, 0.7, 0.0],
        [0.8, 0.0, 0.6, 0.1],
        [0.7, 0.0, 0.8, 0.5],
        [0.5, 0.8, 0.0, 0.7],
        [0.0, 0.6, 0.3, 0.9],
        [0.2, 0.0, 0.5, 0.4],
    ]
)
# Off the round numbers, no site lies exactly on a cutoff.
TRUTH *= np.random.default_rng(0).uniform(0.9, 1.1, TRUTH.shape)
QUICK = {"width": 8, "chains": 2, "temperatures": 1, "effective_size": 20, "rhat": 1.2, "max_samples": 300}


def simulated(seed, **options):
    return simulate_ema(TRUTH, regions=1200, length=30, seed=seed, **options)


def assert_recovered(ensemble):
    comparison = ensemble.compare(TRUTH)
    assert comparison.offset == 0
    assert comparison.correlation > 0.97
    assert comparison.scale == pytest.approx(1, abs=0.1)


@pytest.fixture(scope="module")
def ensemble():
    return fit_ema(*simulated(1), threads=1, **QUICK)


@pytest.fixture
def saved(ensemble, tmp_path):
    ensemble.save(path := tmp_path / "ensemble.json")
    return path


def test_recovers_the_truth_within_its_deviations(ensemble):
    assert_recovered(ensemble)
    assert ensemble.converged
    truth = TRUTH if ensemble.compare(TRUTH).strand == "+" else TRUTH[::-1, ::-1]
    assert np.mean(abs(ensemble.mean - truth) <= 2.5 * ensemble.deviation + 1e-9) > 0.85
    assert np.median(ensemble.deviation) < 0.05
    assert (ensemble.samples.min(axis=2) == 0).all() and ensemble.samples.max() <= 1


def test_an_interrupted_run_resumes_to_the_same_samples(ensemble, tmp_path):
    """The thread count and a monotone transform of the signal change nothing either."""
    (sequences, signal), path, ticks = simulated(1), tmp_path / "state.json", iter(range(215, -1, -1))

    def interrupt(share):
        if not next(ticks):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_ema(sequences, np.arctan(signal), checkpoint=path, progress=interrupt, threads=2, **QUICK)
    steps = []
    resumed = fit_ema(sequences, signal, checkpoint=path, progress=steps.append, **QUICK)
    np.testing.assert_array_equal(resumed.samples, ensemble.samples)
    assert len(steps) == len(ensemble.samples) // 2 - sampler.ROUND.steps
    with pytest.raises(FormatError, match="not a checkpoint of these data"):
        fit_ema(sequences, signal[::-1], checkpoint=path, **QUICK)
    document = json.loads(path.read_text())
    document["sections"]["checkpoint"]["state"]["duration"] = -1
    path.write_text(json.dumps(document))
    with pytest.raises(FormatError, match="damaged"):
        fit_ema(sequences, signal, checkpoint=path, **QUICK)


def test_joint_fit_on_the_command_line(ensemble, run, tmp_path):
    paths = [tmp_path / "a.tsv", tmp_path / "b.tsv"]
    for path, sign, cutoff in zip(paths, (1, -1), (1.0, 0.7), strict=True):
        sequences, signal = simulated(2 + sign, cutoff=cutoff)
        signal[:5] = np.nan
        write_table(path, {"sequence": list(sequences), "length": sequences.lengths, "y": sign * signal})
    quick = [word for name, value in QUICK.items() for word in (f"--{name.replace('_', '-')}", value)]
    done = run("fit", "ema", *paths, "--signal", "y", *quick, "-o", output := tmp_path / "joint.json")
    assert "Left out 5 regions of experiment 2" in done.err
    assert "experiment 2 have the lower signal" in done.err
    assert_recovered(joint := fastpwm.load_ensemble(output))
    assert joint.cutoffs.mean(axis=0).ravel() == pytest.approx([1, 0.7], abs=0.04)
    assert joint.hit_fractions(sequences, experiment=2).sum() < 0.8 * joint.hit_fractions(sequences).sum()
    assert joint.compare(ensemble).agree
    figures = dict(run("evaluate", output, paths[0]).rows)
    assert float(figures["gain"]) == pytest.approx(joint.statistics["log_likelihood_gain_1"], abs=0.01)


def test_graded_classes_from_a_start_and_an_unfinished_run():
    start, settings = fastpwm.from_consensus("GATCCGAC"), QUICK | {"effective_size": 1e6, "max_samples": 100}
    graded = fit_ema(*simulated(4, cutoff=[0.6, 1], separation=6), classes=3, start=start, **settings)
    assert_recovered(graded)
    assert graded.compare(TRUTH).strand == "+"
    assert graded.cutoffs.mean(axis=0).ravel() == pytest.approx([0.6, 1], abs=0.05)
    assert not graded.converged
    assert "have not converged" in graded.summary()


def test_chains_that_disagree_are_tempered(monkeypatch):
    monkeypatch.setattr(sampler, "TEMPER_ABOVE", 0)
    monkeypatch.setattr(sampler, "WARM_UP", (sampler.Stage(8, 2),) * 6)
    settings = QUICK | {"temperatures": None, "max_samples": 100, "width": None}
    tempered = fit_ema(*simulated(1, separation=8), **settings)
    assert (tempered.statistics["temperatures"], tempered.model.width) == (4, 8)


def test_shuffled_signal_gives_no_motif():
    sequences, signal = simulated(1)
    shuffled = np.random.default_rng(0).permutation(signal)
    with pytest.raises(InputError, match="no motif"):
        fit_ema(sequences, shuffled, **QUICK)
    with pytest.raises(InputError, match="experiment 2 shows no sign"):
        fit_ema(sequences, signal, joint=[(sequences, shuffled)], **QUICK)


def test_abf1_from_no_seed(shared):
    folder = shared / "data/yeast_intergenic"
    data = fastpwm.read_signal(folder / "mukData.txt.gz", "ABF1_logRatio")
    abf1 = fit_ema(*data, **QUICK | {"width": 20, "max_samples": 100})
    assert abf1.compare(np.loadtxt(folder / "abf1_pbm_mean_matrix.tsv", skiprows=1)).correlation > 0.95
    assert 850 <= abf1.statistics["bound_regions"] <= 1050


def test_hit_fractions_equal_a_vote_of_every_sample(ensemble):
    codes = np.random.default_rng(5).choice(5, size=(400, 25), p=[0.245] * 4 + [0.02])
    votes = np.array([window_scores(codes, -sample.astype(float)) > -1 for sample in ensemble.samples])
    np.testing.assert_array_equal(ensemble.hit_fractions(codes), votes.any(axis=(1, 3)).mean(axis=0))
    fractions = votes.mean(axis=0).transpose(1, 2, 0)
    for least in (0, 0.5, 0.9):
        hits = ensemble.scan(codes, min_fraction=least)
        np.testing.assert_array_equal([hits.record, hits.start, hits.reverse], np.nonzero(fractions > least))
        np.testing.assert_array_equal(hits.hit_fraction, fractions[fractions > least])
    assert ensemble.hit_fractions(["ACG", "N" * 20]).tolist() == [0, 0]
    assert len(ensemble.scan("ACG").to_pandas()) == 0


def test_comparison_aligns_rescales_and_finds_a_changed_element(ensemble):
    samples = np.pad(ensemble.samples, ((0, 0), (2, 0), (0, 0))) / 0.8
    moved = replace(ensemble, parameters={"samples": samples[:, ::-1, ::-1]})
    assert ensemble.compare(moved)[:4] == (pytest.approx(0.8, abs=1e-3), -2, "-", pytest.approx(1))
    samples[:, 4, base := ensemble.mean[2].argmax()] *= 0.3
    different = ensemble.compare(moved).elements.query("differs")
    assert different[["position", "base"]].values.tolist() == [[3, "ACGT"[base]]]
    mean, deviation, other, other_deviation = different.iloc[0, 2:6]
    assert different["chi2"].item() == pytest.approx(
        (mean - other) ** 2 / (deviation**2 + other_deviation**2)
    )


def test_a_nearly_pinned_element_does_not_set_the_scale(ensemble):
    samples, other = ensemble.samples.copy(), ensemble.mean
    samples[0, 2, best := other[2].argmin()], other[2, best] = 0.001, 1
    assert replace(ensemble, parameters={"samples": samples}).compare(other).scale == pytest.approx(
        1, abs=0.1
    )


def test_regions_as_short_as_the_site_limit_the_width():
    sequences, signal = simulate_ema(TRUTH, regions=600, length=8, planted=0.8)
    assert_recovered(fit_ema(sequences, signal, **QUICK | {"width": None}))


def test_pairs_of_aligned_sites(ensemble):
    site = "".join("ACGT"[base] for base in ensemble.mean.argmin(axis=1))
    changed = site[:3] + "ACGT"[ensemble.mean[3].argmax()] + site[4:]
    mirrored = [word[::-1].translate(str.maketrans("ACGT", "TGCA")) for word in (site, changed)]
    pairs = ensemble.pairs([site, f"N{mirrored[0]}", site], [changed, f"A{mirrored[1]}", "-" + site[1:]])
    assert pairs[["start", "strand"]].values.tolist() == [[0, "+"], [1, "-"], [0, "+"]]
    rise = (pairs["second_energy"] - pairs["first_energy"]).tolist()
    assert rise == pytest.approx([np.ptp(ensemble.mean[3])] * 2 + [np.nan], nan_ok=True)
    assert len(ensemble.pairs(f"{site}N{site}", f"{site}A{site}", max_energy=0.5)) == 2
    with pytest.raises(InputError, match="pair 1 has 8 and 7"):
        ensemble.pairs(site, site[1:])


def test_commands_on_a_saved_ensemble(ensemble, saved, run, tmp_path):
    sequences = list(simulated(6)[0])[:100]
    (fasta := tmp_path / "r.fa").write_text("".join(f">r{k}\n{s}\n" for k, s in enumerate(sequences)))
    write_table(table := tmp_path / "pairs.tsv", {"one": sequences, "two": sequences[::-1]})
    fractions = pytest.approx(ensemble.hit_fractions(sequences), abs=1e-4)
    assert [float(row[1]) for row in run("ensemble", "hits", saved, fasta).rows[1:]] == fractions
    assert [float(row[1]) for row in run("predict", saved, fasta).rows[1:]] == fractions
    header, *rows = run("ensemble", "scan", saved, fasta).rows
    assert (header[-1], len(rows)) == ("hit_fraction", len(ensemble.scan(sequences)))
    assert [row[-1] for row in rows] == [f"{share:.4f}" for share in ensemble.scan(sequences).hit_fraction]
    scores = [float(row[4]) for row in run("scan", saved, fasta).rows[1:]]
    assert min(scores) > -1 and len(scores) == pytest.approx(len(rows), abs=3)
    picture = tmp_path / "p.svg"
    for arguments, count in [
        (["show", saved], 32),
        (["compare", saved, saved], 32),
        (["pairs", saved, table, "--first", "one", "--second", "two"], 100),
    ]:
        assert len(run("ensemble", *arguments, "--plot", picture).rows) == 1 + count
        picture.unlink()
    assert [panel.x_label for panel in fastpwm.load_fit(saved).panels()] == ["hit fraction", "signal"]
    assert run("occupancy", saved, fasta).failed_with("physical")
    assert run("ensemble", "hits", saved, fasta, "--experiment", 2).failed_with("experiment 2")
    assert run("ensemble", "scan", saved, fasta, "--min-fraction", 2).failed_with("hit fraction")
    assert run("ensemble", "show", saved, "-o", saved).failed_with("both an input and the output")


def test_rows_without_a_sequence_are_left_out_with_a_warning(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "sequence;signal\nACGTACGT;1,5\nTTGTACGA;n/a\nGGGTACGA;3\nTotal;4,5\n"
    )
    with pytest.warns(fastpwm.FastpwmWarning, match="line 5: found no DNA sequence; left out 1 of 4"):
        sequences, signal = fastpwm.read_signal(path)
    assert len(sequences) == 3
    np.testing.assert_array_equal(signal, [1.5, np.nan, 3])


def test_files_without_sound_samples_are_refused(ensemble, saved, run):
    replace(ensemble, parameters=ensemble.parameters | {"samples": ensemble.samples[:, 1:]}).save(saved)
    assert run("ensemble", "show", saved).failed_with("damaged")
    fastpwm.save_model(ensemble.model, saved)
    assert run("ensemble", "show", saved).failed_with("without samples")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--signal", "z"], ["no column 'z'", "constant"]),
        ([], ["say which"]),
        (["--signal", "constant"], ["signal is constant"]),
        (["--signal", "y", "--signal", "sparse"], ["experiment 2", "found 12 regions", "at least 100"]),
        (["--signal", "y", "--width", 35], ["found 0 regions", "35 bases"]),
        (["--signal", "y", "--width", 500], ["width=500"]),
        (["--signal", "y", "--bin-size", 5000], ["one bin"]),
        (["--signal", "y", "--error-prior", 0], ["error prior"]),
        (["--signal", "y", "--error-prior", "prior.csv"], ["shape (2, 3)", "2 columns"]),
        (["--signal", "y", "--checkpoint", "out.json"], ["two outputs"]),
        (["--signal", "y", "--checkpoint", "t.tsv"], ["t.tsv"]),
    ],
)
def test_bad_input_gives_one_line_and_no_file(run, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    sequences, signal = simulated(1)
    sparse = np.where(np.arange(1200) < 12, signal, np.nan)
    write_table(
        "t.tsv", {"sequence": list(sequences), "y": signal, "constant": np.ones(1200), "sparse": sparse}
    )
    (tmp_path / "prior.csv").write_text("1,2,3\n3,2,1\n")
    assert run("fit", "ema", "t.tsv", *arguments, "-o", "out.json").failed_with(*words)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["prior.csv", "t.tsv"]
