import itertools
import math

import numpy as np
import pytest

from fastpwm import FormatError, InputError, Terms, from_consensus, from_sites
from fastpwm.io.motifs import read_sites

SITES = ["AC"] * 4 + ["CC"] * 2 + ["GC", "TA"]
F = np.array([4, 2, 1, 1]) / 8


@pytest.mark.parametrize(
    ("method", "kind", "expected"),
    [
        ("counts", "counts", [4, 2, 1, 1]),
        ("frequencies", "probabilities", F),
        ("log-probability", "scores", np.log(F)),
        ("log-odds", "log-odds", [1, 0, -1, -1]),
        ("energies", "energies", np.log([1, 2, 4, 4])),
        ("harr", "affinities", [1, 0.5, 0.25, 0.25]),
        ("information", "scores", F * 0.25),
        ("z-score", "scores", np.array([2, 0, -1, -1]) / math.sqrt(1.5)),
    ],
)
def test_methods_by_hand(method, kind, expected):
    motif = from_sites(SITES, method=method, pseudocount=0)
    assert (motif.kind, motif.site_count) == (kind, 8)
    np.testing.assert_allclose(motif.values[0], expected, atol=1e-12)


def test_energies_are_recovered_from_selected_sites():
    energies = np.array([[0, 1, 2, 0.5], [1.5, 0, 0.3, 3]])
    background = np.array([0.4, 0.1, 0.2, 0.3])
    weights = {
        "ACGT"[a] + "ACGT"[b]: background[a]
        * background[b]
        * math.exp(-2 * (energies[0, a] + energies[1, b]))
        for a, b in itertools.product(range(4), repeat=2)
    }
    motif = from_sites(weights, method="energies", background=background, stringency=2, pseudocount=0)
    np.testing.assert_allclose(motif.values, energies, atol=1e-12)


def test_ambiguous_letters_and_rna():
    motif = from_sites(["uRN", "UA-", "UAc"])
    assert motif.rna and motif.values.tolist() == [[0, 0, 0, 3], [2.5, 0, 0.5, 0], [0, 1, 0, 0]]


@pytest.mark.parametrize(
    ("sites", "weights", "words"),
    [([], None, "no sites"), (["AC", "A"], None, "site 2"), (["AE"], None, "'E'"), (["A"], [-1], "weights")],
)
def test_bad_sites(sites, weights, words):
    with pytest.raises(InputError, match=words):
        from_sites(sites, weights)


@pytest.mark.parametrize("mismatches", [0, 1, 3])
def test_consensus_gives_exactly_its_sites(mismatches):
    allowed = ["T", "AG", "ACGT", "CGT", "CG", "A"]
    motif = from_consensus("tRNBSA", mismatches)
    sites = np.array(list(itertools.product(range(4), repeat=6)))
    wanted = [
        sum("ACGT"[b] not in ok for b, ok in zip(site, allowed, strict=True)) <= mismatches for site in sites
    ]
    assert (Terms(motif.values).evaluate(sites) >= motif.threshold).tolist() == wanted
    assert (motif.degenerate_consensus, motif.reverse_complement().degenerate_consensus) == (
        "TRNBSA",
        "TSVNYA",
    )


@pytest.mark.parametrize(("word", "mismatches"), [("", 0), ("NNN", 0), ("ACXT", 0), ("ACN", 2), ("ACG", -1)])
def test_bad_consensus(word, mismatches):
    with pytest.raises(InputError):
        from_consensus(word, mismatches)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        (">a\nttACGT\n>b\nAC\nGAcccc\n", None),
        ("My sites\n\nsite\nACGT\nACGA\n", None),
        ("Data report\nstart,count,site\n70,3,ACGT\n9,1,ACGA\n", [3, 1]),
        ("  3 ACGT\n  1 ACGA\n", [3, 1]),
        ("name;site;weight\nx1;ACGT;1,5\nx2;ACGA;2\n", [1.5, 2]),
        ('"ACGT",1.5\r\n"ACGA",2\r\n', [1.5, 2]),
    ],
)
def test_site_files(text, weights, tmp_path):
    (tmp_path / "s").write_text(text)
    assert read_sites(tmp_path / "s")[:2] == (["ACGT", "ACGA"], weights)


@pytest.mark.parametrize(
    ("text", "line"),
    [("ACGT\nACG\n", 2), ("ACGTAXGT\nACGTACGT\n", 1), ("ACGT 1\nACGT -2\n", 2), ("ACGT\nACGT 2\n", 1)],
)
def test_bad_site_files(text, line, tmp_path):
    (tmp_path / "s").write_text(text)
    with pytest.raises(FormatError) as caught:
        read_sites(tmp_path / "s")
    assert caught.value.line == line
