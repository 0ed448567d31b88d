import numpy as np
import pytest
from scipy import stats

import fastpwm
from bench.studies.enrichment import chipseq
from fastpwm.scanning import controls
from fastpwm.scanning.enrichment import log_fisher
from tests.generators import dna
from tests.genomes import save

pytestmark = pytest.mark.filterwarnings("ignore::fastpwm.FastpwmWarning")
SITE = "GATTACGC"


def word(site):
    return fastpwm.Motif(np.eye(4)[["ACGT".index(base) for base in site]] * 100, id=site)


@pytest.fixture(scope="module")
def library():
    rng = np.random.default_rng(0)
    return [word(SITE), *(word(dna(rng, 6, gc)) for gc in np.linspace(0, 1, 200))]


@pytest.fixture(scope="module")
def genome():
    """Blocks of 400 bases whose GC content rises along each of two chromosomes."""
    rng = np.random.default_rng(1)
    return {name: "".join(dna(rng, 400, gc) for gc in np.linspace(0.25, 0.75, 3000)) for name in ("1", "2")}


def rich_regions(rng, count=600):
    """Regions of several lengths, from the GC-rich half of chromosome 2."""
    starts = 400 * rng.choice(np.arange(1500, 3000), count, replace=False)
    return [("2", start, start + rng.integers(150, 300)) for start in starts]


def test_fisher_agrees_with_scipy():
    ours, theirs = np.array([0, 0, 1, 30, 500, 500, 480, 3]), np.array([0, 9, 0, 40, 0, 1000, 20, 900])
    expected = stats.hypergeom.logsf(ours - 1, 1500, ours + theirs, 500)
    np.testing.assert_allclose(log_fisher(ours, 500, theirs, 1000), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("kind", ["genome", "shuffle", "given"])
def test_gc_rich_null_peaks_give_no_discoveries(library, genome, kind):
    rng, pvalues = np.random.default_rng(2), []
    pool = [genome["1"][start : start + 400] for start in range(0, 1_200_000, 400)]
    for seed in range(5):
        options = {"controls": pool if kind == "given" else kind, "regions": rich_regions(rng), "seed": seed}
        results = fastpwm.enrich(library, genome, **options)
        assert results[0].peaks > 400 and results[0].adjusted_pvalue > 0.01
        pvalues += [row.pvalue for row in results]
    assert 0.005 < np.mean(np.array(pvalues) <= 0.05) < 0.06


def test_the_null_peaks_would_mislead_without_matching(library, genome, monkeypatch):
    monkeypatch.setattr(controls, "GC_STEPS", 0)
    assert fastpwm.enrich(library, genome, regions=rich_regions(np.random.default_rng(2)))[0].qvalue < 1e-6


@pytest.mark.parametrize("kind", ["shuffle", "genome"])
def test_a_planted_motif_comes_first_with_the_counts_of_a_scan(library, genome, kind):
    rng = np.random.default_rng(3)
    peaks = [dna(rng, 50) + SITE * (number % 4 == 0) + dna(rng, 50) for number in range(300)]
    results = fastpwm.enrich(library, peaks, genome=genome, controls=kind, threads=1)
    assert results == fastpwm.enrich(library, peaks, genome=genome, controls=kind, threads=2)
    top = results[0]
    assert (top.motif, top.peaks, top.controls) == (SITE, 300, 600) and top.fold > 10
    hits = fastpwm.scan(library, peaks, best=True, short_motifs="best")
    assert [row.peaks_with_site for row in results] == [(hits.motif == row.motif).sum() for row in results]
    pvalues = np.array([row.pvalue for row in results])
    np.testing.assert_allclose([row.qvalue for row in results], stats.false_discovery_control(pvalues))
    np.testing.assert_allclose([row.adjusted_pvalue for row in results], np.minimum(201 * pvalues, 1))


def test_genome_controls_match_and_avoid_the_peaks_and_each_other():
    rng = np.random.default_rng(4)
    text = dna(rng, 30_000) + "N" * 5000
    genome, starts = fastpwm.Genome({"1": text}), np.arange(0, 30_000, 1000)
    peaks = genome.fetch(0, starts, starts + 100)
    tested, drawn = controls.from_genome(peaks, genome, np.array([starts, starts + 100]), 2, rng)
    assert len(tested) >= 25
    assert sorted(controls.classes(drawn)) == sorted(controls.classes(tested).repeat(2))
    places = np.sort([*starts, *(text.index(control) for control in drawn)])
    assert np.diff(places).min() >= 100


def test_repeated_and_overlapping_peaks_count_once(library, genome):
    regions = [("1", 0, 100), ("1", 0, 100), ("1", 90, 190), ("1", 500, 600), ("2", 0, 100), ("9", 0, 100)]
    with pytest.warns(fastpwm.FastpwmWarning, match="left out 3 of 6 peaks"):
        assert fastpwm.enrich(library, genome, regions=regions, controls="shuffle")[0].peaks == 3
    assert fastpwm.enrich(library, [SITE * 3] * 50 + ["NNN", ""])[0].peaks == 1


def test_pvalues_never_reach_zero():
    rng = np.random.default_rng(5)
    (top,) = fastpwm.enrich(word(SITE), [dna(rng, 40) + SITE + dna(rng, 40) for _ in range(1000)])
    assert top.pvalue == top.qvalue == 1e-300 and top.log10_pvalue < -600


def test_command(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(6)
    save({"1": "".join(dna(rng, 92) + (SITE if n < 50 else dna(rng, 8)) for n in range(900))}, tmp_path)
    for name, numbers in (("peaks.bed", range(50)), ("open.bed", range(50, 900))):
        (tmp_path / name).write_text("".join(f"1\t{100 * n}\t{100 * n + 100}\n" for n in numbers))
    (tmp_path / "poor.fa").write_text(">a\n" + "AT" * 50)
    enrich = ("enrich", f"CCCCCCCC,{SITE}", "genome.fa", "--regions", "peaks.bed")
    for options, said in (
        ([], "places of the genome"),
        (["--controls", "shuffle", "--ratio", 3], "against 150 dinucleotide shuffles"),
        (["--control-regions", "open.bed"], "GC-matched controls"),
    ):
        result = run(*enrich, *options)
        top = dict(zip(*result.rows[:2], strict=True))
        assert top["motif"] == SITE and 0 < float(top["qvalue"]) < 1e-20
        assert "1 of 2 motifs enriched" in result.err and said in result.err
    assert run(*enrich, "--controls", "poor.fa").failed_with("no control matches")
    assert run(*enrich, "--controls", "absent.fa").failed_with("absent.fa")
    assert run(*enrich, "--controls", "poor.fa", "-o", "poor.fa").failed_with("both an input")
    assert run(*enrich, "--controls", "shuffle", "--control-regions", "open.bed").failed_with("not both")
    assert run(*enrich, "--ratio", 0).failed_with("ratio 0")
    assert run(*enrich[:3], "--controls", "genome").failed_with("need a genome")


def test_the_factor_leads_in_real_peaks(shared):
    pytest.importorskip("pyjaspar")
    library = fastpwm.read_motifs("jaspar:CTCF,EGR1,MAFK,MAX,SP1,JUN,FOXA1,KLF4")
    for factor in ("CTCF", "EGR1", "MAFK", "MAX"):
        peaks, negatives = chipseq(factor)
        for kind in ("shuffle", negatives):
            assert fastpwm.enrich(library, peaks, controls=kind, threads=1)[0].name == factor
