import pickle

import numpy as np
import pytest
from hypothesis import given

import fastpwm
from bench.reference import partition as reference
from bench.reference.scanning import encode
from fastpwm import InputError, Terms, Windows
from fastpwm.scanning import partition
from tests.generators import awkward_dna, dna, every_backend, pair_terms, rngs


class Case:
    """Random energies, sequences and options, with the reference's answer."""

    def __init__(self, rng, widths=(1, 2, 5, 10, 13, 19, 40), steepness=(0.3, 3, 50), longest=1500):
        self.width, steep = rng.choice(widths), rng.choice(steepness)
        singles = rng.uniform(0, steep, (self.width, 4))
        self.terms = Terms(
            singles - singles.min(axis=1, keepdims=True), pair_terms(rng, self.width, steep / 5)
        )
        site = (-self.terms).best_site()[0]
        self.sequences = [
            awkward_dna(rng, site * rng.integers(2), longest) for _ in range(rng.integers(1, 5))
        ]
        self.mu = rng.choice([None, None, -30, -3, 0, 4, 30, 60])
        self.exclusive = self.mu is not None and rng.random() < 0.5
        self.strand = rng.choice(["both", "both", "+", "-"]) if not self.exclusive else "both"
        self.kind = rng.choice(["none", "position_weights", "window_weights"])
        size = sum(len(sequence) + 1 for sequence in self.sequences)
        shape = (size, 1 if self.exclusive else 2)
        self.weights = np.broadcast_to(rng.lognormal(0, 3, shape) * (rng.random(shape) < 0.8), (size, 2))

    def sums(self, **options):
        weights = {} if self.kind == "none" else {self.kind: self.weights}
        windows = Windows(self.sequences, **options)
        return windows.sums(self.terms, mu=self.mu, strand=self.strand, exclusive=self.exclusive, **weights)

    def factors(self, index, weights=None):
        weights = self.weights if weights is None else weights
        start = sum(len(sequence) + 1 for sequence in self.sequences[:index]) * (
            self.kind == "window_weights"
        )
        windows = max(len(self.sequences[index]) - self.width + 1, 0)
        factors = np.ones((2, windows)) if self.kind == "none" else weights[start : start + windows].T
        return factors * [[self.strand != "-"], [self.strand != "+"]]

    def expected(self, flat=0.0, mu=0.0, weights=None):
        """ln of the sums, after a change to the energies and mu."""
        flat = np.broadcast_to(flat, 4 * self.width + 16 * len(self.terms.pairs))
        singles = self.terms.singles + flat[: 4 * self.width].reshape(-1, 4)
        changes = zip(self.terms.pairs.items(), flat[4 * self.width :].reshape(-1, 4, 4), strict=True)
        pairs = {columns: table + change for (columns, table), change in changes}
        options = (None, False) if self.mu is None else (self.mu + mu, self.exclusive)
        shift = mu if self.mu is None else 0
        return shift + np.array(
            [
                reference.log_sums(encode(sequence), singles, pairs, *options, self.factors(index, weights))
                for index, sequence in enumerate(self.sequences)
            ]
        )


@every_backend
@given(rng=rngs)
def test_sums_match_float64(backend, rng):
    case = Case(rng)
    with fastpwm.use_backend(backend):
        sums = case.sums()
        np.testing.assert_allclose(sums.log, case.expected(), atol=1e-5, rtol=0)
        np.testing.assert_allclose(sums.values, np.exp(case.expected()), rtol=1e-5, atol=1e-300)


@every_backend
@given(rng=rngs)
def test_gradient_and_jacobian_match_finite_differences(backend, rng):
    case = Case(rng, longest=1100)
    valid = np.isfinite(case.expected())
    slopes = rng.normal(size=len(valid))
    with fastpwm.use_backend(backend):
        sums = case.sums()
        gradient, jacobian = sums.gradient(slopes, log=True), sums.jacobian(log=True)
    direction, step = rng.normal(size=len(gradient.flat)), 1e-5
    along = (case.expected(step * direction)[valid] - case.expected(-step * direction)[valid]) / (2 * step)
    by_mu = (case.expected(mu=step)[valid] - case.expected(mu=-step)[valid]) / (2 * step)
    np.testing.assert_allclose(jacobian[valid] @ direction, along, atol=2e-4)
    assert not jacobian[~valid].any()
    assert gradient.flat @ direction == pytest.approx(slopes[valid] @ along, abs=2e-4)
    assert gradient.mu == pytest.approx(slopes[valid] @ by_mu, abs=1e-4)


@every_backend
@given(rng=rngs)
def test_posteriors_are_each_windows_share(backend, rng):
    case = Case(rng)
    with fastpwm.use_backend(backend):
        found = case.sums().posteriors()
    expected, start = np.zeros(found.shape), 0
    for index, (sequence, total) in enumerate(zip(case.sequences, case.expected(), strict=True)):
        arguments = (case.terms.singles, case.terms.pairs, case.mu, case.exclusive)
        logs = reference.log_window_values(encode(sequence), *arguments)
        if np.isfinite(total):
            with np.errstate(divide="ignore"):
                expected[start : start + logs.shape[1]] = np.exp(logs + np.log(case.factors(index)) - total).T
        start += len(sequence) + 1
    np.testing.assert_allclose(found, expected, atol=1e-5)


@given(rng=rngs)
def test_gradient_of_position_weights(rng):
    case = Case(rng, steepness=(0.3, 2), widths=(1, 6, 10), longest=100)
    case.kind, case.weights = "position_weights", case.weights + 0.1
    slopes, direction = (
        rng.normal(size=len(case.sequences)),
        case.weights * rng.normal(size=(len(case.weights), 1)),
    )
    found = case.sums().gradient(slopes, position_weights=True).position_weights
    change = np.exp(case.expected(weights=case.weights + 1e-4 * direction)) - np.exp(case.expected())
    scale = np.exp(case.expected()).sum()
    assert (found * direction).sum() == pytest.approx(slopes @ change / 1e-4, abs=1e-4 * scale)


@given(rng=rngs)
def test_records_may_span_chunks_and_threads_change_nothing(rng):
    case = Case(rng)
    case.kind = "window_weights"
    slopes = rng.normal(size=len(case.sequences))
    whole = case.sums(threads=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partition, "CHUNK_SIZE", 97)
        one, three = case.sums(threads=1), case.sums(threads=3)
    for result in (
        lambda sums: sums.log,
        lambda sums: sums.gradient(slopes, log=True).flat,
        lambda sums: sums.jacobian(log=True),
        lambda sums: sums.posteriors(),
    ):
        np.testing.assert_array_equal(result(one), result(three))
        np.testing.assert_allclose(result(one), result(whole), atol=2e-5)


@every_backend
@pytest.mark.parametrize("adjacent", [False, True])
def test_many_probes_match_the_reference_gradient(backend, adjacent):
    rng = np.random.default_rng(0)
    codes, energies = rng.integers(0, 4, (20_000, 36), np.uint8), rng.uniform(0, 2, (10, 4))
    pairs = {(i, i + 1): rng.normal(size=(4, 4)) for i in range(9 * adjacent)}

    def loss(sums):
        return np.log1p(sums).sum(), 1 / (1 + sums)

    value, singles, tables = reference.value_and_gradient(codes, energies, loss, pairs)
    with fastpwm.use_backend(backend):
        found, gradient = fastpwm.value_and_gradient(Terms(energies, pairs), codes, loss)
    assert found == pytest.approx(value, rel=1e-6)
    np.testing.assert_allclose(gradient.singles, singles, rtol=1e-5)
    for columns, table in tables.items():
        np.testing.assert_allclose(gradient.pairs[columns], table, rtol=1e-5)


def test_flanks_counts_and_pickling():
    rng = np.random.default_rng(1)
    reads, energies = [dna(rng, 12), "", "ACNGT"], rng.normal(size=(6, 4))
    flanked = Windows(reads, left="TTG", right="CA")
    expected = Windows([f"TTG{read}CA" for read in reads]).sums(energies).log
    np.testing.assert_array_equal(flanked.sums(energies).log, expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(flanked)).sums(energies).log, expected)
    assert flanked.counts(5).tolist() == [13, 1, 1]
    assert flanked.sums(energies).values[1] == 0


def test_infinite_energies_rule_sites_out():
    energies = np.where(np.eye(4)[[0, 0, 1]], 0.0, np.inf)
    assert Windows(["AACAAC", "GTT", "CCCC"]).sums(energies).values == pytest.approx([2, 1, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda windows: windows.sums(np.zeros((4, 3))), r"shape \(4, 3\)"),
        (lambda windows: windows.sums(np.full((2, 4), np.nan)), "NaN"),
        (lambda windows: windows.sums(np.full((2, 4), np.inf)), "allow some site"),
        (lambda windows: windows.sums([[0, -np.inf, 0, 0]]), "allow some site"),
        (lambda windows: windows.sums(np.zeros((2, 4)), mu=np.nan), "mu = nan"),
        (lambda windows: windows.sums(np.zeros((2, 4)), position_weights=[1, 1]), r"expected \(5,\)"),
        (lambda windows: windows.sums(np.zeros((2, 4)), position_weights=-np.ones(5)), "from -1"),
        (lambda windows: windows.sums(np.zeros((2, 4))).gradient([1, 2]), "one per sequence"),
        (lambda windows: windows.sums(np.zeros((2, 4))).gradient([np.nan]), "NaN"),
    ],
)
def test_wrong_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(Windows("ACGTAC"))
