import numpy as np
import pytest
from scipy.optimize import linprog, minimize

import fastpwm
from bench.cases.assays import random_energies
from fastpwm import fit_classifier, simulate_classifier
from fastpwm.fitting import separation
from fastpwm.fitting.metrics import spearman
from fastpwm.io.motifs.sites import read_sites

TRUTH = fastpwm.EnergyModel(random_energies(8, 3))
TABLE = simulate_classifier(TRUTH)
SITES, OTHERS = (list(TABLE.sequence[TABLE.site == kind]) for kind in (True, False))


def one_hot(sites):
    return np.eye(4)[fastpwm.read_sequences(sites).matrix()].reshape(len(sites), -1)


def test_perceptron_separates_and_ranks():
    fit = fit_classifier(SITES, OTHERS)
    assert (
        fit.statistics["separable"]
        and fit.predict(SITES).min() > fit.model.threshold > fit.predict(OTHERS).max()
    )
    unseen = simulate_classifier(TRUTH, seed=1)
    assert spearman(fit.predict(unseen.sequence), -TRUTH.energy(unseen.sequence)) > 0.99
    assert fit.evaluate(unseen)["auroc"] > 0.99 and fit.statistics["cross_validated_auroc"] > 0.99


def test_perceptron_reports_what_cannot_be_separated():
    fit = fit_classifier(["AA", "CC"], ["AC", "CA"])
    assert not fit.statistics["separable"] and not fit.converged and "cannot be separated" in fit.summary()
    noisy = fit_classifier(simulate_classifier(TRUTH, sharp=False), folds=0)
    assert (
        not noisy.converged and spearman(noisy.predict(TABLE.sequence), -TRUTH.energy(TABLE.sequence)) > 0.95
    )


def test_separability_agrees_with_linear_programming(monkeypatch):
    monkeypatch.setattr(separation, "_STEPS", 3)
    rng, answers = np.random.default_rng(0), set()
    for _ in range(30):
        sites, labels = list(rng.choice(OTHERS, 44, replace=False)), rng.random(44) < 0.5
        signed = one_hot(sites) * np.where(labels, 1, -1)[:, None]
        expected = linprog(np.zeros(32), -signed, -np.ones(44), bounds=(None, None)).success
        fit = fit_classifier(sites, column=labels, folds=0)
        assert fit.statistics["separable"] == expected == (fit.statistics["auroc"] == 1)
        answers.add(expected)
    assert answers == {True, False}


def test_every_window_of_a_long_sequence_is_a_non_site():
    fit = fit_classifier(["TGACTCA", "TGAGTCA"], ["ACGTACGTAC", "GGGGNGGGGGGG"], folds=0)
    assert fit.statistics["non_sites"] == 5 and fit.converged


def test_qpmeme_solves_the_primal_problem():
    background, sites = np.array([0.3, 0.2, 0.2, 0.3]), SITES[:40]
    p, features = np.tile(background, 8), one_hot(sites)
    constraints = [
        {"type": "ineq", "fun": lambda scores: features @ scores - 1},
        {"type": "eq", "fun": lambda scores: scores.reshape(8, 4) @ background},
    ]
    expected = minimize(lambda scores: p @ scores**2, np.zeros(32), constraints=constraints, tol=1e-12).x
    np.testing.assert_allclose(
        fit_classifier(sites, background=background).model.values.ravel(), expected, atol=1e-4
    )


def test_qpmeme_ranks_and_its_threshold_keeps_every_site():
    fit = fit_classifier(SITES)
    assert spearman(fit.predict(TABLE.sequence), -TRUTH.energy(TABLE.sequence)) > 0.95
    assert len(fastpwm.scan(fit, SITES, score=fit.model.threshold, strand="+")) == len(SITES)
    assert fit.predict("GGG" + TRUTH.consensus) == pytest.approx(fit.predict(TRUTH.consensus), abs=2e-3)


def test_a_soft_margin_resists_a_false_site():
    false = OTHERS[TRUTH.energy(OTHERS).argsort()[-300]]
    clean, hard, soft = (
        fit_classifier(SITES + extra, soft_margin=share, folds=0)
        for extra, share in (([], 0), ([false], 0), ([false], 0.05))
    )
    assert hard.statistics["sensitivity"] == 1 > soft.statistics["sensitivity"] >= 0.95
    errors = [abs(fit.model.values - clean.model.values).max() for fit in (hard, soft)]
    assert errors[1] < errors[0] / 2


def test_a_palindrome_scores_both_strands_alike():
    model = fit_classifier(["TGACGTCA", "TGAAGTCA", "TTACGTCA"], palindromic=True).model
    np.testing.assert_allclose(model.values, model.reverse_complement().values)


def test_a_stray_label_costs_only_its_row():
    table = TABLE.assign(site=["maybe", "n/a", *np.where(TABLE.site, "+", "-")[2:]])
    fit = fit_classifier(table, folds=0)
    assert fit.statistics["method"] == "perceptron" and fit.parameters["left_out"] == {
        "no clear label": [1, 2]
    }


def test_command_takes_fasta_lists_and_labels(run, tmp_path):
    fasta, listed, labelled, model = (tmp_path / name for name in ("a.fa", "b.txt", "c.csv", "model.json"))
    fasta.write_text("# sites\n" + "".join(f">{k}\n{site}\n" for k, site in enumerate(SITES)))
    listed.write_text("\n".join(OTHERS))
    TABLE.assign(site=np.where(TABLE.site, "hit", "miss")).to_csv(labelled, index=False)
    for data, options in (([fasta, listed], []), ([labelled], ["--positive", "hit"])):
        assert "perceptron" in run("fit", "classifier", *data, *options, "--folds", 0, "-o", model).err
        figures = dict(run("evaluate", model, *data).rows)
        assert (figures["sites"], figures["sensitivity"], figures["specificity"]) == (
            str(len(SITES)),
            "1",
            "1",
        )
    assert len(run("predict", model, listed).rows) == len(OTHERS) + 1 and fastpwm.load_fit(model).panels()
    assert "qpmeme" in run("fit", "classifier", fasta, "-o", model).err


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (">a\nACGTA\n>b\nACGT\n", [], ["data, line 3", "aligned"]),
        ("ACGTA\nACGTT\nACGT\n", [], ["data, line 3", "aligned"]),
        ("ACGTA\nACGTT\n", ["--method", "perceptron"], ["needs non-sites"]),
        ("ACGTA\nACGTT\n", ["--soft-margin", 1], ["soft margin"]),
        ("AAAAA\nCCCCC\nGGGGG\nTTTTT\n", [], ["no matrix", "--soft-margin"]),
        ("site,class\nACGTA,x\nACGTT,y\n", ["--column", "class"], ["--positive"]),
        ("site,class\nACGTA,x\nACGTT,y\n", [], ["class", "--positive"]),
        ("site,class\nACGTA,1\nACGTT,0\n", ["--soft-margin", 0.1], ["qpmeme"]),
        ("site,count\nACGTA,3\nACGTT,-2\n", [], ["line 3", "-2"]),
    ],
)
def test_bad_input_names_its_cause(run, tmp_path, text, options, words):
    (tmp_path / "data").write_text(text)
    result = run("fit", "classifier", tmp_path / "data", *options)
    assert result.failed_with(*words), result.err


def test_qpmeme_admits_fewer_random_sites_than_log_odds(shared):
    path = shared / "data/aligned_sites/crp_sites.fa"
    sites, random = read_sites(path).sites, np.random.default_rng(0).integers(4, size=(20_000, 26))
    hits = []
    for model in (fit_classifier(path).model, fastpwm.from_sites(sites, method="log-odds")):
        hits.append(
            (
                model.values[range(26), random].sum(axis=1) >= (one_hot(sites) @ model.values.ravel()).min()
            ).sum()
        )
    assert hits[0] < hits[1] / 2
