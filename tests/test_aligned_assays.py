"""Spec-seq, one-hybrid and aligned affinity fits, and what they share."""

import numpy as np
import pandas as pd
import pytest

import fastpwm
from bench.cases.assays import random_energies
from bench.studies.assays import agreement
from fastpwm import (
    EnergyModel,
    InputError,
    Terms,
    energy_table,
    fit_affinity,
    fit_b1h,
    fit_specseq,
    simulate_affinity,
    simulate_b1h,
    simulate_specseq,
)
from fastpwm.fitting.aligned.design import Design
from fastpwm.fitting.aligned.likelihoods import Binomial, Normal
from fastpwm.fitting.aligned.regression import Regression
from fastpwm.fitting.parameters import Parameters
from fastpwm.fitting.scales import scale_of

TRUTH = random_energies(5, 1)
BEST = EnergyModel(TRUTH).consensus
SPECSEQ = simulate_specseq(TRUTH)


def assert_recovers(fit, truth=TRUTH):
    r, slope = agreement(fit.model.to_motif().values, truth)
    assert r > 0.99 and abs(slope - 1) < 0.1 and fit.converged


def dummies(table):
    """The design of a regression against the best site."""
    codes = fastpwm.read_sequences(list(table.sequence)).matrix()
    return np.insert(np.eye(4)[codes][:, TRUTH > 0], 0, 1, axis=1)


def saved(table, path):
    table.to_csv(path, sep="\t", index=False)
    return path


@pytest.mark.parametrize("curve", ["linear", "plateau", "sigmoid"])
@pytest.mark.parametrize("counts", [False, True])
def test_gradient_and_information_match_finite_differences(curve, counts):
    rng = np.random.default_rng(0)
    design = Design.of(rng.integers(5, size=(60, 3), dtype=np.uint8), Parameters(3, [(0, 2)]), [0, 1, 2])
    groups, weights = rng.integers(2, size=60), rng.uniform(0.5, 2, 60)
    vector = rng.normal(0, 0.3, design.size + 2 + (curve == "sigmoid"))
    # With data at the expected values, the information is the Hessian.
    signal = Regression(design, None, groups, 2, curve, vector).signal
    family = Binomial(9 * np.exp(signal), np.full(60, 9.0), weights) if counts else Normal(signal, weights)

    def slopes(at, part):
        ends = [
            [
                Regression(design, family, groups, 2, curve, at + sign * step).objective()[part]
                for step in 1e-5 * np.eye(len(at))
            ]
            for sign in (1, -1)
        ]
        return np.subtract(*ends) / 2e-5

    away = Regression(design, family, groups, 2, curve, vector + 0.1)
    np.testing.assert_allclose(away.objective()[1], slopes(away.vector, 0), atol=1e-5)
    np.testing.assert_allclose(
        Regression(design, family, groups, 2, curve, vector).information(), slopes(vector, 1), atol=1e-5
    )


@pytest.mark.parametrize("width", [6, 14])
@pytest.mark.parametrize("nonspecific", [None, 5])
def test_specseq_recovers_energies(width, nonspecific):
    truth = random_energies(width)
    fit = fit_specseq(simulate_specseq(EnergyModel(truth, nonspecific), mu=2))
    assert_recovers(fit, truth)
    assert fit.model.nonspecific == (nonspecific and pytest.approx(nonspecific, abs=0.1))
    assert fit.statistics["cross_validated_r2"] > 0.7


def test_least_squares_match_the_textbook():
    table = simulate_affinity(TRUTH, 300)
    fit, design = fit_affinity(table, curve="linear", reference=BEST), dummies(table)
    expected, (squares,), *_ = np.linalg.lstsq(design, table.energy, rcond=None)
    variance = squares / (len(table) - 16)
    errors = np.sqrt(variance * np.diag(np.linalg.inv(design.T @ design)))
    np.testing.assert_allclose(fit.model.modes[0].terms.singles[TRUTH > 0], expected[1:], atol=1e-4)
    np.testing.assert_allclose(fit.errors[0].singles[TRUTH > 0], errors[1:], rtol=1e-4)
    assert fit.statistics["adjusted_r2"] == pytest.approx(1 - variance / table.energy.var())


@pytest.mark.parametrize("scatter", [0, 0.3])
def test_standard_errors_describe_the_spread(scatter):
    scores = []
    for seed in range(12):
        table, rng = simulate_specseq(TRUTH, mu=4, seed=seed), np.random.default_rng(seed)
        table["bound"] = (table.bound * rng.lognormal(0, scatter, len(table))).round()
        fit = fit_specseq(table, reference=BEST, curve="linear", folds=0)
        scores += [(fit.model.modes[0].terms.singles - TRUTH)[TRUTH > 0] / fit.errors[0].singles[TRUTH > 0]]
    assert 0.75 < np.std(scores) < 1.3


@pytest.mark.parametrize("mu", [1, 6])
def test_b1h_recovers_energies_through_saturation(mu):
    truth = random_energies(6)
    table = simulate_b1h(truth, mu=mu)
    fit = fit_b1h(table)
    assert_recovers(fit, truth)
    assert (fit.model.mu, fit.statistics["amplitude"]) == pytest.approx((mu, 5), abs=0.3)
    growth = 1e4 * np.log((table.after + 0.5) / (table.before + 0.5))
    assert_recovers(fit_b1h({"site": table.sequence, "growth rate": growth}, folds=0), truth)


@pytest.mark.parametrize("scale", ["energy", "kcal", "kj", "kd", "ka"])
def test_affinity_finds_scale_and_plateau(scale):
    model = EnergyModel(TRUTH, 5)
    fit = fit_affinity(simulate_affinity(model, scale=scale, noise=0.1), folds=0)
    assert_recovers(fit)
    assert fit.model.nonspecific == pytest.approx(5, abs=0.1) and fit.statistics["plateau_p"] < 1e-10
    exact = simulate_affinity(model, scale=scale, noise=0)
    np.testing.assert_allclose(
        fit.predict(exact.sequence), exact[scale], rtol=0.1, atol=0.2 * (scale not in "kd ka")
    )


@pytest.mark.parametrize(("mu", "unit"), [(3, 1e5), (-8, 1)])
def test_activity_gives_energies_through_the_sigmoid(mu, unit):
    table = simulate_affinity(EnergyModel(TRUTH, mu=mu), scale="activity", noise=0.03)
    assert_recovers(fit_affinity(table.sequence, table.activity * unit, folds=0))


def test_a_linear_activity_has_no_physical_scale():
    table = simulate_affinity(TRUTH)
    fit = fit_affinity(table.sequence, -3 * table.energy, reference=BEST)
    np.testing.assert_allclose(energy_table(fit).score, -3 * TRUTH.ravel(), atol=0.2)
    with pytest.raises(InputError, match="physical"):
        fastpwm.occupancy(fit, "ACGTACGT")


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        ("Kd (nM)", "kd"),
        ("MAX_ddG_mean", "energy"),
        ("ΔΔG [kcal/mol]", "kcal"),
        ("ddG_sd", None),
        ("log2 ratio", None),
    ],
)
def test_a_name_tells_the_scale(name, scale):
    assert scale_of(name) == scale


def test_sorted_bins_give_the_mean_bin():
    rng, table = (
        np.random.default_rng(0),
        simulate_affinity(EnergyModel(TRUTH, mu=4), scale="activity", noise=0),
    )
    bins = rng.binomial(5, table.activity, (40, len(table)))
    assert_recovers(
        fit_affinity({"x": table.sequence} | {f"ct_{k}": (bins == k).sum(axis=0) for k in range(6)})
    )


def test_noise_gets_no_curve_and_a_warning():
    fits = [
        fit_affinity(SPECSEQ.sequence, np.random.default_rng(k).normal(size=1024), folds=0) for k in range(10)
    ]
    assert {fit.statistics["curve"] for fit in fits} == {"linear"}
    assert sum("may be noise" in fit.summary() for fit in fits) >= 9


def test_sparse_counts_are_enough():
    truth = random_energies(7)
    fit = fit_specseq(simulate_specseq(truth, 4**7, reads=40_000, mu=3))
    assert_recovers(fit, truth)
    assert "deviance explained" in fit.summary() and fit.statistics["cross_validated_r2"] > 0.5


def test_weights_discount_rows():
    table = simulate_affinity(TRUTH).assign(weight=1.0)
    table.loc[::3, ["energy", "weight"]] = 50, 1e-7
    assert_recovers(fit_affinity(table, weights="weight"))


def test_pairs_are_found_only_where_they_are():
    coupled = EnergyModel(Terms(TRUTH, {(1, 3): np.diag([1.0, 0, -1, 0])}))
    fit = fit_affinity(simulate_affinity(coupled), pairs="2-4", curve="linear")
    exact = simulate_affinity(coupled, noise=0)
    np.testing.assert_allclose(fit.predict(exact.sequence), exact.energy, atol=0.12)
    assert fit.statistics["pairs_p"] < 1e-50
    tables = [simulate_affinity(TRUTH, 500, seed=seed) for seed in range(40)]
    chance = [
        fit_affinity(t, pairs="adjacent", curve="linear", folds=0).statistics["pairs_p"] for t in tables
    ]
    assert 0.35 < np.mean(chance) < 0.65


def test_a_palindrome_ties_the_strands():
    truth = np.vstack([TRUTH[:3], TRUTH[:3][::-1, ::-1]])
    fit = fit_specseq(simulate_specseq(truth, 200), palindromic=True, pairs="adjacent", folds=0)
    assert fit.model.modes[0].palindromic
    assert fit.predict("ACGGTA") == pytest.approx(fit.predict("TACCGT"), abs=1e-5)


def test_undetermined_terms_are_reported():
    table = SPECSEQ[(SPECSEQ.sequence.str[0] == BEST[0]) & (SPECSEQ.sequence.str[2] != "G")]
    fit = fit_specseq(table)
    missing = energy_table(fit).query("energy != energy")
    assert set(missing.base + missing.position) == {f"{base}1" for base in "ACGT" if base != BEST[0]} | {"G3"}
    assert np.isinf(fit.errors[0].singles).sum() == 4 and "position 1, G3" in fit.summary()
    assert fit.model.consensus[0] == BEST[0]
    with pytest.warns(fastpwm.FastpwmWarning, match="did not determine"):
        fit.predict(BEST[:2] + "G" + BEST[3:])


def test_single_mutants_fit_exactly_and_cannot_be_cross_validated():
    sites = sorted({BEST[:at] + base + BEST[at + 1 :] for at in range(5) for base in "ACGT"})
    fit = fit_affinity(simulate_affinity(TRUTH, sites, noise=0), pairs="adjacent")
    np.testing.assert_allclose(fit.model.modes[0].terms.singles, TRUTH, atol=1e-3)
    assert fit.statistics["cross_validated_r2"] < 0.3 and "standard errors are unknown" in fit.summary()


def test_a_gap_adds_nothing():
    sites = [*SPECSEQ.sequence, *sorted({site[:4] + "-" for site in SPECSEQ.sequence})]
    energies = np.pad(TRUTH + 1, ((0, 0), (0, 1)))[range(5), fastpwm.read_sequences(sites).matrix()].sum(
        axis=1
    )
    fit = fit_affinity(sites, energies, scale="energy", curve="linear")
    np.testing.assert_allclose(fit.predict(sites), energies, atol=1e-3)
    np.testing.assert_allclose(fit.model.modes[0].terms.singles, TRUTH, atol=1e-3)


def test_groups_have_their_own_intercepts():
    table = pd.concat(
        [SPECSEQ.assign(state="plain"), SPECSEQ[1:].assign(state="methyl", bound=SPECSEQ.bound * 3)]
    )
    fit = fit_specseq(table)
    assert_recovers(fit)
    assert fit.predict(BEST, group="methyl") - fit.predict(BEST) == pytest.approx(np.log(3), abs=0.02)
    assert fit.evaluate(table)["r"] > fit_specseq(table, groups="none").evaluate(table)["r"]
    for where in ("State=Plain", ["state!=methyl"], {"state": ["plain"]}):
        assert fit_specseq(table, where=where, folds=0).statistics["sites"] == len(SPECSEQ)


def test_every_row_left_out_is_reported(tmp_path):
    path = saved(SPECSEQ, tmp_path / "counts.tsv")
    path.write_text(path.read_text() + "ACNTA\t4\t5\nACGTA\tNA\t5\nACGTA\t0\t0\nTotal\t-1\t7\n")
    fit = fit_specseq(path)
    assert fit.parameters["left_out"] == {
        "an ambiguous base": [1026],
        "a missing count": [1027],
        "no reads": [1028],
        "no sequence": [1029],
    }
    assert "Left out 1 row (no sequence): line 1029." in fit.summary()
    plain = fit_specseq(SPECSEQ.sequence, SPECSEQ.bound, SPECSEQ.unbound)
    np.testing.assert_array_equal(fit.predict(SPECSEQ.sequence), plain.predict(SPECSEQ.sequence))


def test_positions_cut_the_site_from_its_flanks():
    fit = fit_specseq(SPECSEQ.assign(sequence="GG" + SPECSEQ.sequence + "T"), positions=(3, 7))
    assert_recovers(fit)
    assert energy_table(fit).position[0] == "3"
    with pytest.warns(fastpwm.FastpwmWarning, match="other lengths"):
        short, whole, neither = fit.predict([BEST, f"GG{BEST}T", "ACGTAC"])
    assert short == whole and np.isnan(neither)


def test_simulations_are_seeded():
    for simulate in (simulate_specseq, simulate_b1h, simulate_affinity, fastpwm.simulate_classifier):
        first = simulate(fastpwm.from_sites(["ACGTACGT", "ACGTTCGA"]), 50)
        assert first.equals(simulate(fastpwm.from_sites(["ACGTACGT", "ACGTTCGA"]), 50))
        assert not first.equals(simulate(fastpwm.from_sites(["ACGTACGT", "ACGTTCGA"]), 50, seed=1))


@pytest.mark.parametrize("assay", ["specseq", "b1h", "affinity"])
def test_commands_fit_predict_and_evaluate(run, tmp_path, assay):
    table = getattr(fastpwm, f"simulate_{assay}")(EnergyModel(TRUTH, mu=4))
    path = saved(table.assign(set=["train", "test", "train"] * 341 + ["train"]), tmp_path / "data.tsv")
    model, energies = tmp_path / "model.json", tmp_path / "energies.tsv"
    result = run("fit", assay, path, "--where", "set=train", "-o", model, "--energies", energies)
    assert result.status == 0 and "cross validated r2" in result.err
    np.testing.assert_allclose(pd.read_table(energies).energy, TRUTH.ravel(), atol=0.15)
    predicted = [float(row[1]) for row in run("predict", model, path).rows[1:]]
    expected = getattr(fastpwm, f"fit_{assay}")(path, where="set=train").predict(table.sequence)
    np.testing.assert_allclose(predicted, expected, atol=1e-6)
    figures = dict(run("evaluate", model, path, "--where", "set=test").rows)
    assert figures["sequences"] == "341" and float(figures["r"]) > 0.95
    assert len(fastpwm.load_fit(model).panels()) == 1 + (assay == "b1h")


FLAT = SPECSEQ.assign(
    **dict(zip(["bound", "unbound"], np.random.default_rng(0).poisson(50, (2, 1024)), strict=True))
)


@pytest.mark.parametrize(
    ("assay", "table", "options", "words"),
    [
        (
            "specseq",
            SPECSEQ.assign(bound=SPECSEQ.bound.where(SPECSEQ.index != 3, -2)),
            [],
            ["line 5", "-2", "negative"],
        ),
        ("specseq", SPECSEQ.replace("AAAAG", "AAAG"), [], ["line 4", "4 letters", "aligned"]),
        ("specseq", SPECSEQ.drop(columns="unbound"), [], ["no column of unbound counts"]),
        ("specseq", SPECSEQ, ["--bound", "shifted"], ["no column 'shifted'"]),
        ("specseq", SPECSEQ, ["--bound", "unbound"], ["same column"]),
        ("specseq", FLAT, [], ["no enrichment"]),
        ("specseq", SPECSEQ.assign(bound=0), [], ["all 0"]),
        ("specseq", SPECSEQ[:1], [], ["same site"]),
        ("specseq", SPECSEQ, ["--reference", "ACG"], ["reference", "5 bases"]),
        ("specseq", SPECSEQ, ["--positions", "2-9"], ["within 1-5"]),
        ("specseq", SPECSEQ, ["--pairs", "2-2"], ["pairs", "within 1-5"]),
        ("specseq", simulate_specseq(random_energies(9), 99), ["--pairs", "all"], ["fewer pairs"]),
        ("specseq", SPECSEQ, ["--where", "bound"], ["COLUMN=VALUE"]),
        ("specseq", SPECSEQ, ["--groups", "sequence"], ["1,024 groups"]),
        ("specseq", SPECSEQ, ["--folds", 1], ["folds"]),
        ("b1h", FLAT.set_axis(["site", "input", "selected"], axis=1), [], ["no enrichment"]),
        ("b1h", SPECSEQ, [], ["no column of before counts"]),
        ("affinity", SPECSEQ, [], ["bound, unbound", "--column"]),
        ("affinity", simulate_affinity(TRUTH, noise=3), ["--scale", "kd"], ["line", "Kd above 0"]),
        ("affinity", simulate_affinity(TRUTH).replace("AAAAG", "AAAG"), [], ["line 4", "--unaligned"]),
        ("affinity", simulate_affinity(TRUTH).assign(energy=1), [], ["same value"]),
        ("affinity", simulate_affinity(TRUTH), ["--curve", "sigmoid"], ["linear or plateau"]),
        ("affinity", simulate_affinity(TRUTH), ["--pairs", "all", "--motifs", 2], ["unaligned"]),
    ],
)
def test_bad_input_names_its_cause(run, tmp_path, assay, table, options, words):
    result = run("fit", assay, saved(table, tmp_path / "data.tsv"), *options, "-o", tmp_path / "model.json")
    assert result.failed_with(*words), result.err
    assert not (tmp_path / "model.json").exists()


def test_the_table_of_energies_overwrites_nothing(run, tmp_path):
    path, model = saved(SPECSEQ, tmp_path / "data.tsv"), tmp_path / "model.json"
    assert run("fit", "specseq", path, "--energies", path).failed_with("data.tsv")
    assert run("fit", "specseq", path, "--energies", model, "-o", model).failed_with("two names")


def test_real_specseq(shared):
    fits = {path.name: fit_specseq(path) for path in (shared / "data/specseq").iterdir()}
    for name in ("CTCF.tsv", "hZFY.Full.tsv", "ZNF10.replicate1.csv.gz"):
        assert fits[name].statistics["cross_validated_r2"] > 0.75
    first, second = (energy_table(fits[f"ZNF382.replicate{k}.csv.gz"]).query("error > 0") for k in (1, 2))
    assert first.energy.corr(second.energy) > 0.9


def test_real_sortseq(shared):
    fit = fit_affinity(shared / "data/sortseq/sortseq_data.csv.gz", positions="2-27", folds=0)
    published = np.loadtxt(shared / "data/sortseq/crp_fullwt.26.txt", skiprows=1)[:, 1:]
    assert agreement(fit.model.to_motif().values, published)[0] > 0.9
