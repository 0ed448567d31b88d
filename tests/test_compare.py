from dataclasses import replace

import numpy as np
import pytest

from fastpwm import EnergyModel, Motif, Terms, compare, from_consensus, read_motifs


def random_motifs(count, seed):
    rng = np.random.default_rng(seed)
    return [
        Motif(rng.dirichlet([0.3] * 4, rng.integers(3, 14)), "probabilities", id=f"m{k}")
        for k in range(count)
    ]


def correlation(query, target, offset, strand):
    frames = np.full((2, 60, 4), 0.25)
    frames[0, 20 : 20 + query.width] = query.values
    frames[1, 20 + offset : 20 + offset + target.width] = (
        target.values[::-1, ::-1] if strand == "-" else target.values
    )
    return np.corrcoef(frames.reshape(2, -1))[0, 1]


def test_against_trying_every_alignment():
    queries, targets = random_motifs(2, 1), random_motifs(140, 2)
    matches = compare(queries, targets, top=140)
    assert len(matches) == 280 and matches[:140] == sorted(matches[:140], key=lambda match: -match.similarity)
    for match in matches[::3]:
        query, target = queries[int(match.query[1:])], targets[int(match.target[1:])]
        offsets = range(1 - target.width, query.width)
        best = max(correlation(query, target, offset, strand) for offset in offsets for strand in "+-")
        assert match.similarity == pytest.approx(best, abs=1e-8)
        assert correlation(query, target, match.offset, match.strand) == pytest.approx(best, abs=1e-8)


def test_a_piece_of_the_other_strand_is_placed(examples):
    library = read_motifs(examples / "motifs.jaspar")
    (match,) = compare(library["CTCF"].reverse_complement().positions(2, 13), library, top=1)
    assert (match.target_name, match.offset, match.strand, match.overlap) == ("CTCF", -2, "-", 11)
    assert match.target_consensus[2:13] == match.query_consensus
    (match,) = compare(from_consensus("CACGTG"), library, min_similarity=0.9)
    assert match.target_name == "MAX"


def test_every_mode_is_compared_and_pair_terms_count(examples):
    library = read_motifs(examples / "motifs.jaspar")
    model = EnergyModel([Terms(library[name].energies()) for name in ("SP1", "MAX")])
    assert [(m.target_name, m.similarity > 0.99) for m in compare(model, library, top=1)] == [
        ("SP1", True),
        ("MAX", True),
    ]
    pair = np.full((4, 4), 9.0)
    pair[0, 1] = 0
    only_pairs = EnergyModel(Terms(np.zeros((2, 4)), {(0, 1): pair}))
    assert compare(only_pairs, from_consensus("AC"))[0].similarity > 0.99


def test_rna_is_not_turned_round():
    (motif,) = [replace(motif, rna=True) for motif in random_motifs(1, 3)]
    (match,) = compare(motif, motif.reverse_complement())
    assert match.strand == "+" and match.similarity < 0.99
