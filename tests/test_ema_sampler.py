"""The likelihood, the compiled billiard, and the chains built on them."""

from itertools import islice, product

import numpy as np
import pytest
from scipy.stats import qmc

import fastpwm
from bench.reference import ema as reference
from fastpwm import InputError, bin_signal, ema_likelihood
from fastpwm._kernels import vector
from fastpwm.fitting.ema import planes, sampler
from fastpwm.fitting.ema.diagnostics import mixing
from fastpwm.fitting.ema.likelihood import joint_counts
from fastpwm.fitting.ema.posterior import Experiment, Posterior
from fastpwm.fitting.ema.sites import lowest_energies
from fastpwm.fitting.ema.start import SoftModel

TABLE = [[3, 0], [1, 2], [0, 4]]


def test_likelihood_of_the_small_table_and_its_parts():
    parts = ema_likelihood(TABLE)
    assert parts.log_likelihood == pytest.approx(-10.134599, abs=1e-6)
    joint = np.array(TABLE) / 10
    ratios = np.where(joint > 0, joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)), 1)
    assert parts.information == pytest.approx((joint * np.log(ratios)).sum())
    assert parts.entropy == pytest.approx(-0.6 * np.log(0.3) - 0.4 * np.log(0.4))
    assert 10 * (parts.information - parts.entropy - parts.correction) == pytest.approx(-10.134599)
    assert parts.correction > 0


@pytest.mark.parametrize("prior", [1, 0.3, [[4, 0.5], [1, 3]]])
def test_likelihood_sums_to_one_over_all_data_sets(prior):
    tables = [joint_counts(np.array(bins), [0, 0, 1, 1], (3, 2)) for bins in product(range(3), repeat=4)]
    assert sum(np.exp(ema_likelihood(t, error_prior=prior).log_likelihood) for t in tables) == pytest.approx(
        1
    )


def test_an_informative_prior_favours_its_direction():
    rising = [[3, 0.2], [0.2, 3]]
    assert (
        ema_likelihood(TABLE, error_prior=rising)[0]
        > -10.13
        > ema_likelihood(TABLE[::-1], error_prior=rising)[0]
    )
    for prior in (0, np.nan, [1, 2], [[1, 1, 1]]):
        with pytest.raises(InputError, match="error prior"):
            ema_likelihood(TABLE, error_prior=prior)


def test_bins_are_even_keep_ties_together_and_depend_only_on_ranks():
    signal = np.random.default_rng(0).normal(size=1003)
    bins = bin_signal(signal)
    assert set(np.bincount(bins)) == {19, 20}
    assert (bin_signal(np.exp(3 * signal)) == bins).all()
    assert (bin_signal(-signal) == bins.max() - bins).all()
    assert bin_signal([0, 0, np.nan, 0, 0, 5, np.inf, 1, 2], 2).tolist() == [0, 0, -1, 0, 0, 2, 2, 1, 1]


def test_likelihood_of_the_published_abf1_matrix(shared):
    folder = shared / "data/yeast_intergenic"
    sequences, signal = fastpwm.read_signal(folder / "mukData.txt.gz", "ABF1_logRatio")
    sequences, signal = sequences.take(~np.isnan(signal)), signal[~np.isnan(signal)]
    bound = (
        lowest_energies(np.loadtxt(folder / "abf1_pbm_mean_matrix.tsv", skiprows=1), 1, sequences, "both") < 1
    )
    parts = ema_likelihood(joint_counts(signal.argsort(kind="stable").argsort() // 20, bound, (292, 2)))
    assert (bound.sum(), round(parts.log_likelihood, 1), round(parts.gain, 1)) == (872, -32473.9, 1020.5)


def random_posterior(rng):
    """Two experiments with three classes, on regions that hold Ns and repeated words."""
    codes = rng.choice(5, size=(2, 150, 12), p=[0.24] * 4 + [0.04])
    experiments = [
        Experiment(fastpwm.read_sequences(c), np.zeros(150), rng.integers(5, size=150)) for c in codes
    ]
    return Posterior(experiments, classes=3, error_prior=[[2, 1, 0.5], [0.7, 1, 3]])


def rescanned(posterior, point):
    energies, cutoffs = posterior.split(point)
    total = 0
    for (sequences, _, bins, _), rows, own in zip(
        posterior.experiments, posterior.rows, cutoffs, strict=True
    ):
        lowest = reference.lowest_energies(sequences.codes, sequences.bounds[:-1], energies)
        total += reference.log_likelihood(bins, (lowest[:, None] < own).sum(axis=1), posterior.prior[rows])
    return total


def test_running_likelihood_equals_a_rescan_and_backends_agree(monkeypatch):
    monkeypatch.setattr(planes, "REACH", 1e6)
    ends = []
    for backend in fastpwm.available_backends():
        rng = np.random.default_rng(1)
        posterior, centre = random_posterior(rng), np.append(rng.random(16), [1.0, 1.5, 1.2, 1.4])
        with fastpwm.use_backend(backend):
            kernel = planes.billiards(posterior, centre, 0.1 * np.eye(20))()
        position, running = np.zeros(20), rescanned(posterior, centre)
        for seed in range(10):
            running += kernel.fly(position, rng.normal(size=(3, 20)), 2.0, 0.5, seed, 10**6)
            point = centre + 0.1 * position
            assert running == pytest.approx(rescanned(posterior, point), abs=1e-7)
            assert running == pytest.approx((posterior.gains_at(point) + posterior.nulls).sum(), abs=1e-7)
        assert kernel.proposals > 3000
        ends.append(position)
    assert np.linalg.norm(ends[0]) > 3
    assert (np.array(ends) == ends[0]).all()


def test_kernel_refuses_indices_out_of_range():
    good = [np.eye(2), np.ones(2), [0, 1, 1], [0], [0], [0], np.ones((1, 2))]
    with pytest.raises(ValueError, match="match"):
        vector.billiard.Billiard(*good).fly(np.zeros(3), np.zeros((1, 3)), 1, 1, 0, 1)
    for place, bad in [(2, [0, 2, 2]), (2, [1, 0, 1]), (3, [1]), (4, [-1]), (5, [1])]:
        with pytest.raises(ValueError, match="fit together"):
            vector.billiard.Billiard(*good[:place], bad, *good[place + 1 :])


@pytest.mark.parametrize(("classes", "temperatures", "reach"), [(2, 1, 3.5), (3, 2, 3.5), (2, 1, 1.5)])
def test_chains_match_the_posterior_on_a_grid(monkeypatch, classes, temperatures, reach):
    """With a short reach the kernel knows too few windows, and only the rescan keeps the target right."""
    monkeypatch.setattr(planes, "REACH", reach)
    rng = np.random.default_rng(2)
    codes = rng.integers(4, size=(30, 3))
    bins = ((codes[:, :2] == 0).any(axis=1) ^ (rng.random(30) < 0.1)).astype(int)
    experiment = Experiment(fastpwm.read_sequences(codes), bins, bins)
    posterior = Posterior([experiment], classes=classes, error_prior=0.7, strand="+")

    def features(points):
        """Whether each word is bound, the elements and the cutoffs; then the regions' classes."""
        words = points[:, :4, None] + points[:, None, 4:8]
        lowest = words[:, codes[:, :2], codes[:, 1:]].min(axis=2)
        bound = words.reshape(-1, 16) < points[:, -1:]
        return np.hstack([bound, points]), (lowest[..., None] < points[:, None, 8:]).sum(axis=2)

    grid = qmc.Sobol(7 + classes, seed=0).random_base2(19)
    grid[:, 8:] = 2 * np.sort(grid[:, 8:])
    values, grid_classes = features(grid)
    weights = np.exp(reference.log_likelihood(bins, grid_classes, posterior.prior))
    expected = np.average(values, axis=0, weights=weights)
    assert abs(expected - values.mean(axis=0)).max() > 0.3

    state = sampler.first_state(posterior, grid[np.argsort(weights)[-2:]], temperatures)
    *_, state = islice(sampler.run_chains(posterior, state), len(sampler.WARM_UP) + 100 // temperatures)
    sampled = features(state.samples.reshape(-1, grid.shape[1]))[0]
    np.testing.assert_allclose(sampled.mean(axis=0), expected, atol=0.045)


def test_gradient_of_the_smooth_stand_in():
    rng = np.random.default_rng(3)
    soft, (logits, direction) = SoftModel(random_posterior(rng), 1), rng.normal(size=(2, 300))
    weights = rng.exponential(size=300)
    above, below = (soft.lost_information(weights, logits + step * direction)[0] for step in (1e-5, -1e-5))
    assert soft.lost_information(weights, logits)[1] @ direction == pytest.approx((above - below) / 2e-5)


def test_mixing_of_known_processes():
    draws = np.random.default_rng(4).normal(size=(4000, 4, 2))
    draws[..., 1] = 0
    assert mixing(draws).rhat < 1.01
    assert mixing(draws + np.arange(4)[:, None] * [1, 0]).rhat == pytest.approx(1.56, abs=0.03)
    for step in range(1, len(draws)):
        draws[step] += 0.8 * draws[step - 1]
    assert mixing(draws).effective_size == pytest.approx(16000 * 0.2 / 1.8, rel=0.2)
