"""The parts that all assays share."""

import json

import numpy as np
import pytest

import fastpwm
from fastpwm import EnergyModel, FormatError, InputError, Sequences, Terms, Windows
from fastpwm.fitting.metrics import auroc, pearson, spearman
from fastpwm.fitting.optimiser import Covariance, minimise
from fastpwm.fitting.parameters import Parameters, adjacent_pairs, flatten
from fastpwm.fitting.result import Fit, load_fit
from fastpwm.fitting.search import Trial, palindromic_starts, reframed, search
from fastpwm.fitting.seeding import Seed, find_seeds
from fastpwm.models.gauges import fix_gauge, is_palindromic

LAYOUTS = [
    Parameters(5),
    Parameters(5, adjacent_pairs(5)),
    Parameters(6, [(0, 3)], palindromic=True),
    Parameters(5, [*adjacent_pairs(5), (0, 4)], palindromic=True),
]


def random_sequences(count, length, seed=0):
    return Sequences.from_matrix(np.random.default_rng(seed).integers(4, size=(count, length)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_vectors_and_energies_map_both_ways(layout):
    vector = np.random.default_rng(0).normal(size=layout.size)
    terms, sites = layout.terms(vector), random_sequences(50, layout.width).matrix()
    assert np.allclose(layout.vector(terms), vector)
    assert np.allclose(layout.design(sites) @ vector, terms.evaluate(sites))
    assert is_palindromic(terms) == layout.palindromic


def test_sizes_are_the_published_counts():
    assert Parameters(10, adjacent_pairs(10)).size == 112
    assert [Parameters(width, palindromic=True).size for width in (10, 11)] == [16, 17]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gradients_come_back_through_the_basis(layout):
    windows, vector = Windows(random_sequences(40, 20)), np.random.default_rng(1).normal(size=layout.size)
    gradient = windows.sums(layout.terms(vector)).gradient(np.ones(40), log=True).flat @ layout.basis
    for step, slope in zip(np.eye(layout.size) * 0.01, gradient, strict=True):
        up, down = (windows.sums(layout.terms(vector + s)).log.sum() for s in (step, -step))
        assert slope == pytest.approx((up - down) / 0.02, abs=0.01)


def test_errors_match_the_spread_of_gauged_samples():
    rng, layout = np.random.default_rng(0), Parameters(3, [(0, 2)])
    vector, root = 5 * rng.normal(size=layout.size), rng.normal(size=(layout.size,) * 2) / 1000
    samples = [layout.terms(vector + root @ rng.normal(size=layout.size)) for _ in range(400)]
    for gauge in ("best", "mean"):
        spread = np.std([flatten(fix_gauge(terms, gauge)[0]) for terms in samples], axis=0)
        errors = layout.errors(vector, Covariance(root, np.zeros((layout.size, 0))), gauge)
        assert np.allclose(flatten(errors), spread, rtol=0.15, atol=1e-9)


def test_energies_without_data_have_infinite_errors():
    layout, sites = Parameters(2), random_sequences(200, 2).matrix()
    design = layout.design(sites[sites[:, 0] != 2])
    errors = layout.errors(np.zeros(7), Covariance.from_information(design.T @ design), reference="AA")
    assert np.argwhere(np.isinf(errors.singles)).tolist() == [[0, 2]]


def rosenbrock(v):
    x, y = v
    return (1 - x) ** 2 + 100 * (y - x * x) ** 2, np.array(
        [2 * x - 2 - 400 * x * (y - x * x), 200 * (y - x * x)]
    )


@pytest.mark.parametrize(
    "curvature", [None, lambda v: np.array([[2 + 800 * v[0] ** 2, -400 * v[0]], [-400 * v[0], 200]])]
)
def test_minimise_finds_the_minimum_and_admits_when_it_has_not(curvature):
    found = minimise(rosenbrock, [-1.2, 1], curvature=curvature, tolerance=1e-10)
    assert found.converged and np.allclose(found.vector, 1, atol=1e-3)
    assert not minimise(rosenbrock, [-1.2, 1], curvature=curvature, max_iterations=2).converged


def test_ridge_shrinks_as_in_closed_form():
    found = minimise(lambda v: (((v - 2) ** 2).sum() / 2, v - 2), [0, 0], ridge=[0, 3], tolerance=1e-12)
    assert np.allclose(found.vector, [2, 0.5], atol=1e-4)


def test_seeds_find_two_sites_one_of_them_gapped():
    sequences = random_sequences(20_000, 30)
    signal = sum(Windows(sequences).sums(Seed(w, 0).terms(cost=9)).values for w in ("CGGNNNNNTTA", "GATAAC"))
    words = {seed.word for seed in find_seeds(sequences, signal, count=2)}
    assert words & {"CGGNNNNNTTA", "TAANNNNNCCG"} and words & {"GATAAC", "GTTATC"}
    assert find_seeds(sequences, np.ones(20_000)) == []


def test_search_recovers_frame_and_width_from_a_partial_word():
    windows = Windows(random_sequences(4000, 30))
    target = windows.sums(Seed("TGACGCAT", 0).terms(cost=1.5)).log

    def fit(terms, _):
        layout = Parameters(terms.width)

        def objective(vector):
            sums = windows.sums(layout.terms(vector))
            errors = sums.log - target
            return errors @ errors / 2, sums.gradient(errors, log=True).flat @ layout.basis

        found = minimise(objective, layout.vector(terms), tolerance=0.1)
        return Trial(layout.terms(found.vector), found.loss)

    best = search(fit, [Seed("NNTGACG", 0).terms()], widths=(4, 12), column_cost=20)
    assert EnergyModel(best.terms).consensus == "TGACGCAT"


def test_reframing_keeps_the_mean_weight_and_finds_the_axis():
    terms, uniform = Seed("TTCACGTG", 0).terms(), np.full(4, 0.25)
    assert (-reframed(terms, -2, 1)).log_mean_exp(uniform) == pytest.approx((-terms).log_mean_exp(uniform))
    assert EnergyModel(palindromic_starts(terms)[0]).consensus[:-2] == "TTCACGTG"


def test_metrics_agree_with_scipy():
    from scipy import stats

    x, y = np.random.default_rng(0).integers(9, size=(2, 60))
    assert pearson([*x, np.nan], [*y, 1]) == pytest.approx(stats.pearsonr(x, y)[0])
    assert spearman(x, y) == pytest.approx(stats.spearmanr(x, y)[0])
    assert auroc(x, y[:20]) == pytest.approx(stats.mannwhitneyu(x, y[:20])[0] / 1200)


@pytest.fixture
def fit():
    model = EnergyModel(Seed("GATAAG", 0).terms(), id="$x^$")
    errors = [Terms(np.full((6, 4), np.inf), {(0, 1): np.ones((4, 4))})]
    return Fit(model, statistics={"rows": 1200}, errors=errors, converged=False, matrix=model.to_motif())


def test_a_fit_is_saved_whole_and_serves_as_a_motif(fit, tmp_path):
    fit.save(path := tmp_path / "fit.json")
    again = load_fit(path)
    assert again.summary() == fit.summary() and "did not converge" in fit.summary()
    assert np.array_equal(flatten(again.errors[0]), flatten(fit.errors[0]))
    assert again.matrix.consensus == fastpwm.read_motifs(path)[0].consensus == "GATAAG"
    assert len(fastpwm.scan(again, "CCGATAAGCC", pvalue=1e-3)) == 1
    fastpwm.report(again, tmp_path / "report.svg")


def test_damaged_fits_and_unknown_assays_are_refused(fit, tmp_path):
    fit.save(path := tmp_path / "fit.json")
    document = json.loads(path.read_text())
    document["sections"]["fit"]["notes"] = 3
    path.write_text(json.dumps(document))
    with pytest.raises(FormatError, match="damaged"):
        load_fit(path)
    with pytest.raises(InputError, match="does not know"):
        Fit(fit.model, "search").predict("ACGT")


def test_predict_keeps_every_row_in_order(run, fit, tmp_path):
    fit.save(model := tmp_path / "fit.json")
    (table := tmp_path / "a.csv").write_text("sequence,n\nCCCCCCCC,1\nNA,2\nCGATAAGC,3\n")
    (fasta := tmp_path / "a.fa").write_text(">one\nCGATAAGC\n")
    rows = run("predict", model, table).rows
    assert [row[0] for row in rows] == ["sequence", "CCCCCCCC", "NA", "CGATAAGC"] and rows[2][1] == "NA"
    assert float(rows[3][1]) == pytest.approx(fastpwm.occupancy(fit, "CGATAAGC")[0, 0], abs=1e-6)
    assert run("predict", model, fasta).rows[1] == ["one", rows[3][1]]
    scores = [float(row[1]) for row in run("predict", "GATAAG", table).rows[1::2]]
    assert scores[1] > scores[0]


def test_evaluate_takes_a_matrix_from_another_tool(run, examples, tmp_path):
    motif, sequences = fastpwm.read_motifs(examples / "motifs.jaspar")[0], random_sequences(50, 40)
    rows = zip(sequences, fastpwm.occupancy(motif, sequences)[:, 0], strict=True)
    (table := tmp_path / "a.tsv").write_text("".join(f"{s}\t{-value}\n" for s, value in rows))
    figures = dict(run("evaluate", examples / "motifs.jaspar", table, "--select", motif.id).rows)
    assert float(figures["r"]) == pytest.approx(-1)
    assert run("evaluate", examples / "motifs.jaspar", table).failed_with("expected one")
