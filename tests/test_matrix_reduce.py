import numpy as np
import pytest

import fastpwm
from bench.cases.assays import random_energies
from bench.studies.assays import agreement
from fastpwm import InputError, fit_affinity, simulate_affinity
from fastpwm.fitting import matrix_reduce

TRUTH = random_energies(8, 2)
TABLE = simulate_affinity(TRUTH, 1500, length=60)


def assert_recovers(fit, truth=TRUTH, mode=0):
    r, slope = agreement(fit.model.to_motif(mode).values, truth)
    assert r > 0.99 and abs(slope - 1) < 0.1 and fit.converged


def test_recovers_a_motif_with_no_seed():
    fit = fit_affinity(TABLE, motifs=2, threads=1)
    assert_recovers(fit)
    assert len(fit.model.modes) == 1 and "supports a motif 2" in fit.summary()
    assert fit.statistics["cross_validated_r2"] > 0.9 and np.isfinite(fit.errors[0].singles).all()
    np.testing.assert_allclose(fit.predict(TABLE.sequence), fit.fitted, atol=1e-5)


def test_gradient_matches_finite_differences(monkeypatch):
    def check(objective, start, **options):
        steps = 0.01 * np.eye(len(start))
        expected = [(objective(start + step)[0] - objective(start - step)[0]) / 0.02 for step in steps]
        np.testing.assert_allclose(objective(start)[1], expected, atol=0.1, rtol=0.01)
        raise InterruptedError

    monkeypatch.setattr(matrix_reduce, "minimise", check)
    with pytest.raises(InterruptedError):
        fit_affinity(TABLE, threads=1)


def test_dissociation_constants_on_long_oligos():
    table = simulate_affinity(TRUTH, 3000, length=40, scale="kd")
    fit = fit_affinity(table, folds=0)
    assert_recovers(fit)
    assert np.std(np.log(fit.predict(table.sequence) / table.kd)) < 0.25 and fit.evaluate(table)["r"] > 0.9


def test_a_repressor_comes_from_the_residuals():
    other = random_energies(7, 5)
    first, second = (
        simulate_affinity(e, 3000, length=40, noise=0, seed=k) for k, e in enumerate((TRUTH, other))
    )
    sequences = list(first.sequence + second.sequence)
    sums = [fastpwm.Windows(sequences).sums(energies).values for energies in (TRUTH, other)]
    fit = fit_affinity(
        sequences, 3 * sums[0] - sums[1] + np.random.default_rng(0).normal(0, 0.03, 3000), motifs=2, folds=0
    )
    assert_recovers(fit)
    assert_recovers(fit, other, 1)
    assert fit.parameters["coefficients"] == pytest.approx([3, -1], rel=0.05)


def test_palindromes_strands_and_widths():
    truth = np.vstack([TRUTH[:4], TRUTH[:4][::-1, ::-1]])
    assert_recovers(fit_affinity(simulate_affinity(truth, 1500, length=60), palindromic=True, folds=0), truth)
    forward = fastpwm.Windows(TABLE.sequence).sums(TRUTH, strand="+").values
    fit = fit_affinity(TABLE.sequence, forward, strand="+", width=8, folds=0)
    np.testing.assert_allclose(fit.model.to_motif().values, TRUTH, atol=0.1)


def test_random_sequences_with_a_site_in_a_fixed_place_are_aligned():
    energies = TRUTH[range(8), fastpwm.read_sequences(TABLE.sequence).matrix()[:, 30:38]].sum(axis=1)
    assert (
        "aligned sites"
        in fit_affinity(TABLE.sequence, energies, scale="energy", folds=0).statistics["method"]
    )


def test_noise_has_no_motif():
    with pytest.raises(InputError, match="no word is enriched"):
        fit_affinity(TABLE.sequence, np.random.default_rng(0).lognormal(size=len(TABLE)))


def test_few_sequences_give_only_a_word():
    sequences = [s[:20] + "TGACTCAG" * (k % 2) + s[20:] for k, s in enumerate(TABLE.sequence[:40])]
    fit = fit_affinity(sequences, np.arange(40) % 2 + np.random.default_rng(0).normal(0, 0.1, 40))
    assert "only the best word" in fit.summary() and np.isinf(fit.errors[0].singles).all()


def test_command_joins_values_to_fasta(run, tmp_path):
    fasta, values, model = tmp_path / "promoters.fa", tmp_path / "expression.tsv", tmp_path / "model.json"
    fasta.write_text("".join(f">gene{k}\n{sequence}\n" for k, sequence in enumerate(TABLE.sequence[:-1])))
    values.write_text("gene\tratio\n" + "".join(f"gene{k}\t{v}\n" for k, v in TABLE.activity[::-1].items()))
    result = run("fit", "affinity", values, "--sequences", fasta, "-o", model)
    assert "MatrixREDUCE" in result.err and "(no sequence): line 2." in result.err
    assert float(dict(run("evaluate", model, values, "--sequences", fasta).rows)["r"]) > 0.95
    assert run("predict", model, fasta).rows[1][0] == "gene0"


def test_real_abf1(shared):
    fit = fit_affinity(shared / "data/yeast_intergenic/mukData.txt.gz", "ABF1_logRatio", folds=0)
    sites = fit.model.consensus + " " + fit.model.reverse_complement().consensus
    assert any(sites[at : at + 3] == "TCA" and sites[at + 9 : at + 12] == "ACG" for at in range(len(sites)))
