import itertools
import math

import numpy as np
import pytest
from Bio import motifs as biopython

from fastpwm import (
    EnergyModel,
    FastpwmWarning,
    InputError,
    Motif,
    Terms,
    from_consensus,
    read_motifs,
    write_motifs,
)
from fastpwm.io.motifs.writing import WRITERS


@pytest.fixture
def library(examples):
    square = Motif(
        [[9, 1, 0, 0], [0, 10, 0, 0], [1, 1, 8, 0], [0, 0, 0, 10]], id="FOS::JUN", name="a <b> & c"
    )
    return [*read_motifs(examples / "motifs.jaspar"), square]


def all_sites(width):
    return np.array(list(itertools.product(range(4), repeat=width)))


@pytest.mark.filterwarnings("ignore:MatrixREDUCE")
@pytest.mark.parametrize("format", [*WRITERS, "json"])
def test_round_trip(format, library, tmp_path):
    write_motifs(library, tmp_path / "out.gz", format)
    for before, after in zip(library, read_motifs(tmp_path / "out.gz"), strict=True):
        assert after.id == before.id
        assert format == "homer" or after.name.replace("_", " ") == before.name
        if format in ("beeml", "psam"):
            np.testing.assert_allclose(after.energies(), before.energies(), atol=1e-8)
            assert after.scores().max(axis=1).sum() == pytest.approx(before.scores().max(axis=1).sum())
        elif format == "hocomoco-pwm":
            assert (after.kind, after.consensus) == ("log-odds", before.consensus)
        else:
            np.testing.assert_allclose(after.probabilities(), before.probabilities(), atol=1e-9)
        if format in ("meme", "jaspar", "transfac", "hocomoco"):
            assert after.site_count == pytest.approx(before.site_count, abs=0.5)


@pytest.mark.parametrize("kind", ["counts", "probabilities", "log-odds", "energies", "affinities", "scores"])
def test_table_keeps_everything(kind, tmp_path):
    values = np.random.default_rng(0).dirichlet(np.ones(4), 4)
    motif = Motif(values, kind, id="x", name="y z", nsites=7.5, rna=True, threshold=-1.25)
    write_motifs(motif, tmp_path / "out.tsv")
    (after,) = read_motifs(tmp_path / "out.tsv")
    assert np.array_equal(after.values, values)
    assert {**vars(after), "values": None} == {**vars(motif), "values": None}


@pytest.mark.parametrize(
    ("format", "theirs"),
    [
        ("meme", "minimal"),
        ("jaspar", "jaspar"),
        ("transfac", "transfac"),
        ("homer", "pfm-four-columns"),
        ("hocomoco", "pfm-four-columns"),
        ("hocomoco", "clusterbuster"),
    ],
)
def test_biopython_loads_written_files(format, theirs, library, tmp_path):
    write_motifs(library, tmp_path / "out", format)
    with (tmp_path / "out").open() as handle:
        for ours, loaded in zip(library, biopython.parse(handle, theirs), strict=True):
            np.testing.assert_allclose(
                Motif.from_biopython(loaded).probabilities(), ours.probabilities(), atol=0.01
            )


def test_homer_thresholds(library, tmp_path):
    path = tmp_path / "out.motif"
    path.write_text(">AC\tm\t1.5\n0.7\t0.3\t0\t0\n0.1\t0.7\t0.1\t0.1\n")
    (motif,) = read_motifs(path)
    assert motif.threshold == pytest.approx(1.5 / math.log(2))
    np.testing.assert_allclose(2 ** motif.own_scoring().scores()[0] / 4, [0.6986, 0.2994, 0.001, 0.001])
    write_motifs(motif, path)
    assert path.read_text().split()[2] == "1.50000000"
    write_motifs(library[0], path, pvalue=1e-3)
    scored = read_motifs(path)[0].own_scoring()
    passing = Terms(scored.values).evaluate(all_sites(scored.width)) >= scored.threshold
    assert 0.9e-3 < passing.mean() <= 1.001e-3


def test_a_consensus_keeps_its_sites_in_homer_format(tmp_path):
    word = from_consensus("TGBSNCA", 2)
    write_motifs(word, tmp_path / "out.motif")
    scored = read_motifs(tmp_path / "out.motif")[0].own_scoring()
    ours, theirs = (Terms(m.values).evaluate(all_sites(7)) >= m.threshold for m in (word, scored))
    assert np.array_equal(ours, theirs)


def test_hocomoco_weights_match_the_published_ones(shared, tmp_path):
    stem = shared / "motifs/hocomoco/GABPA_HUMAN.H11MO.0.A"
    write_motifs(read_motifs(f"{stem}.pcm"), tmp_path / "out", "hocomoco-pwm")
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "out", skiprows=1), np.loadtxt(f"{stem}.pwm", skiprows=1), atol=1e-6
    )


def test_losses_are_never_silent(tmp_path):
    singles = np.array([[0, 1, 2, 3], [2, 0, 1, 1], [1, 1, 0, 2]])
    paired = Terms(singles, {(0, 1): np.eye(4) * 0.1})
    for model, words, count in [
        (EnergyModel(paired), "pair terms", 1),
        (EnergyModel([Terms(singles), Terms(singles[:2])]), "modes", 2),
        (EnergyModel(singles, nonspecific=4), "non-specific", 1),
        (Motif(singles, rna=True), "RNA", 1),
        (from_consensus("ACGTT", 1), "thresholds", 1),
    ]:
        with pytest.warns(FastpwmWarning, match=words):
            write_motifs(model, tmp_path / "out.jaspar")
        assert len(read_motifs(tmp_path / "out.jaspar")) == count


def test_refusals_leave_no_file(library, tmp_path):
    with pytest.raises(InputError, match="physical scale"):
        write_motifs(Motif([[1, 2, 3, -4]], "scores"), tmp_path / "out.meme")
    with pytest.raises(InputError, match="does not imply"):
        write_motifs(library, tmp_path / "out.txt")
    assert not list(tmp_path.iterdir())
