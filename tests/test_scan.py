import pickle
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

import fastpwm
from bench.reference import scanning as reference
from fastpwm import FastpwmWarning, InputError, Motif, Scanner, ScoreMatrix, Terms
from fastpwm.io import text
from fastpwm.sequences import memory
from fastpwm.sequences.chunks import Piece, Source
from tests.generators import awkward_dna, counts, dna, every_backend, pair_terms, reverse_complement, rngs

pytestmark = pytest.mark.filterwarnings("ignore::fastpwm.FastpwmWarning")


def rows(hits):
    columns = (hits.record, hits.start, hits.motif_index, hits.reverse, hits.score)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def expected_rows(matrices, sequences, thresholds):
    found = []
    for index, (matrix, threshold) in enumerate(zip(matrices, thresholds, strict=True)):
        singles = reference.on_grid(matrix.terms.singles)
        pairs = {columns: reference.on_grid(table) for columns, table in matrix.terms.pairs.items()}
        for record, sequence in enumerate(sequences):
            sites = reference.hits(reference.encode(sequence), threshold, singles, pairs)
            found += [(record, s, index, bool(r), score) for s, r, score in zip(*sites, strict=True)]
    return sorted(found)


def random_matrix(rng, name="m", widths=(1, 2, 3, 5, 8, 9, 12, 17, 24, 33, 64, 100), background=(0.25,) * 4):
    width = rng.choice(widths)
    singles = reference.log_odds(counts(rng, width), background, rng.choice([0, 0.1, 1]))
    return ScoreMatrix(Terms(singles, pair_terms(rng, width)), name)


@every_backend
@given(rng=rngs)
def test_hits_are_exactly_the_references(backend, rng):
    matrices = [random_matrix(rng, f"m{index}") for index in range(rng.integers(1, 4))]
    sequences = [awkward_dna(rng, matrices[0].terms.best_site()[0], 9000) for _ in range(rng.integers(1, 5))]
    # Each threshold is the score of a window, so that ties are met.
    thresholds = []
    for matrix in matrices:
        scores = sorted(row[4] for row in expected_rows([matrix], [s[:300] for s in sequences], [-np.inf]))
        thresholds.append(scores[-1 - int(len(scores) * rng.random() ** 4)] if scores else 0.0)
    with fastpwm.use_backend(backend), pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "PIECE_SIZE", int(rng.choice([7, 1000, 2**19])))
        scanner = Scanner(matrices, score={m.id: t for m, t in zip(matrices, thresholds, strict=True)})
        scanner.chunk_size, scanner.threads = int(rng.choice([33, 500, 2**19])), int(rng.choice([1, 3]))
        scanner._capacity = int(rng.choice([50, 10**5]))
        hits = scanner.scan(sequences)
        streamed = [row for batch in scanner.stream(sequences) for row in rows(batch)]
    assert rows(hits) == streamed == expected_rows(matrices, sequences, thresholds)


@given(rng=rngs)
def test_a_lone_short_string_scans_like_a_list_of_one(rng):
    matrix = random_matrix(rng, widths=(1, 5, 12, 33))
    sequence = awkward_dna(rng, matrix.terms.best_site()[0], int(rng.choice([50, 4200])))
    scanner = Scanner(matrix, pvalue=rng.choice([1, 0.01]), mask_lowercase=rng.random() < 0.5)
    scanner._capacity = int(rng.choice([50, 10**5]))
    assert scanner.scan(sequence).to_pandas().equals(scanner.scan([sequence]).to_pandas())
    for letter in "Eé":
        with pytest.raises(InputError):
            scanner.scan(sequence + letter)


@every_backend
@settings(max_examples=4)
@given(rng=rngs)
def test_an_indexed_library_gives_the_references_hits(backend, rng):
    matrices = [random_matrix(rng, f"m{index}", (4, 7, 8, 9, 12, 17, 24)) for index in range(250)]
    matrices[40:] = [replace(matrix, terms=Terms(matrix.terms.singles)) for matrix in matrices[40:]]
    sequences = [awkward_dna(rng, matrix.terms.best_site()[0], 300) for matrix in matrices[:12]]
    sequences.append(dna(rng, 9000) + "A" * 300)
    with fastpwm.use_backend(backend):
        scanner = Scanner(matrices, pvalue=rng.choice([1e-5, 1e-4, 2e-3]), short_motifs="best")
        before = rows(scanner.scan(sequences))
        assert scanner._program.build_index()
        after = rows(scanner.scan(sequences))
    assert before == after == expected_rows(matrices, sequences, scanner.thresholds.values())


@every_backend
@given(rng=rngs)
def test_dense_scores_and_best_hits_match_the_reference(backend, rng):
    matrices = [random_matrix(rng, f"m{index}", (1, 4, 6, 10, 15, 21, 40)) for index in range(2)]
    sequences = [awkward_dna(rng, matrices[0].terms.best_site()[0], 2500) for _ in range(3)]
    with fastpwm.use_backend(backend), pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastpwm.scanning.dense.CHUNK_SIZE", int(rng.choice([61, 2**20])))
        patch.setattr("fastpwm.scanning.search.chunk_limits", lambda _: (int(rng.choice([61, 2**20])), 2))
        dense = fastpwm.dense_scores(matrices[0], sequences[0])
        scanner = Scanner(matrices, pvalue=rng.choice([1, 0.1, 1e-3]))
        scanner.chunk_size = int(rng.choice([61, 2**19]))
        best = scanner.scan(sequences, best=True)
    terms = matrices[0].terms
    exact = reference.window_scores(reference.encode(sequences[0]), terms.singles, terms.pairs)
    np.testing.assert_allclose(dense, exact.T, atol=1e-3)
    winners = {}
    for row in sorted(
        expected_rows(matrices, sequences, scanner.thresholds.values()), key=lambda row: -row[4]
    ):
        winners.setdefault((row[0], row[2]), row)
    assert rows(best) == sorted(winners.values())


@given(rng=rngs)
def test_pvalues_lie_between_the_exact_tails(rng):
    background = rng.dirichlet([5] * 4) * 0.9 + 0.025
    matrix = random_matrix(rng, widths=(1, 3, 6, 8), background=background)
    cutoff = rng.choice([1, 0.05, 1e-3, 4.0**-6])
    words = reference.all_words(matrix.width)
    hits = fastpwm.scan(matrix, words, pvalue=cutoff, background=background, strand="+")
    tail = reference.exact_tails(matrix.terms.singles, matrix.terms.pairs, background)
    scores = reference.window_scores(words, matrix.terms.singles, matrix.terms.pairs)[0, :, 0]
    np.testing.assert_allclose(hits.score, scores[hits.record], atol=1e-3)
    assert ((hits.pvalue > 0) & (hits.pvalue <= cutoff)).all()
    assert (hits.pvalue >= tail(hits.score + 1e-9) * (1 - 1e-9)).all()
    assert (hits.pvalue <= tail(hits.score - 0.02) * (1 + 1e-9)).all()
    certain = np.isfinite(scores) & (tail(scores - 0.02) < cutoff)
    assert set(np.flatnonzero(certain)) <= set(hits.record)


def test_pvalues_of_a_wide_motif_follow_the_binomial():
    from scipy.stats import binom

    motif = Motif(np.tile([1.7, -1.1, -1.1, -1.1], (100, 1)), "log-odds")
    distribution = fastpwm.score_distribution(motif)
    matches = np.array([100, 80, 45, 25])
    scores = 1.7 * matches - 1.1 * (100 - matches)
    np.testing.assert_allclose(distribution.pvalue(scores), binom.sf(matches - 1, 100, 0.25), rtol=1e-9)
    assert 1.7 * 42 - 1.1 * 58 < distribution.threshold(1e-4) <= 1.7 * 43 - 1.1 * 57


@given(rng=rngs)
def test_counts_score_as_in_fimo_and_mirror_on_the_other_strand(rng):
    background, values = rng.dirichlet([5] * 4), counts(rng, rng.integers(1, 30))
    sequence = awkward_dna(rng)
    scanner = Scanner(Motif(values), pvalue=0.05, background=background)
    hits, mirrored = scanner.scan(sequence), scanner.scan(reverse_complement(sequence))
    singles = reference.log_odds(values, (background + background[::-1]) / 2)
    exact = reference.window_scores(reference.encode(sequence), singles)[hits.reverse.astype(int), hits.start]
    np.testing.assert_allclose(hits.score, exact, atol=1e-3)
    flipped = zip(
        len(sequence) - mirrored.end, ~mirrored.reverse, mirrored.score, mirrored.pvalue, strict=True
    )
    assert sorted(flipped) == list(zip(hits.start, hits.reverse, hits.score, hits.pvalue, strict=True))
    for own in (*exact[:1], *hits.score[:1]):
        again = fastpwm.scan(Motif(values), sequence, score=own, background=background)
        assert rows(hits)[0] in rows(again)
        assert (again.score >= own).all()


def test_one_strand_meets_the_background_of_the_forward_strand():
    motif, sequence = Motif([[9, 1, 0, 0], [0, 8, 1, 1], [7, 1, 1, 1]]), "ACATGTTTGT"
    minus = fastpwm.scan(motif, sequence, pvalue=0.2, strand="-", background=[0.1, 0.2, 0.3, 0.4])
    plus = fastpwm.scan(
        motif, reverse_complement(sequence), pvalue=0.2, strand="+", background="0.4,0.3,0.2,0.1"
    )
    assert set(minus.strand) == {"-"}
    assert minus.score.tolist() == plus.score.tolist()[::-1]
    assert minus.pvalue.tolist() == plus.pvalue.tolist()[::-1]


def test_palindromes_hit_twice_and_rna_once():
    motif = Motif(np.eye(4)[[1, 0, 1, 2, 3, 2]] * 10, id="ebox")
    assert fastpwm.scan(motif, "TTCACGTGTT", relative=1).strand.tolist() == ["+", "-"]
    assert fastpwm.scan(replace(motif, rna=True), "uucacguguu", relative=1).strand.tolist() == ["+"]
    assert len(fastpwm.scan(replace(motif, rna=True), "uucacguguu", relative=1, strand="both")) == 2
    assert len(fastpwm.scan(motif, "TTCACgTGTT", relative=1, mask_lowercase=True)) == 0


def test_short_motifs_are_reported_and_can_keep_their_best_sites():
    motif = Motif(np.eye(4)[[0, 0, 1, 2, 3, 3]] * 10, name="SHORT")
    with pytest.warns(FastpwmWarning, match=r"1 of 1 motifs \(SHORT\).*short_motifs='best'"):
        assert len(fastpwm.scan(motif, "GAACGTTC")) == 0
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert fastpwm.scan(motif, "GAACGTTC", short_motifs="best").pvalue.tolist() == [4.0**-6] * 2
        assert len(fastpwm.scan(motif, "GAACGTTC", pvalue=4.0**-6)) == 2


def test_a_consensus_finds_exactly_its_sites():
    words = reference.all_words(6)
    hits = fastpwm.scan(fastpwm.from_consensus("TGASTC", mismatches=1), words, strand="+")
    allowed = [[3], [2], [0], [1, 2], [3], [1]]
    matches = sum(np.isin(words[:, column], bases) for column, bases in enumerate(allowed))
    assert hits.record.tolist() == np.flatnonzero(matches >= 5).tolist()
    assert hits.pvalue.max() == pytest.approx((matches >= 5).mean())


def test_each_mode_and_spacing_has_its_own_hits():
    half = 4.0 - 4 * np.eye(4)[[3, 2, 0, 1, 3, 2, 0, 1]]
    model = fastpwm.EnergyModel(fastpwm.Mode(half, spacer=fastpwm.Spacer(3, [1, 3], [0, 1])), id="dimer")
    hits = fastpwm.scan(model, "CCTGACATGACCCCCCTGACAAATGACC")
    assert list(zip(hits.motif, hits.start, hits.end, strict=True)) == [
        ("dimer.gap1", 2, 11),
        ("dimer.gap3", 16, 27),
    ]
    assert hits.score[0] - hits.score[1] == pytest.approx(1 / np.log(2), abs=1e-3)


def test_positions_past_four_billion():
    class Long(Source):
        def pieces(self):
            gap, none = np.full(2**20, 4, np.uint8), np.zeros(0, np.int64)
            yield Piece(gap, np.zeros(1, np.int64), None)
            yield from [Piece(gap, none, None)] * 2**12
            yield Piece(reference.encode("TTGATAAGGN"), none, None)

    hits = fastpwm.scan(fastpwm.from_consensus("GATAAG"), Long(), threads=1)
    assert text.tab_separated(text.integers(hits.start)).tobytes() == b"%d\n" % (2**32 + 2**20 + 2)


def test_hit_tables(examples):
    motifs = fastpwm.read_motifs(examples / "motifs.jaspar")
    scanner = pickle.loads(pickle.dumps(Scanner(motifs, pvalue=1e-3, background="0.3,0.2,0.2,0.3")))
    hits = scanner.scan(examples / "chr20_slice.fa")
    frame = hits.to_pandas()
    assert list(frame) == ["chrom", "start", "end", "motif", "score", "strand", "pvalue", "name"]
    assert (
        frame.astype(object).to_dict("list")
        == hits.to_arrow().to_pydict()
        == {c: list(hits[c]) for c in frame}
    )
    assert set(frame.name) == {motif.name for motif in motifs}
    assert set(hits[hits.name == "CTCF"].motif) == {"MA0139.2"}
    assert "chr20_slice" in repr(hits)
    assert len(scanner.scan([]).to_pandas()) == len(scanner.scan("").to_arrow()) == 0


def test_auto_background_is_the_inputs_composition():
    rng = np.random.default_rng(0)
    motif, sequences = Motif(counts(rng, 10)), [dna(rng, 5000, gc=0.2) for _ in range(4)]
    background = fastpwm.estimate_background(sequences)
    assert background.gc == pytest.approx(0.2, abs=0.01)
    auto = fastpwm.scan(motif, iter(sequences), pvalue=0.01, background="auto")
    assert rows(auto) == rows(fastpwm.scan(motif, sequences, pvalue=0.01, background=background))
    assert len(auto) == pytest.approx(400, rel=0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pvalue": 0}, "above 0"),
        ({"pvalue": float("nan")}, "above 0"),
        ({"pvalue": 0.1, "score": 3}, "only one"),
        ({"relative": 80}, "0 to 1"),
        ({"score": float("nan")}, "expected a number"),
        ({"own_thresholds": True}, "no threshold"),
        ({"strand": "forward"}, "'both'"),
        ({"threads": 0}, "threads=0"),
        ({"pseudocount": -1}, "0 or more"),
        ({"background": [0.5, 0.5, 0, 0]}, "above 0"),
        ({"background": "human"}, "uniform, auto"),
    ],
)
def test_impossible_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fastpwm.scan(Motif(np.eye(4)), "ACGT", **options)
