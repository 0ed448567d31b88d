import numpy as np
import pytest
from hypothesis import given

import fastpwm
from bench.reference import partition as reference
from bench.reference.scanning import encode, log_odds
from fastpwm import EnergyModel, InputError, MarkovBackground, Mode, Motif, Spacer, Terms, occupancy
from tests.generators import awkward_dna, counts, dna, every_backend, pair_terms, reverse_complement, rngs

LN2 = np.log(2)


def sites(sequence, width):
    """Every window of known bases, on both strands."""
    strands = (sequence, reverse_complement(sequence))
    return [
        s[i : i + width] for s in strands for i in range(len(s) - width + 1) if "N" not in s[i : i + width]
    ]


@every_backend
@given(rng=rngs)
def test_motifs_sum_likelihood_ratios_and_models_boltzmann_weights(backend, rng):
    values, width = counts(rng, rng.choice([1, 6, 11, 40])), rng.choice([2, 9, 20])
    terms = Terms(rng.normal(0, 3, (width, 4)), pair_terms(rng, width))
    sequences = [awkward_dna(rng, longest=2500) for _ in range(3)]
    with fastpwm.use_backend(backend), pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastpwm.scanning.occupancy.chunk_limits", lambda _: (int(rng.choice([97, 2**18])), 2))
        found = occupancy([Motif(values, id="a"), EnergyModel(terms, id="b")], sequences)
    for row, codes in zip(found, map(encode, sequences), strict=True):
        expected = (
            reference.log_sums(codes, -LN2 * log_odds(values)),
            reference.log_sums(codes, terms.singles, terms.pairs),
        )
        np.testing.assert_allclose(row, expected, atol=1e-5)


@pytest.mark.parametrize("mu", [None, -30, -2, 4, 30])
def test_modes_spacings_and_nonspecific_binding_make_one_occupancy(mu):
    rng = np.random.default_rng(0)
    modes = [
        Mode(rng.normal(0, 2, (6, 4)), spacer=Spacer(2, [0, 2], [0, 1])),
        Mode(rng.normal(0, 2, (6, 4)), 1),
    ]
    model, sequence = EnergyModel(modes, nonspecific=3), dna(rng, 90) + "N" + dna(rng, 30)
    windows = {width: sites(sequence, width) for width in (6, 8)}
    bare = EnergyModel(modes)
    weights = [np.exp(-bare.energy(found)) + np.exp(-3) * (w == model.width) for w, found in windows.items()]
    weights = np.concatenate(weights)
    odds = weights * np.exp(model.best_energy + (mu or 0))
    expected = np.log(weights.sum()) if mu is None else (odds / (1 + odds)).sum()
    assert occupancy(model, sequence, mu=mu)[0, 0] == pytest.approx(expected, rel=1e-5)


def test_mu_is_measured_from_the_best_site():
    motif = Motif(np.eye(4)[[2, 0, 3, 0, 0, 2]] * 1e6)
    assert occupancy(motif, ["GATAAG", "NN"], mu=0)[:, 0] == pytest.approx([0.5, 0], abs=1e-6)
    assert occupancy(motif, ["GATAA", ""]).tolist() == [[-np.inf]] * 2


@pytest.mark.parametrize("order", [1, 3, 5])
def test_likelihood_ratios_use_a_markov_background(order):
    rng = np.random.default_rng(order)
    chain = MarkovBackground.from_counts(rng.integers(1, 50, 4 ** (order + 1))).symmetric()
    motif, sequence = Motif(counts(rng, 4 + order % 4)), dna(rng, 60) + "N" + dna(rng, 20)
    codes = np.array([encode(site) for site in sites(sequence, motif.width)])
    of_motif = np.log(motif.probabilities(chain, 0.1))[np.arange(motif.width), codes].sum(axis=1)
    forward = chain.log_probability(codes[: len(codes) // 2])  # a window has one probability on both strands
    expected = np.logaddexp.reduce(of_motif - np.append(forward, forward[::-1]))
    assert occupancy(motif, sequence, background=chain)[0, 0] == pytest.approx(expected, abs=1e-5)


def test_threads_and_streaming_change_nothing():
    rng = np.random.default_rng(0)
    motif, sequences = Motif(counts(rng, 12)), [dna(rng, length) for length in (600_000, 5, 300, 400_000)]
    streamed = np.concatenate(
        [table.values for table in fastpwm.stream_occupancy(motif, sequences, threads=3)]
    )
    np.testing.assert_array_equal(streamed, occupancy(motif, sequences, threads=1))


def test_scores_with_no_scale_have_no_occupancy():
    with pytest.raises(InputError, match="no physical scale"):
        occupancy(fastpwm.from_consensus("GATA"), "GATA")


def test_the_command_prints_a_column_per_motif(run, examples, tmp_path):
    (path := tmp_path / "peaks.fa").write_text(
        f">peak one\n{dna(np.random.default_rng(0), 200)}\n>gap\nNNNN\n"
    )
    motifs, result = (
        fastpwm.read_motifs(examples / "motifs.jaspar"),
        run("occupancy", examples / "motifs.jaspar", path),
    )
    assert result.rows[0] == ["sequence", *(motif.id for motif in motifs)]
    assert [row[0] for row in result.rows[1:]] == ["peak", "gap"]
    np.testing.assert_allclose(
        np.array(result.rows)[1:, 1:].astype(float), occupancy(motifs, path), rtol=1e-6
    )
    assert "1 with no valid window" in result.err
