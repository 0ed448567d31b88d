import pickle

import numpy as np
import pytest
from hypothesis import given, settings

import fastpwm
from bench.reference import scanning as reference
from bench.reference.variants import allele_sites
from fastpwm import EnergyModel, FastpwmWarning, InputError, Mode, ScoreMatrix, Spacer, Terms
from fastpwm.scanning.variants import scorer
from fastpwm.scanning.variants.effects import COLUMNS
from tests.generators import counts, dna, every_backend, pair_terms, reverse_complement, rngs

GATA = fastpwm.from_consensus("GATAA")
SITES = [f"{allele}_{part}" for allele in ("ref", "alt") for part in ("score", "start", "strand")]


def random_matrix(rng, name="m"):
    width = rng.choice([1, 2, 3, 5, 6, 9, 12, 17, 33])
    singles = reference.log_odds(counts(rng, width), pseudocount=rng.choice([0, 0.1, 1]))
    pairs = {columns: reference.on_grid(table) for columns, table in pair_terms(rng, width).items()}
    return ScoreMatrix(Terms(reference.on_grid(singles), pairs), name)


def chromosome(rng):
    """Unique sequence, short and long repeats, and runs of N."""
    makers = [
        lambda: dna(rng, rng.integers(1, 60)),
        lambda: dna(rng, rng.integers(1, 4)) * rng.choice([3, 12, 90]),
        lambda: "N" * rng.integers(1, 4) + dna(rng, 3),
    ]
    return "".join(makers[kind]() for kind in rng.choice(3, rng.integers(1, 6), p=[0.5, 0.35, 0.15]))


def random_variant(rng, bases):
    """A substitution, indel, duplication or complex change, often at an end: position, REF and ALT."""
    while True:
        start = rng.choice([0, len(bases) - 1, *rng.integers(len(bases), size=4)])
        ref = bases[start : start + rng.choice([1, 1, 2, 3, 7, 150])]
        other = dna(rng, rng.choice([1, 2, 5, 140]))
        alt = rng.choice([dna(rng, len(ref)), ref[0], ref[-1], ref + other, other + ref, ref * 2, other])
        if alt != ref and (ref + alt).count("N") < 2 and (ref + alt).strip("N") == ref + alt:
            return int(start) + 1, ref, str(alt)


def edited(bases, pos, ref, alt):
    return bases[: pos - 1] + alt + bases[pos - 1 + len(ref) :]


def table(effects, columns=COLUMNS):
    return list(zip(*(effects[column].astype(str).tolist() for column in columns), strict=True))


def assert_as_rescanned(effects, pairs, matrices):
    expected = [
        tuple(allele_sites(*pair, m.terms.singles, m.terms.pairs)) for pair in pairs for m in matrices
    ]
    found = list(zip(*(effects[column].tolist() for column in SITES), strict=True))
    assert found == [ref[:3] + alt[:3] for ref, alt in expected]
    changes = [float(alt[3]) - float(ref[3]) for ref, alt in expected]
    np.testing.assert_allclose(effects.delta_log_z, changes, atol=1e-5)


@every_backend
@given(rng=rngs)
@settings(max_examples=40)
def test_scores_equal_those_of_editing_and_rescanning(backend, rng):
    matrices = [random_matrix(rng, f"m{index}") for index in range(rng.integers(1, 4))]
    genome = {"a": chromosome(rng), "b": chromosome(rng)}
    variants = [(name, *random_variant(rng, genome[name])) for name in rng.choice(list(genome), 8).tolist()]
    pairs = [(genome[name], edited(genome[name], *rest)) for name, *rest in variants]
    with fastpwm.use_backend(backend):
        assert_as_rescanned(fastpwm.variant_effects(matrices, genome, variants, all=True), pairs, matrices)
        sides = map(list, zip(*pairs, strict=True))
        assert_as_rescanned(fastpwm.allele_effects(matrices, *sides, all=True), pairs, matrices)


@given(rng=rngs)
@settings(max_examples=25)
def test_the_default_rows_are_the_passing_rows_of_all(rng):
    matrices = [random_matrix(rng, f"m{index}") for index in range(5)]
    genome = {"1": chromosome(rng) + dna(rng, 100)}
    variants = [("1", *random_variant(rng, genome["1"])) for _ in range(40)]
    options = {"pvalue": rng.choice([1e-3, 0.02, 0.3]), "strand": rng.choice(["both", "+", "-"])}
    everything = fastpwm.variant_effects(matrices, genome, variants, all=True, threads=1, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scorer, "TASK_ROWS", 20)
        passing = fastpwm.variant_effects(matrices, genome, variants, threads=3, **options)
    assert table(passing) == table(everything[everything.effect != "none"])
    thresholds = fastpwm.Scanner(matrices, short_motifs="best", **options).thresholds
    cutoffs = np.array([thresholds[motif] for motif in everything.motif])
    outcomes = (everything.ref_score >= cutoffs) + 2 * (everything.alt_score >= cutoffs)
    assert everything.effect.tolist() == np.array(["none", "loss", "gain", "kept"])[outcomes].tolist()
    if options["strand"] != "both":
        assert set(everything.ref_strand) <= {options["strand"], "."}


@pytest.mark.parametrize("copies", [4, 100, 3000])
def test_spellings_of_an_indel_score_alike_on_either_strand(copies):
    rng = np.random.default_rng(0)
    matrices = [ScoreMatrix(Terms(rng.normal(size=(width, 4))), f"m{width}") for width in (4, 11, 20)]
    bases = dna(rng, 49) + "G" + "CA" * copies + "T" + dna(rng, 49)
    last = 50 + 2 * copies
    deletions = [(50, "GCA", "G"), (51, "CAC", "C"), (52, "ACACA", "ACA"), (last - 1, "CAT", "T")]
    insertions = [(50, "G", "GCA"), (53, "C", "CAC"), (last, "A", "ACA"), (last + 1, "T", "CAT")]
    for spellings in deletions, insertions:
        assert len({edited(bases, *spelling) for spelling in spellings}) == 1
        effects = fastpwm.variant_effects(matrices, {"1": bases}, [("1", *s) for s in spellings], all=True)
        assert table(effects, COLUMNS[5:]) == table(effects[:3], COLUMNS[5:]) * 4
        mirrored = map(reverse_complement, (bases, edited(bases, *spellings[0])))
        other = fastpwm.allele_effects(matrices, *mirrored, all=True)
        assert table(other, COLUMNS[5:9]) == table(effects[:3], COLUMNS[5:9])


def test_both_alleles_get_pvalues(examples):
    motif, bases = fastpwm.read_motifs(examples / "motifs.jaspar")["CTCF"], dna(np.random.default_rng(1), 80)
    background = [0.3, 0.2, 0.2, 0.3]
    effects = fastpwm.mutagenesis(motif, bases + motif.consensus, background=background)
    tails = fastpwm.score_distribution(motif, background=background)
    assert effects.alt_pvalue.min() < 1e-7 < 0.1 < effects.alt_pvalue.max()
    np.testing.assert_allclose(effects.ref_pvalue, tails.pvalue(effects.ref_score))
    np.testing.assert_allclose(effects.alt_pvalue, tails.pvalue(effects.alt_score))


def test_modes_have_their_own_rows_and_share_ln_z():
    half = np.array([[3, 3, 3, 0], [2, 3, 0, 3], [0, 3, 2, 3]])
    dimer = Mode(np.vstack([half, half[::-1, ::-1]]), spacer=Spacer(2, [1, 2], [0, 1.5]))
    model = EnergyModel([dimer, Mode(Terms(half, {(0, 2): np.eye(4)}), offset=4)], id="bzip")
    bases = "CCTGACTCAGGTGACGTCACC"
    everything = fastpwm.mutagenesis([GATA, model], bases, pvalue=1e-3)
    assert everything.motif[1:4].tolist() == ["bzip.mode1.gap1", "bzip.mode1.gap2", "bzip.mode2"]
    assert np.isnan(everything.delta_log_z[::4]).all()
    passing = fastpwm.mutagenesis([GATA, model], bases, pvalue=1e-3, all=False)
    assert table(passing) == table(everything[everything.effect != "none"])
    row = everything[(everything.pos == 4) & (everything.alt == "C")][1:]
    terms = [matrix.terms for matrix in model.score_matrices()]
    sums = [
        [s[3] for s in allele_sites(bases, edited(bases, 4, "G", "C"), t.singles, t.pairs)] for t in terms
    ]
    np.testing.assert_allclose(row.delta_log_z, np.diff(np.logaddexp.reduce(sums))[0], atol=1e-3)


def test_short_motifs_pass_with_their_best_sites_by_default(examples):
    motif = fastpwm.read_motifs(examples / "motifs.jaspar")["MAX"]
    inputs = motif, {"1": "TTCACGTGTT"}, [("1", 5, "C", "A")]
    assert table(fastpwm.variant_effects(*inputs), ["effect", "ref_start"]) == [("loss", "2")]
    with pytest.warns(FastpwmWarning, match=r"\(MAX\) cannot reach"):
        assert len(fastpwm.variant_effects(*inputs, short_motifs="skip")) == 0


@pytest.mark.parametrize(
    ("variant", "note"),
    [
        (("1", 5, "G", "C"), "disagrees with the genome .first at 1:5, where REF is G and the genome has T"),
        (("1", 5, "N", "C"), "disagrees"),
        (("1", 14, "CN", "C"), "disagrees"),
        (("1", 99, "A", "C"), "no such position"),
        (("1", 0, "N", "C"), "no such position"),
        (("1", 10, "A", "C"), "unknown or masked"),
        (("1", 5, "T", "<DEL>"), "symbolic"),
        (("1", 5, "T", "T[2:5["), "symbolic"),
        (("1", 5, "T", "*"), "symbolic"),
        (("1", 5, "T", "t"), "equal the reference"),
        (("2", 5, "T", "C"), "not in the genome"),
        (("gap", 1, "NN", "N"), "repeats or gaps"),
    ],
)
def test_alleles_that_cannot_be_scored_are_counted(variant, note):
    genome = {"1": "CCGATAACCNCCCC", "gap": "NNNN"}
    with pytest.warns(FastpwmWarning, match=f"skipped 1 of 2 alleles .*{note}") as caught:
        effects = fastpwm.variant_effects(GATA, genome, [variant, ("1", 4, "A", "C")], all=True)
    assert (effects.pos.tolist(), len(caught)) == ([4], 1)


def test_many_wrong_refs_stop_the_run():
    bases = dna(np.random.default_rng(2), 300)
    shifted = [("1", pos, bases[pos], bases[pos] + "A") for pos in range(1, 200)]
    with pytest.raises(InputError, match="another assembly"):
        fastpwm.variant_effects(GATA, {"1": bases}, shifted)
    with pytest.raises(InputError, match="1 of 1 alleles"):
        fastpwm.variant_effects(GATA, {"1": "AAAA"}, [("1", 2, "C", "G")])
    with pytest.warns(FastpwmWarning, match="disagrees"):
        effects = fastpwm.variant_effects(GATA, {"1": bases}, shifted, max_wrong_ref=1, all=True)
    assert effects.pos.tolist() == [pos for pos in range(1, 200) if bases[pos] == bases[pos - 1]]


def test_chromosome_names_are_matched():
    with pytest.warns(FastpwmWarning, match="reading chr1 as 1"):
        effects = fastpwm.variant_effects(GATA, {"1": "CCGATAACC"}, [("chr1", 4, "A", "C")])
    assert effects.chrom.tolist() == ["chr1"]
    with pytest.raises(InputError, match=r"none of the variants' chromosomes \(X\)"):
        fastpwm.variant_effects(GATA, {"1": "CCGATAACC"}, [("X", 4, "A", "C")])


def test_pairs_describe_their_difference():
    ref = {"snv": "CCGATAACC", "same": "ACGT", "deletion": "CGATCAAC", "repeat": "CGATAAC"}
    with pytest.warns(FastpwmWarning, match=r"1 of 4 pairs \(same\)"):
        effects = fastpwm.allele_effects(GATA, ref, ["CCGACAACC", "ACGT", "CGATAAC", "CGATAC"])
    assert table(effects, ["chrom", "pos", "ref", "alt", "effect"]) == [
        ("snv", "5", "T", "C", "loss"),
        ("deletion", "5", "C", "-", "gain"),
        ("repeat", "5", "AA", "A", "loss"),
    ]
    with pytest.raises(InputError, match="4 reference and 1 alternative"):
        fastpwm.allele_effects(GATA, ref, ["ACGT"])
    with pytest.raises(InputError, match="different orders"):
        fastpwm.allele_effects(GATA, ref, dict(reversed(ref.items())))


def test_mutagenesis_scores_every_substitution_of_a_region():
    rng = np.random.default_rng(3)
    matrix, bases = random_matrix(rng), dna(rng, 45) + "N" + dna(rng, 45)
    effects = fastpwm.mutagenesis(matrix, {"1": bases}, regions=[("1", 40, 50, "site")])
    wanted = [(p, bases[p - 1], b) for p in range(41, 51) for b in "ACGT" if bases[p - 1] not in b + "N"]
    assert list(zip(effects.pos, effects.ref, effects.alt, strict=True)) == wanted
    assert set(effects.id) == {"site"}
    assert_as_rescanned(effects, [(bases, edited(bases, *variant)) for variant in wanted], [matrix])


def test_the_figure_shows_the_changes(examples):
    motifs = fastpwm.read_motifs(examples / "motifs.jaspar")
    effects = fastpwm.mutagenesis(motifs, {"$x^$": f"ACGTTGCAAC{motifs['CTCF'].consensus}ACNGT"})
    figure = fastpwm.plot_mutagenesis(effects)
    assert "CTCF" in figure.axes[0].get_title("left")
    own, drawn = effects[effects.name == "CTCF"], figure.axes[1].images[0].get_array().filled(np.nan)
    np.testing.assert_allclose(drawn[["ACGT".index(base) for base in own.alt], own.pos - 1], own.delta_score)
    with pytest.raises(InputError, match="one sequence or region"):
        fastpwm.plot_mutagenesis(fastpwm.mutagenesis(GATA, ["ACGT", "ACGT"]))


def test_tables_convert_and_stream():
    inputs = GATA, {"1": "CCGATAACC"}, [("1", 4, "A", "C,G", "rs1"), ("1", 9, "C", "T", "rs2")]
    effects = pickle.loads(pickle.dumps(fastpwm.variant_effects(*inputs)))
    assert effects.to_pandas().alt.tolist() == effects.to_arrow()["alt"].to_pylist() == ["C", "G"]
    assert list(effects.to_pandas()) == list(COLUMNS) and "rs1\tA\tG" in repr(effects)
    assert [row for batch in fastpwm.stream_variant_effects(*inputs) for row in table(batch)] == table(
        effects
    )
    with pytest.warns(FastpwmWarning):
        assert fastpwm.variant_effects(*inputs[:2], [("1", 4, "A", ".")]).to_pandas().shape == (
            0,
            len(COLUMNS),
        )


def test_bound_ctcf_alleles_mostly_score_higher(shared, examples):
    files = (shared / "data" / "variants" / f"CTCF_{kind}_alleles.fa" for kind in ("nonbinding", "binding"))
    effects = fastpwm.allele_effects(
        fastpwm.read_motifs(examples / "motifs.jaspar")["CTCF"], *files, all=True
    )
    assert len(effects) == 396
    assert np.mean(effects.delta_score[effects.effect != "none"] > 0) > 0.8
