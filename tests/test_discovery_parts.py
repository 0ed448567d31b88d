"""The pieces of motif discovery, each against a slow and obvious version."""

import math
from collections import Counter
from itertools import islice, product

import numpy as np
import pytest

import fastpwm
from fastpwm._kernels import alignments, repeats
from fastpwm.discovery import consensus, gibbs, mdscan
from fastpwm.discovery.background import surprises
from fastpwm.discovery.contrast import log_fisher
from fastpwm.discovery.corpus import Corpus, Placed
from fastpwm.discovery.em import Expectation, SiteModel, iterations
from fastpwm.discovery.evidence import column_evidence
from fastpwm.discovery.settings import Settings
from tests.generators import dna, reverse_complement

UNIFORM = fastpwm.MarkovBackground([[0.25] * 4])


def corpus_of(texts, chain=UNIFORM, strand="both", adapt=False):
    sequences = fastpwm.read_sequences(texts)
    return Corpus(sequences, surprises(sequences, chain, adapt), chain, strand)


def test_the_worked_e_step():
    model = SiteModel(np.array([[0.7, 0.1, 0.1, 0.1], [0.1, 0.3, 0.3, 0.3]]), 1.0)
    state = Expectation(corpus_of(["TAC"], strand="+"), model, Settings("oops"))
    assert state.posteriors()[:2, 0] == pytest.approx([0.045, 0.955], abs=5e-4)
    assert state.counts == pytest.approx(np.array([[0.955, 0, 0, 0.045], [0.045, 0.955, 0, 0]]), abs=5e-4)


def placements(text, model, kind, chain):
    """Every way to place sites as (start, reverse, gap), with its probability over the background's."""
    logs = chain.log_conditionals(fastpwm.read_sequences(text).codes)

    def odds(start, reverse, gap):
        places = [start + column + gap * (column >= model.width // 2) for column in range(model.width)]
        matrix = model.probabilities[::-1, ::-1] if reverse else model.probabilities
        return math.prod(
            row["ACGT".index(text[at])] / math.exp(logs[at]) for row, at in zip(matrix, places, strict=True)
        )

    def any_number(first):
        yield (), (1 - model.rate) ** (len(text) - first)
        for start, reverse in product(range(first, len(text) - model.width + 1), (0, 1)):
            weight = (1 - model.rate) ** (start - first) * model.rate / 2 * odds(start, reverse, 0)
            for rest, further in any_number(start + model.width):
                yield ((start, reverse, 0), *rest), weight * further

    if kind == "anr":
        return dict(any_number(0))
    ways = {(): 1 - model.rate}
    for gap, share in zip(model.gaps, model.spacing, strict=True):
        starts = len(text) - model.width - gap + 1
        for site in product(range(starts), (0, 1), [gap]):
            ways[site,] = model.rate * share / (2 * starts) * odds(*site)
    return ways


SMALL_MODELS = [("oops", 1.0, (0,)), ("zoops", 0.4, (0,)), ("anr", 0.1, (0,)), ("zoops", 0.6, (1, 3))]


@pytest.mark.parametrize(("kind", "rate", "gaps"), SMALL_MODELS)
def test_the_e_step_sums_over_every_placement(kind, rate, gaps):
    rng = np.random.default_rng(1)
    texts, chain = [dna(rng, 13), dna(rng, 9)], fastpwm.estimate_background(dna(rng, 60), order=2).symmetric()
    model = SiteModel(rng.dirichlet([1] * 4, 4), rate, gaps=gaps, spacing=rng.dirichlet([1] * len(gaps)))
    state, counts = Expectation(corpus_of(texts, chain), model, Settings(kind)), np.zeros((4, 4))
    for text, log_ratio in zip(texts, state.log_ratios, strict=True):
        ways = placements(text, model, kind, chain)
        assert log_ratio == pytest.approx(math.log(sum(ways.values())), abs=1e-4)
        for sites, weight in ways.items():
            for start, reverse, gap in sites:
                word = text[start : start + 2] + text[start + 2 + gap : start + 4 + gap]
                bases = ["ACGT".index(base) for base in (reverse_complement(word) if reverse else word)]
                counts[range(4), bases] += weight / math.exp(log_ratio)
    assert state.counts == pytest.approx(counts, abs=1e-4)


@pytest.mark.parametrize(("kind", "rate"), [("oops", 1.0), ("zoops", 0.5), ("anr", 0.2)])
def test_gibbs_draws_from_the_posterior(kind, rate):
    rng, text, copies = np.random.default_rng(2), "ACGGTAC", 20_000
    model = SiteModel(rng.dirichlet([2] * 4, 3), rate)
    drawn = gibbs.draw(Expectation(corpus_of([text] * copies), model, Settings(kind)), rng)
    by_copy = [[] for _ in range(copies)]
    for start, reverse in zip(drawn.start.tolist(), drawn.reverse.tolist(), strict=True):
        by_copy[start // 8].append((start % 8, reverse, 0))
    seen, ways = Counter(map(tuple, by_copy)), placements(text, model, kind, UNIFORM)
    assert seen.keys() <= ways.keys()
    for sites, weight in ways.items():
        assert seen[sites] / copies == pytest.approx(weight / sum(ways.values()), abs=0.012)


@pytest.mark.parametrize(("kind", "rate", "gaps"), SMALL_MODELS)
@pytest.mark.parametrize(
    ("pseudocount", "palindromic", "strand"), [(0, 0, "both"), (1, 1, "both"), (2, 0, "+")]
)
def test_the_objective_never_falls(kind, rate, gaps, pseudocount, palindromic, strand):
    rng = np.random.default_rng(3)
    texts = [dna(rng, size, 0.3) + "TGACGNTGACGTCA" + dna(rng, 20) for size in range(30)] + ["ACG", "NNNN"]
    chain = fastpwm.estimate_background(texts, order=1).symmetric()
    model = SiteModel(rng.dirichlet([3] * 4, 8), rate, palindromic, gaps, np.full(len(gaps), 1 / len(gaps)))
    start = Expectation(corpus_of(texts, chain, strand, True), model, Settings(kind, pseudocount=pseudocount))
    objectives = [state.objective for state in islice(iterations(start), 40)]
    assert np.diff(objectives).min() > -1e-3  # single precision
    assert objectives[-1] > objectives[0] + 1


def test_many_strong_sites_in_one_sequence_do_not_overflow():
    matrix = np.eye(4)[[0, 1, 2, 2, 3, 1, 0, 3, 3, 2]] * 0.96 + 0.01
    state = Expectation(corpus_of(["ACGGTCATTGAA" * 500]), SiteModel(matrix, 0.02), Settings("anr"))
    each = math.log(0.01 * (0.97 * 4) ** 10 * 0.98**2)
    assert state.log_ratios[0] == pytest.approx(500 * each, rel=1e-3)
    assert state.sites.sum() == pytest.approx(500, rel=1e-3)


@pytest.mark.parametrize(("width", "palindromic"), [(1, False), (1, True), (2, True)])
def test_the_bayes_factor_of_aligned_sites_averages_one(width, palindromic):
    frequencies, total = np.array([0.3, 0.2, 0.2, 0.3]), 0.0
    for bases in product(range(4), repeat=2 * width):
        counts = np.eye(4)[np.reshape(bases, (2, width))].sum(axis=0)
        evidence = column_evidence(counts, frequencies, palindromic).sum()
        total += frequencies[list(bases)].prod() * math.exp(evidence)
    assert total == pytest.approx(1)


def test_the_evidence_bounds_the_bayes_factor_from_below():
    texts, frequencies = ["ACGTA", "CCGTT", "TACGG"], UNIFORM.frequencies
    corpus, total = corpus_of(texts, strand="+"), 0.0
    for starts in product(range(3), repeat=3):
        counts = corpus.count(Placed.at(2 * np.add(starts, [0, 6, 12])), 3)
        total += math.exp(column_evidence(counts, frequencies).sum()) / 27
    settings = Settings("oops", 3, 3, palindromic=False)
    start = Expectation(corpus, SiteModel(np.eye(4)[[1, 2, 3]] * 0.6 + 0.1, 1.0), settings)
    bounds = [state.evidence for state in islice(iterations(start), 10)]
    assert math.log(total) - 4 < max(bounds) < math.log(total)


def test_the_consensus_pvalue_is_near_the_exact_one():
    frequencies, sites, width = np.array([0.3, 0.2, 0.2, 0.3]), 6, 8
    columns = np.array(list(product(range(4), repeat=sites)))
    scores = consensus.information(np.eye(4)[columns].sum(axis=1), frequencies)
    one = total = np.bincount(np.rint(scores * 100).astype(int), frequencies[columns].prod(axis=1))
    for _ in range(width - 1):
        total = np.convolve(total, one)
    for score in (25, 40):
        exact = math.log(total[100 * score :].sum())
        assert consensus.log_pvalue(score, sites, width, frequencies) == pytest.approx(exact, abs=0.3)
    assert consensus.log_alignments(np.full(5, 10.0), 2) == pytest.approx(math.log(1000))


def test_mdscan_matches():
    assert [mdscan.least_matches(width, UNIFORM.frequencies) for width in (8, 10, 16)] == [6, 7, 10]


def test_fishers_test():
    from scipy.stats import fisher_exact

    hits, ours = np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [30, 12, 9, 40], axis=1).astype(bool)
    assert log_fisher(hits, ours) == pytest.approx(math.log(fisher_exact([[30, 12], [9, 40]], "greater")[1]))


@pytest.mark.parametrize("both_strands", [False, True])
def test_substring_scores(both_strands):
    rng, width = np.random.default_rng(4), 7
    codes = rng.choice(5, 300, p=[0.24] * 4 + [0.04]).astype(np.uint8)
    bonuses, worth = rng.integers(20, size=300, dtype=np.uint8), rng.random(256, np.float32)
    worth[: 8 * 3 + 1] = 0  # the overhangs at both ends then add little, and only in the padding
    scores = alignments.score_substrings(codes, 294, width, 8, bonuses, worth, both_strands)
    padded = np.pad(codes, (128, 218), constant_values=4)
    windows = np.lib.stride_tricks.sliding_window_view(padded, width)
    for start in range(294):
        seed = codes[start : start + width].astype(int)
        seeds = [seed, 3 - seed[::-1]][: 1 + both_strands]
        matches = np.max([((windows == one) & (windows < 4)).sum(axis=1) for one in seeds], axis=0)
        best = (8 * matches + np.pad(bonuses, (128, 212))).reshape(5, 128).max(axis=1)
        assert scores[start] == pytest.approx(np.delete(worth[best], 1 + start // 128).sum())


def test_repeats_and_copies_are_marked():
    rng = np.random.default_rng(5)
    unit, site = dna(rng, 80), dna(rng, 20)
    mutated = "".join("ACGT"["ACGT".index(b) - 1] if at % 16 == 15 else b for at, b in enumerate(unit[:79]))
    texts = [
        unit,
        site,
        "CAG" * 10,
        reverse_complement(unit),
        mutated,
        site,
        "A" * 10,
        dna(rng, 5000),
        "N" * 40,
    ]
    sequences = fastpwm.read_sequences(texts)

    def marked(marks):
        return np.add.reduceat(marks, sequences.bounds[:-1], dtype=int).tolist()

    assert marked(repeats.tandem_repeats(sequences.codes, 6, 12)) == [0, 0, 30, 0, 0, 0, 0, 0, 0]
    assert marked(repeats.later_copies(sequences.codes, 32)) == [0, 0, 0, 80, 79, 0, 0, 0, 0]


def test_the_background_adapts_only_where_sequences_differ():
    rng = np.random.default_rng(6)
    alike, unlike = ([dna(rng, 200, gc) for gc in gcs * 50] for gcs in ([0.5, 0.5], [0.25, 0.75]))
    assert abs(corpus_of(alike, adapt=True).surprises.mean()) < 0.003
    entropy = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    assert corpus_of(unlike, adapt=True).surprises.mean() == pytest.approx(entropy - math.log(2), abs=0.02)


@pytest.mark.parametrize("strand", ["both", "+"])
def test_words_are_counted_and_tested(strand):
    from scipy.stats import binom, poisson

    rng = np.random.default_rng(7)
    texts, control = [dna(rng, 30) + "N" + dna(rng, 9) + "GATTCA" for _ in range(20)], dna(rng, 2000)

    def count(sequences, word, allowed):
        windows = [
            run[at : at + 6] for text in sequences for run in text.split("N") for at in range(len(run) - 5)
        ]
        forms = {word, reverse_complement(word)} if strand == "both" else {word}
        return sum(sum(map(str.__ne__, one, form)) <= allowed for one in windows for form in forms), len(
            forms
        )

    options = {"width": 6, "strand": strand, "top": 8}
    words = fastpwm.enriched_words(texts, background="uniform", **options).to_pandas()
    assert words.word[0] == "GATTCA" and words.mismatches.max() == 1
    for word, allowed, observed, expected, log_p, _ in words.itertuples(index=False):
        seen, forms = count(texts, word, allowed)
        assert (observed, expected) == (seen, pytest.approx(700 * forms * (1 + 18 * allowed) / 4**6))
        assert log_p == pytest.approx(poisson.logsf(seen - 1, expected) / math.log(10))
    words = fastpwm.enriched_words(texts, controls=control, **options)
    ours, theirs = (count(one, words.word[0], words.mismatches[0])[0] for one in (texts, [control]))
    assert 10 ** words.log10_pvalue[0] == pytest.approx(binom.sf(ours - 1, ours + theirs, 700 / 2695))


def test_tompas_indices():
    known = [("a", 10, 22), ("a", 50, 58), ("b", 0, 8)]
    predicted = [("a", 19, 30), ("a", 20, 32), ("a", 57, 60)]  # a quarter of the first, then less than that
    counts = fastpwm.assess_sites(predicted, known, {"a": 100, "b": 50})
    assert vars(counts) == {"nTP": 4, "nFN": 24, "nFP": 12, "nTN": 110, "sTP": 1, "sFN": 2, "sFP": 2}
    correlation = np.corrcoef(np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [4, 24, 12, 110], axis=1))[0, 1]
    expected = [4 / 28, 4 / 16, 110 / 122, 4 / 40, correlation, 1 / 3, 1 / 3, 1 / 3]
    assert list((counts + counts).indices().values()) == pytest.approx(expected)
    assert math.isnan(fastpwm.assess_sites([], [], [10]).indices()["nCC"])
    with pytest.raises(fastpwm.InputError, match="no length"):
        fastpwm.assess_sites(predicted, known, {"a": 100})
