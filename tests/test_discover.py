"""Motif discovery as users call it."""

import pickle

import numpy as np
import pytest

import fastpwm
from bench.studies.discovery import crp_sites, sigma70_promoters
from fastpwm import InputError, discover
from fastpwm.sequences.shuffle import shuffle
from tests.generators import dna, reverse_complement

FIRST, SECOND, THIRD = "TGCCATAGGTCA", "GGATTCCGAC", "CTTAGCAAGT"


def planted(count, length, shares, seed=0, noise=0.05):
    """Sequences with a noisy copy of each word in a share of them, and the first word's sites."""
    rng, texts, sites = np.random.default_rng(seed), [], []
    slot = length // max(len(shares), 1)
    for record in range(count):
        text = dna(rng, length)
        for number, (word, share) in enumerate(shares.items()):
            if rng.random() < share:
                site = "".join(dna(rng, 1) if rng.random() < noise else base for base in word)
                start = number * slot + rng.integers(slot - len(word) + 1)
                site = reverse_complement(site) if rng.random() < 0.5 else site
                text = text[:start] + site + text[start + len(word) :]
                sites += [(record, start, start + len(word))] * (number == 0)
        texts.append(text)
    return texts, sites


def is_like(motif, word):
    return fastpwm.compare(motif, fastpwm.from_consensus(word))[0].similarity > 0.8


def write_fasta(path, texts):
    path.write_text("".join(f">s{number}\n{text}\n" for number, text in enumerate(texts)))
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "oops", "width": 12, "pseudocount": 0},
        {"model": "anr", "background": "uniform"},
        {"seeds": "random", "order": 0},
        {"seeds": "substrings", "palindromic": False},
        {"method": "gibbs", "restarts": 4},
        {"method": "motifsampler", "restarts": 4},
        {"method": "consensus", "width": 12},
        {"method": "mdscan"},
        {"method": "words", "width": (9, 9)},
    ],
    ids=str,
)
def test_each_method_recovers_the_motif_and_its_sites(options):
    texts, sites = planted(20, 80, {FIRST: 1})
    found = discover(texts, motifs=1, **options)
    (one,) = found.findings
    indices = fastpwm.assess_sites(
        zip(one.record, one.start, one.end, strict=True), sites, [80] * 20
    ).indices()
    assert is_like(found, FIRST) and one.significant
    assert indices["sSn"] >= 0.85 and indices["sPPV"] >= 0.8


def test_several_motifs_come_in_order_and_then_it_stops():
    texts, _ = planted(600, 120, {SECOND: 0.35, FIRST: 0.7, THIRD: 0.12})
    found = discover(texts, threads=1)
    assert [motif.width for motif in found] == [12, 10, 10]
    assert all(map(is_like, found, [FIRST, SECOND, THIRD]))
    assert [one.significant for one in discover(texts, motifs=4).findings] == [True, True, True, False]


def test_erasing_a_common_motif_leaves_no_false_ones():
    texts, _ = planted(1500, 100, {"GGGCGGGGCCGC": 1})
    assert [motif.width for motif in discover(texts)] == [12]


def test_results_do_not_depend_on_threads():
    texts, _ = planted(3000, 100, {FIRST: 0.2})
    for options in ({"motifs": 1}, {"motifs": 1, "method": "gibbs", "restarts": 2}):
        one, two = (discover(texts, threads=threads, **options)[0].values for threads in (1, 2))
        assert np.array_equal(one, two)


def test_the_result_works_as_motifs():
    texts, sites = planted(30, 60, {FIRST: 1}, noise=0)
    found = pickle.loads(pickle.dumps(discover(texts)))
    hits, table = fastpwm.scan(found, texts, pvalue=1e-6), found.sites()
    assert hits.start.tolist() == table.start.tolist() == [start for _, start, _ in sites]
    assert set(table.site) == {found["motif1"].consensus} and table.posterior.min() > 0.99
    assert fastpwm.occupancy(found, texts).shape == (30, 1)


@pytest.mark.parametrize("word", ["TTGACGCGTCAA", "TTGACGACGTCAA"])
def test_palindromes(word):
    texts, _ = planted(15, 80, {word: 1}, noise=0.1)
    (motif,) = discover(texts, palindromic=True, motifs=1)
    assert is_like(motif, word) and motif.values == pytest.approx(motif.values[::-1, ::-1])


def test_the_narrowest_width():
    assert discover(planted(10, 30, {FIRST: 1})[0], width=3)[0].width == 3


def test_one_strand():
    rng = np.random.default_rng(0)
    found = discover([dna(rng, 30) + FIRST + dna(rng, 30) for _ in range(20)], strand="+")
    assert found[0].consensus == FIRST and not found.findings[0].reverse.any()


def test_a_motif_with_no_repeated_word_is_found():
    rng, word = np.random.default_rng(1), "GATCCTAGCATTGCAC"

    def site():
        wrong = rng.choice(16, 3, replace=False)
        others = [rng.choice(list("ACGT".replace(base, ""))) for base in word]
        return "".join(others[at] if at in wrong else base for at, base in enumerate(word))

    texts = [dna(rng, size) + site() + dna(rng, 500 - size) for size in rng.integers(500, size=20)]
    assert is_like(discover(texts)[0], word)


def test_a_spacer(run, tmp_path):
    rng = np.random.default_rng(2)
    gaps = rng.choice([5, 6, 7], 150, p=[0.2, 0.6, 0.2])
    texts = [dna(rng, 20) + "TGCCAT" + dna(rng, gap) + "GGATTC" + dna(rng, 20) for gap in gaps]
    found = discover(texts, spacer=(3, 9), strand="+")
    (one,) = found.findings
    assert found[0].consensus == "TGCCATNNNNNNGGATTC"
    assert (one.end - one.start).tolist() == (gaps + 12).tolist()
    assert one.spacing[6] == pytest.approx(np.mean(gaps == 6), abs=0.01)
    path, model = write_fasta(tmp_path / "in.fa", texts), tmp_path / "model.json"
    assert (
        "spacer 6"
        in run("discover", path, "--spacer", "3-9", "-o", model, "--report", tmp_path / "r.svg").err
    )
    assert {row[3] for row in run("scan", model, path).rows[1:]} >= {f"motif1.gap{gap}" for gap in (5, 6, 7)}


@pytest.mark.parametrize(
    ("count", "share", "control_length"), [(40, 1, 80), (300, 0.95, 80), (300, 0.5, 400)]
)
def test_controls_hide_what_they_share(count, share, control_length):
    texts, _ = planted(count, 80, {FIRST: share, SECOND: 0.6 * share})
    pieces, _ = planted(count * control_length // 80, 80, {FIRST: share}, seed=1)
    control = ["".join(row) for row in np.reshape(pieces, (count, -1))]
    assert is_like(discover(texts)[0], FIRST)
    found = discover(texts, controls=control)
    assert len(found) == 1 and is_like(found, SECOND) and found.findings[0].significant


def test_repeats_and_duplicates_do_not_lead():
    rng = np.random.default_rng(3)
    texts, _ = planted(100, 100, {FIRST: 0.4})
    units, element = ["A", "CA", "CAG", "GGAAT"], dna(rng, 100)
    texts = [text + (units[at % 4] * 30)[:30] + dna(rng, 20) for at, text in enumerate(texts)] + [
        element
    ] * 60
    found = discover(texts)
    assert len(found) == 1 and is_like(found, FIRST) and "duplicates" in found.summary()
    assert not is_like(discover(texts, keep_repeats=True, motifs=1), FIRST)


def test_duplicates_add_sites_but_no_significance():
    texts, _ = planted(12, 80, {FIRST: 1})
    once, thrice = (discover(texts * copies).findings[0] for copies in (1, 3))
    assert len(thrice.start) == 3 * len(once.start)
    assert thrice.log10_evalue == pytest.approx(once.log10_evalue, abs=2)


@pytest.mark.parametrize(("count", "length"), [(1, 1500), (15, 100), (200, 100)])
def test_sequences_with_no_motif_give_nothing_significant(count, length):
    rng, alarms = np.random.default_rng(4), 0
    for _ in range(10):
        texts = [dna(rng, length, rng.uniform(0.2, 0.8)) for _ in range(count)]
        alarms += discover(texts).findings[0].significant
    assert alarms <= 1


def test_a_bias_between_the_strands_is_no_motif():
    codes = np.random.default_rng(5).choice(4, (1500, 200), p=[0.4, 0.15, 0.3, 0.15])
    assert not discover(codes).findings[0].significant


def test_one_long_sequence():
    texts, sites = planted(60, 1000, {FIRST: 1}, noise=0)
    one = discover("".join(texts)).findings[0]
    assert one.start[one.posterior > 0.95].tolist() == [1000 * record + start for record, start, _ in sites]


@pytest.mark.parametrize("method", ["em", "spacer", "gibbs", "motifsampler", "consensus", "mdscan", "words"])
@pytest.mark.parametrize(
    "texts",
    [
        ["ACGTTGCAGGCTAAGTC"],
        ["ACGTGC", "ACGTGC"],
        ["GATTACAGGTCCA"] * 5,
        ["ACG", "", "NNNNNNNNNN", "TTGACAGGCTAAC"],
    ],
    ids=["one", "narrow", "same", "mixed"],
)
def test_tiny_inputs_give_a_result_or_a_message(method, texts):
    try:
        found = discover(
            texts, method=method, motifs=2, restarts=1 if method in ("gibbs", "motifsampler") else None
        )
    except InputError as error:
        assert "a site needs" in str(error) or "too few" in str(error)
    else:
        assert all(
            np.isfinite(one.motif.values).all() and np.isfinite(one.log10_evalue) for one in found.findings
        )
        assert len(found.sites()) == sum(len(one.start) for one in found.findings)


def test_short_and_unknown_records_are_passed_over():
    texts, _ = planted(20, 60, {FIRST: 1})
    one = discover(["", "ACG", "N" * 50, *texts]).findings[0]
    assert is_like(one.motif, FIRST) and one.record.tolist() == list(range(3, 23))


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([], {}, "no A, C, G or T"),
        (["NNNNNNNN"], {}, "no A, C, G or T"),
        (["A" * 50], {}, "simple repeats"),
        (["ACGT", "GGA"], {}, "a site needs 6 bases"),
        (None, {"width": 41}, "a site needs 41 bases"),
        (None, {"width": (9, 7)}, "least and the greatest"),
        (None, {"width": 11, "method": "words"}, "from 3 to 10"),
        (None, {"method": "meme"}, "expected one of em"),
        (None, {"motifs": 0}, "from 1 to 100"),
        (None, {"mismatches": 1}, "goes with the method words"),
        (None, {"spacer": 5, "model": "anr"}, "at most one site"),
        (None, {"controls": ["NNN"]}, "control sequences"),
        (None, {"controls": ["ACG"]}, "control sequences"),
        (None, {"pseudocount": float("nan")}, "0 or more"),
        (None, {"strand": "-"}, "both"),
    ],
)
def test_bad_input(texts, options, message):
    with pytest.raises(InputError, match=message):
        discover(planted(5, 40, {})[0] if texts is None else texts, **options)


def test_the_command(run, tmp_path):
    texts, sites = planted(20, 60, {FIRST: 1}, noise=0)
    path, motifs = write_fasta(tmp_path / "in.fa", texts), tmp_path / "out.meme"
    result = run("discover", path, "--sites", tmp_path / "sites.tsv", "--report", tmp_path / "report.png")
    assert result.out.startswith("MEME version") and "20 sites" in result.err
    motifs.write_text(result.out)
    assert float(fastpwm.read_motifs(motifs)[0].metadata["evalue"]) < 1e-20
    assert len(run("scan", motifs, path, "--pvalue", 1e-6).rows) == 21
    rows = [line.split("\t") for line in (tmp_path / "sites.tsv").read_text().splitlines()]
    assert rows[0] == ["chrom", "start", "end", "motif", "posterior", "strand", "site"]
    assert [row[:3] for row in rows[1:]] == [[f"s{at}", str(start), str(end)] for at, start, end in sites]
    assert (tmp_path / "report.png").read_bytes().startswith(b"\x89PNG")
    words = run("discover", path, "--method", "words", "--words", "-", "-o", motifs, "-q")
    assert words.rows[1][0] in FIRST + " " + reverse_complement(FIRST) and not words.err


def test_regions_give_genome_coordinates(run, tmp_path):
    texts, sites = planted(20, 60, {FIRST: 1}, noise=0)
    genome, bed = write_fasta(tmp_path / "genome.fa", [("T" * 40).join(texts)]), tmp_path / "peaks.bed"
    bed.write_text("".join(f"s0\t{100 * at}\t{100 * at + 60}\tpeak{at}\n" for at in range(20)))
    rows = run("discover", genome, "--regions", bed, "--sites", "-", "-o", tmp_path / "m.jaspar").rows
    assert [(row[0], int(row[1]), row[7]) for row in rows[1:]] == [
        ("s0", 100 * at + start, f"peak{at}") for at, start, _ in sites
    ]


def test_the_command_refuses_before_searching(run, tmp_path):
    path = write_fasta(tmp_path / "in.fa", planted(5, 40, {})[0])
    assert run("discover", path, "--sites", path).failed_with("in.fa")
    assert run("discover", path, "--sites", "-").failed_with("two outputs")
    assert run("discover", path, "--report", tmp_path / "r.txt").failed_with(".png")
    assert run("discover", path, "--width", "wide").failed_with("8-15")
    assert run("discover", path, "--words", tmp_path / "w").failed_with("--method words")


@pytest.mark.parametrize("method", ["em", "gibbs", "consensus"])
def test_crp_and_lexa(shared, method):
    crp, lexa = (
        discover(shared / "data/discovery" / name, method=method, motifs=1, threads=1)
        for name in ("crp0.s", "lex0.s")
    )
    counts = fastpwm.assess_sites(crp.sites(), crp_sites(), dict.fromkeys(crp.sequences.names, 105))
    assert counts.sTP >= (17 if method == "em" else 15) and counts.sFP <= (1 if method == "em" else 2)
    assert is_like(lexa, "TACTGTATATATATACAGTA")


@pytest.mark.parametrize(
    ("name", "word"), [("Klf1.s.gz", "RGGGYGKGGC"), ("Oct4_peaks_top1000.fa.gz", "ATTTGCATNACAAWG")]
)
def test_the_factors_motif_leads_and_shuffles_have_none(shared, name, word):
    peaks = fastpwm.read_sequences(shared / "data/discovery" / name)
    assert is_like(discover(peaks, motifs=1), word)
    assert not discover(shuffle(peaks)).findings[0].significant


def test_sigma70_promoters(shared):
    (one,) = discover(sigma70_promoters(), spacer=(15, 19), strand="+", motifs=1).findings
    assert one.motif.name[:4] == "TTGM" and one.motif.consensus[4:6] + one.motif.consensus[-6:] == "CATATAAT"
    assert max(one.spacing, key=one.spacing.get) == 17
