import itertools
import math
import pickle

import numpy as np
import pytest

from fastpwm.errors import InputError
from fastpwm.models.background import Background
from fastpwm.models.energy import EnergyModel, Mode, Spacer
from fastpwm.models.motif import Motif
from fastpwm.models.terms import Terms
from fastpwm.models.wyk import from_wyk, to_wyk, wyk_features

SKEWED = Background([0.4, 0.1, 0.2, 0.3])


def all_sites(width):
    return np.array(list(itertools.product(range(4), repeat=width)))


def random_terms(width, pairs=(), seed=0):
    random = np.random.default_rng(seed)
    return Terms(2 * random.normal(size=(width, 4)), {at: random.normal(size=(4, 4)) for at in pairs})


def rich_model():
    dimer = Mode(random_terms(4, [(0, 3), (1, 2)], seed=1), 1.5, spacer=Spacer(1, [2, 0, 1], [0, 1, 2]))
    return EnergyModel([Mode(random_terms(6, [(0, 1), (1, 4)]), -1), dimer], nonspecific=2, mu=1, id="x")


def test_modes_and_nonspecific_binding_add_their_weights():
    model = EnergyModel([Mode([[0, 1, 2, 3]], 1), Mode([[5, 0, 5, 5]])], nonspecific=4, mu=2)
    weights = np.exp([-1, -2]) + np.exp([-5, 0]) + math.exp(-4)
    assert model.best_energy == 0
    assert model.affinity(["a", "C"]) == pytest.approx(weights)
    assert model.occupancy(["A", "C"]) == pytest.approx(weights / (weights + math.exp(-2)))


def test_a_spacer_moves_the_second_block_and_its_pairs():
    terms = random_terms(4, [(0, 3), (1, 2)])
    model = EnergyModel(Mode(terms, 1, spacer=Spacer(1, [2, 0], [0.5, 3])))
    assert model.energy(["ACNNGT", "ACGT"]) == pytest.approx(
        terms.evaluate(np.arange(4)) + np.array([1.5, 4])
    )
    assert not model.site_energies()[0].singles[2:4].any()
    assert (model.width, model.consensus[2:4]) == (6, "NN")
    assert model.energy(model.consensus) == pytest.approx(model.best_energy)


def test_scores_share_one_normaliser():
    matrices = rich_model().score_matrices(SKEWED)
    assert [m.id for m in matrices] == ["x.mode1", "x.mode2.gap2", "x.mode2.gap0", "x.mode2.gap1"]
    total, constants = 0, []
    for matrix, energies in zip(matrices, rich_model().site_energies(), strict=True):
        sites = all_sites(matrix.width)
        total += SKEWED.frequencies[sites].prod(axis=1) @ np.exp2(matrix.terms.evaluate(sites))
        constants += list(matrix.terms.evaluate(sites) * math.log(2) + energies.evaluate(sites))
    assert total == pytest.approx(1)
    assert np.ptp(constants) < 1e-9


@pytest.mark.parametrize("gauge", ["best", "mean"])
def test_gauges_change_no_prediction(gauge):
    model, sites = rich_model(), all_sites(6)
    other = model.gauged(gauge).shifted(7)
    assert other.energy(sites) == pytest.approx(model.energy(sites) + 7)
    assert other.occupancy(sites) == pytest.approx(model.occupancy(sites))
    assert other.score_matrices()[1].terms.evaluate(sites) == pytest.approx(
        model.score_matrices()[1].terms.evaluate(sites)
    )
    terms, best = other.modes[0].terms, ["ACGT".index(base) for base in model.consensus]
    pair = terms.pairs[1, 4]
    if gauge == "mean":
        zeros = [terms.singles.mean(axis=1), pair.mean(axis=0), pair.mean(axis=1)]
    else:
        zeros = [terms.singles.min(axis=1), pair[best[1]], pair[:, best[4]]]
    assert abs(np.concatenate(zeros)).max() < 1e-12


def test_reverse_complement_and_pickling():
    model, sites = rich_model(), all_sites(6)
    other = pickle.loads(pickle.dumps(model.reverse_complement()))
    assert other.energy(3 - sites[:, ::-1]) == pytest.approx(model.energy(sites))


def test_palindromes_are_checked_in_any_gauge():
    terms, sites = random_terms(5, [(0, 1), (1, 3)]), all_sites(5)
    with pytest.raises(InputError, match="differ between the strands"):
        Mode(terms, palindromic=True)
    model = EnergyModel(Mode(terms).symmetrised()).gauged("best")
    assert model.modes[0].palindromic
    assert model.energy(sites) == pytest.approx(model.energy(3 - sites[:, ::-1]))


def test_wyk_coordinates():
    terms, sites = random_terms(4, [(0, 1), (1, 3)]), all_sites(4)
    coefficients = to_wyk(terms)
    assert len(coefficients) == 1 + 3 * 4 + 9 * 2
    assert wyk_features(sites, terms.pairs) @ coefficients == pytest.approx(terms.evaluate(sites))
    assert from_wyk(coefficients, terms.pairs).evaluate(sites) == pytest.approx(terms.evaluate(sites))
    assert to_wyk(Terms([[1, -1, -1, 1]])).tolist() == [0, 1, 0, 0]


def test_motifs_convert_both_ways():
    motif = Motif([[8, 1, 1, 0], [2, 2, 4, 2]], id="m")
    model = EnergyModel.from_motif(motif, pseudocount=0)
    assert model.energy(["AG", "CA", "TA"]) == pytest.approx([0, math.log(16), math.inf])
    assert model.to_motif().probabilities() == pytest.approx(motif.probabilities())
    assert model.frequencies() == pytest.approx(motif.probabilities())
    assert model.score_matrices()[0].id == "m"


@pytest.mark.parametrize("nonspecific", [None, 0])
@pytest.mark.parametrize("mu", [-30, 0, 6, 30])
def test_sums_over_all_sites_match_enumeration(mu, nonspecific):
    model, sites = EnergyModel(random_terms(6, [(0, 1), (1, 4)]) * 3, nonspecific), all_sites(6)
    chances = SKEWED.frequencies[sites].prod(axis=1)
    assert model.log_partition(SKEWED) == pytest.approx(np.log(chances @ np.exp(-model.energy(sites))))
    bound = chances * model.occupancy(sites, mu)
    expected = np.tensordot(bound / bound.sum(), np.eye(4)[sites], 1)
    assert model.frequencies(mu, SKEWED) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("mu", [-30, 30])
def test_frequencies_hold_at_width_40_and_50_kt(mu):
    odds = [math.comb(40, k) * 3**k / (1 + math.exp(50 * k - mu)) for k in range(5)]
    mismatches = np.average(range(5), weights=odds)
    frequencies = EnergyModel([[0, 50, 50, 50]] * 40).frequencies(mu)
    assert frequencies[:, 1] == pytest.approx(np.full(40, mismatches / 120), rel=1e-5, abs=1e-15)


def test_saturation_flattens_frequencies_and_fakes_dependence():
    """Stormo (2013): the model is additive, yet sites drawn near saturation do not look it."""
    model, sites = EnergyModel([[0, 3, 3, 3]] * 4), all_sites(4)
    best_share, correlation = {}, {}
    for mu in (-10, 5):
        bound = model.occupancy(sites, mu)
        drawn = np.random.default_rng(0).choice(sites, 100_000, p=bound / bound.sum()) == 0
        best_share[mu], correlation[mu] = drawn.mean(), np.corrcoef(drawn[:, 0], drawn[:, 1])[0, 1]
        assert best_share[mu] == pytest.approx(model.frequencies(mu)[0, 0], abs=0.005)
    assert best_share[5] < best_share[-10] - 0.2
    assert abs(correlation[-10]) < 0.015
    assert correlation[5] < -0.15


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: EnergyModel(np.zeros((4, 5))), "shape"),
        (lambda: EnergyModel([[0, 1, math.nan, 2]]), "NaN"),
        (lambda: EnergyModel([[0, 1, -math.inf, 2]]), "-inf"),
        (lambda: EnergyModel([[math.inf] * 4]), "infinite"),
        (lambda: EnergyModel(np.eye(4), mu=math.nan), "chemical potential"),
        (lambda: EnergyModel(np.eye(4)).occupancy("ACGT"), "give mu"),
        (lambda: EnergyModel(np.eye(4)).energy("ACG"), "3 bases; expected 4"),
        (lambda: EnergyModel(np.eye(4)).energy("ACNT"), "position 3"),
        (lambda: Mode(np.eye(4), spacer=Spacer(3, [1])), "after column 3"),
        (lambda: Spacer(1, [1, 2], [0]), "1 costs"),
        (lambda: EnergyModel.from_motif(Motif(np.eye(4), "scores")), "no physical scale"),
    ],
)
def test_bad_input_is_explained(make, message):
    with pytest.raises(InputError, match=message):
        make()
