"""Protein binding microarrays."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastpwm
from bench.studies.pbm import random_energies, recovery
from fastpwm import EnergyModel, InputError, Mode, Terms, fit_pbm, read_arrays, simulate_pbm
from fastpwm.fitting.pbm import binding, published, steps
from fastpwm.fitting.pbm.model import ArrayModel
from fastpwm.fitting.pbm.probes import Design, prepare
from fastpwm.fitting.pbm.simulation import LINKER
from fastpwm.fitting.seeding import Seed
from fastpwm.io.arrays import as_arrays
from fastpwm.io.tables import write_table

TRUTH = Seed("TGACGCAA", 0).terms().singles * np.array([0.6, 1, 1.3, 1.3, 1.3, 1.3, 1, 0.6])[:, None]
MODEL = EnergyModel(TRUTH, mu=2)
QUICK = {"model": "pwm", "width": 8, "threads": 1}


@pytest.fixture(scope="module")
def array():
    return simulate_pbm(MODEL, 5000)


@pytest.fixture(scope="module")
def fit(array):
    return fit_pbm(*array, **QUICK)


def saved(path, probes, intensities):
    write_table(path, {"intensity": intensities, "sequence": probes})
    return path


def stages(fit):
    return " ".join(name for name in fit.statistics if "+" in name)


def test_the_probe_model_is_the_published_formula():
    (probe,), (intensity,) = simulate_pbm(MODEL, 1, noise=0, seed=5)
    sites = [probe[start : start + 8] for start in range(33)]
    f, r = MODEL.occupancy(sites), MODEL.reverse_complement().occupancy(sites)
    assert intensity == pytest.approx(1000 * (1 + 20 * np.linspace(1, 0.3, 33) @ (f + (1 - f) * r)), rel=1e-5)


@pytest.mark.parametrize("as_published", [False, True])
def test_gradient_matches_finite_differences(array, as_published):
    data = prepare(as_arrays(*array), overhang=True, seed=0, threads=1).data.take(slice(600))
    sites = [binding.new_site(Terms(TRUTH) + shift, data.probes) for shift in (4, -1)]
    sites[1] = sites[1].with_pairs()._replace(profile=sites[1].profile[:, :1])
    regression = published.regression(data) if as_published else steps.regression_of(ArrayModel(sites), data)
    for site in sites:
        objective = binding.Objective(regression, [site], "all")
        gradient = objective(objective.start)[1]
        for step in np.random.default_rng(0).normal(0, 1e-3, (5, len(gradient))):
            change = objective(objective.start + step)[0] - objective(objective.start - step)[0]
            assert 2 * gradient @ step == pytest.approx(change, rel=0.01, abs=1e-3)


def test_auto_recovers_an_additive_truth_and_adds_nothing():
    truth = random_energies(1)
    fit = fit_pbm(*simulate_pbm(EnergyModel(truth), mu=2), threads=1)
    assert recovery(fit, truth)[0] > 0.995 and fit.model.mu == pytest.approx(2, abs=0.3)
    assert fit.converged and not stages(fit) and "One matrix is enough" in fit.summary()


def test_intervals_cover_the_truth():
    fits = [fit_pbm(*simulate_pbm(MODEL, 6000, seed=seed), start=MODEL, **QUICK) for seed in range(12)]
    assert 0.88 < np.mean([recovery(fit, TRUTH)[1] for fit in fits]) < 0.995


def test_auto_finds_pair_terms_and_a_second_mode(tmp_path):
    pair = np.zeros((4, 4))
    pair[3, 3] = -5
    second = Mode(Seed("GGATTACC", 0).terms(cost=2.5))
    truth = EnergyModel([Mode(Terms(TRUTH, {(3, 4): pair})), second], mu=2)
    probes, intensities = simulate_pbm(truth, 12_000)
    fit = fit_pbm(probes, intensities, threads=1)
    assert "dinucleotides" in stages(fit) and "mode_2" in stages(fit) and "not enough" in fit.summary()
    assert any(word in mode.consensus for mode in fit.model.modes for word in ("GATTAC", "GTAATC"))
    fresh, expected = simulate_pbm(truth, 2000, noise=0, seed=1)
    assert fit.evaluate(fresh, expected)["probe_r"] > 0.97
    assert fastpwm.Fit(fit.matrix).evaluate(fresh, expected, assay="pbm")["probe_r"] < 0.9


def test_artefacts_stay_out_of_the_energies_and_are_saved(tmp_path):
    probes, intensities = simulate_pbm(MODEL, 10_000)
    intensities += [500 * probe[:36].count("GG") + 300 * probe[:10].count("A") for probe in probes]
    fit = fit_pbm(probes, intensities, threads=1)
    assert "composition" in stages(fit) and len(fit.model.modes) == 1 and not fit.model.modes[0].terms.pairs
    assert recovery(fit, TRUTH)[0] > 0.99
    fit.save(path := tmp_path / "model.json")
    assert np.allclose(fastpwm.load_fit(path).predict(probes[:50]), fit.predict(probes)[:50])
    assert np.allclose(np.sort(fit.predict(probes)), np.sort(fit.fitted), rtol=1e-4)
    assert (
        "use auto" in fit_pbm(probes, intensities + [900 * p.count("G") for p in probes], **QUICK).summary()
    )


def test_dinucleotide_and_published_fits(array):
    fit = fit_pbm(*array, **QUICK | {"model": "dinucleotide"})
    assert len(fit.model.modes[0].terms.pairs) == len(fit.errors[0].pairs) == 7 and fit.matrix.width == 8
    fit = fit_pbm(*array, published=True, threads=1)
    assert fit.model.width == 10 and recovery(fit, TRUTH)[0] > 0.9


def test_half_sites_far_apart_are_found_whole():
    gal4 = EnergyModel(Seed("CGG" + "N" * 11 + "CCG", 0).terms(cost=3), mu=1)
    site = fit_pbm(*simulate_pbm(gal4, 8000), model="pwm", threads=1).model.consensus
    assert re.search("CGG.{11}CCG", site)


def test_the_palindrome_test_tells_a_dimer_from_a_monomer(array):
    dimer = EnergyModel(Seed("TCACGTGA", 0).terms(), mu=2)
    fit = fit_pbm(*simulate_pbm(dimer, 5000), palindromic=True, **QUICK)
    assert (
        fit.model.modes[0].palindromic and fit.model.consensus == "TCACGTGA" and "homodimer" in fit.summary()
    )
    assert "not symmetric" in fit_pbm(*array, palindromic=True, **QUICK).summary()


def test_outliers_saturation_and_gaps_are_handled_and_counted(array):
    probes, intensities = array[0], array[1].copy()
    ceiling = np.quantile(intensities, 0.99)
    intensities = intensities.clip(max=ceiling)
    intensities[:3], intensities[3:5] = np.nan, -50
    fit = fit_pbm(probes, intensities, **QUICK)
    counts = [fit.statistics[name] for name in ("missing_(left_out)", "negative_(kept)", "probes")]
    assert counts == [3, 2, 4997] and fit.statistics["saturated_(lower_bounds)"] >= 50
    assert recovery(fit, TRUTH)[0] > 0.98 and fit.predict(probes).max() == pytest.approx(ceiling)
    dusty = array[1].copy()
    dusty[:10] = 200_000
    assert recovery(fit_pbm(probes, dusty, **QUICK), TRUTH)[0] > 0.98


def test_order_units_linker_and_threads_change_nothing(array, fit):
    probes, intensities = array
    again = fit_pbm(probes[::-1], 3 * intensities[::-1] - 2000, **QUICK | {"threads": 2})
    assert np.allclose(again.matrix.values, fit.matrix.values, atol=0.02)
    assert fit.statistics["linker"] == LINKER and fit.statistics["variable_bases"] == 36
    assert np.array_equal(fit.predict([probe[:36] for probe in probes[:9]]), fit.predict(probes[:9]))
    assert np.isfinite(fit.predict(["", "ACG", "N" * 40, "ACGT" * 50])).all() and not len(fit.predict([]))


def test_linkers_are_found_at_either_end_among_other_probes(array):
    probes = ["CCTTAAGG" + probe[: 30 + row % 3] for row, probe in enumerate(array[0])] + ["A" * 70] * 20
    assert Design.of(fastpwm.read_sequences(probes))[:3] == ("CCTTAAGG", "", 32)
    assert fit_pbm(probes, [*array[1], *range(20)], **QUICK).statistics["overlong_(left_out)"] == 20


def test_replicates_on_other_scales_sharpen_the_fit(array, fit):
    probes, intensities = simulate_pbm(MODEL, 5000, brightness=60, seed=1)
    tables = [{"s": array[0], "y": array[1]}, {"s": probes, "y": 40 * intensities}]
    joint = fit_pbm(tables, **QUICK)
    assert joint.statistics["arrays"] == 2 and recovery(joint, TRUTH)[0] > 0.995
    assert joint.errors[0].singles.mean() < 0.8 * fit.errors[0].singles.mean()


@pytest.mark.parametrize("model", ["pwm", "auto"])
def test_shuffled_intensities_give_no_motif(array, model):
    with pytest.raises(InputError, match="no specificity found"):
        fit_pbm(array[0], np.random.default_rng(0).permutation(array[1]), model=model, threads=1)


def test_a_small_array_with_few_bound_probes_is_fitted_from_a_consensus():
    fit = fit_pbm(
        *simulate_pbm(MODEL, 700, mu=1, brightness=40), start=fastpwm.from_consensus("GACGCA"), **QUICK
    )
    assert "GACGCA" in fit.model.consensus


def test_a_fit_that_stops_early_says_so(array, monkeypatch):
    solve = binding.solve
    monkeypatch.setattr(
        steps, "solve", lambda *a, **k: solve(*a, **k | {"max_iterations": 1, "tolerance": 0})
    )
    assert "did not converge" in fit_pbm(*array, start=MODEL, **QUICK).summary()


def test_bad_input_is_named(array):
    probes, values = array
    for arguments, options, words in [
        ((probes[:100], values[:100]), {}, "too few probes"),
        ((probes, np.ones(5000)), {}, "constant"),
        ((probes, values[1:]), {}, "one each"),
        (([probe[:8] for probe in probes], values), {}, "8 variable bases"),
        (([probes[0]] * 5000, values), {}, "0 variable bases"),
        (({"s": probes, "a": values, "b": values},), {}, "say which"),
        ((probes,), {}, "with their intensities"),
        (array, {"model": "deep"}, "expected pwm"),
        (array, {"width": 99}, "width 99"),
    ]:
        with pytest.raises(InputError, match=words):
            fit_pbm(*arguments, **options)


def test_layouts_of_arrays(array, tmp_path):
    probes, values = array[0][:20], np.arange(20.0) + 0.5
    for line in ("{y}\t{s}\n", "{s},{y}\n", "{s};{y}\n", "{s:.35}\t{y}\t99\n"):
        (path := tmp_path / "a.txt").write_text(
            "".join(line.format(s=s, y=y) for s, y in zip(probes, values, strict=True))
        )
        (found,) = read_arrays(path)
        assert np.array_equal(found.intensities, values) and found.sequences[3] in probes[3]
    columns = {"TF_Id": ["a"] * 12 + ["b"] * 8, "ArrayType": ["HK", "ME"] * 10, "Sequence": probes}
    columns |= {"Signal_Mean": values, "Background_Mean": 1, "Signal_Median": 2, "Flag": [1] + [0] * 19}
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False)
    hk, me = read_arrays(path, factor="a")
    assert hk.intensities.tolist() == [2.5, 4.5, 6.5, 8.5, 10.5] and hk.left_out["flagged"] == 1
    assert np.array_equal(read_arrays(path, factor="a", design="ME")[0].intensities, me.intensities)
    with pytest.raises(InputError, match="2 factors"):
        read_arrays(path)


def test_medians_count_each_probe_once_over_both_strands():
    probes = fastpwm.read_sequences(["AAAAAAAAAA", "CTTTTTTTTC", "AAAAAAAANA", "GAAAAAAAAG", "CCCCCCCCCC"])
    medians = published.word_medians(published.merged_words(probes.matrix()), np.array([1.0, 2, 4, 9, 50]))
    assert medians[0] == 3 and np.isnan(medians[-1])


def test_background_probes_lose_their_weight():
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=30_000), rng.exponential(6, 10_000))
    weights = published.background_weights(values)
    assert weights[values < -0.5].max() == 0 and weights[values > 4].min() == 1
    assert weights[(values > 0) & (values < 2)].mean() < 0.3


def test_from_array_to_scan_on_the_command_line(run, array, tmp_path):
    first, second = (
        saved(tmp_path / "Tf 1.txt.gz", *array),
        saved(tmp_path / "b.txt", *simulate_pbm(MODEL, 10_000, seed=1)),
    )
    model, matrix, picture = (tmp_path / name for name in ("model.json", "matrix.json", "report.png"))
    done = run("fit", "pbm", first, "--model", "pwm", "-o", model, "--matrix", matrix, "--report", picture)
    assert done.status == 0 and "Tf_1: pbm fit" in done.err and picture.stat().st_size
    assert len(run("predict", model, second).rows) == 10_001
    (fasta := tmp_path / "a.fa").write_text(">a\nCCCCCCTGACGCAACCCCCC\n")
    assert len(run("scan", model, fasta).rows) == 2
    own = dict(run("evaluate", model, second, "--replicate", first, "--medians", tmp_path / "m.tsv").rows[1:])
    assert float(own["8mer_r2_ratio"]) == pytest.approx(
        float(own["8mer_r2"]) / float(own["replicate_8mer_r2"]), 1e-4
    )
    medians = pd.read_table(tmp_path / "m.tsv")
    assert medians.observed.corr(medians.predicted) ** 2 == pytest.approx(float(own["8mer_r2"]), 1e-4)
    foreign = dict(run("evaluate", matrix, second).rows)
    assert float(foreign["probe_r"]) == pytest.approx(float(own["probe_r"]), abs=0.02)
    assert "spearman" in dict(run("evaluate", matrix, second, "--assay", "generic").rows)
    assert run("evaluate", model, first, second).failed_with("replicate")
    assert run("fit", "pbm", first, "-o", first).failed_with("both an input and the output")
    assert run("fit", "pbm", first, "-o", model, "--matrix", model).failed_with("two outputs")


def test_damaged_parameters_are_refused(fit):
    parameters = json.loads(json.dumps(fit.parameters, default=lambda _: "x"))
    with pytest.raises(InputError, match="damaged"):
        replace(fit, parameters=parameters).predict("ACGT")


def test_plagl1_matches_the_authors(shared):
    arrays = read_arrays(shared / "data/pbm/single/Plagl1_0972.2_v1_deBruijn.txt.gz")
    theirs = fastpwm.read_motifs(shared / "data/pbm/reference/beeml/sci09.v1_Plagl1_0972.pwm.txt")[0].values
    original = fit_pbm(arrays, published=True, threads=1)
    assert original.statistics["training_probe_r2"] == pytest.approx(0.781, abs=0.003)
    assert recovery(original, theirs)[0] > 0.98
    figures = fit_pbm(arrays, model="pwm", threads=1).statistics
    assert figures["training_probe_r2"] > 0.78 and figures["training_8mer_r2"] > 0.93


def test_one_matrix_is_not_enough_for_hnf4a(shared):
    fit = fit_pbm(shared / "data/pbm/uniprobe_pairs/Hnf4a_2640.2_v1_deBruijn.txt.gz", threads=1)
    assert "One matrix is not enough" in fit.summary()


def test_a_plain_matrix_keeps_a_motif_that_composition_outshines(shared):
    fit = fastpwm.fit_pbm(shared / "data/pbm/dream5_pairs/Junb_HK.txt.gz", model="pwm")
    assert re.search("TGA[CG]TCA", fit.model.consensus)
    assert "an offset for it is kept" in fit.summary()
