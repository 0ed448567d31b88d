import numpy as np
import pandas as pd
import pytest
from Bio import motifs as biopython

from fastpwm import InputError, Library, Motif, read_motifs
from fastpwm.models.library import as_library

COUNTS = [[5, 5, 5, 5], [20, 0, 0, 0], [5, 5, 5, 5], [0, 10, 10, 0], [6, 5, 5, 4]]


def test_information_and_trimming():
    motif = Motif(COUNTS, threshold=3)
    np.testing.assert_allclose(motif.information()[:4], [0, 2, 0, 1])
    assert motif.information([0.125, 0.375, 0.375, 0.125])[1] == pytest.approx(3)
    assert (motif.trimmed().degenerate_consensus, motif.trimmed().threshold) == ("ANS", None)
    assert motif.trimmed(5).consensus == "A"
    assert motif.trimmed(0) is motif


def test_biopython_agrees(examples):
    with (examples / "motifs.jaspar").open() as handle:
        theirs = biopython.parse(handle, "jaspar")
    for ours, other, converted in zip(
        read_motifs(examples / "motifs.jaspar"), theirs, as_library(theirs), strict=True
    ):
        assert ours.degenerate_consensus == other.degenerate_consensus
        np.testing.assert_allclose(ours.information(), other.relative_entropy, atol=1e-12)
        assert (converted.id, converted.name) == (ours.id, ours.name)
        assert np.array_equal(converted.values, ours.values)
        assert ours.to_biopython().counts == other.counts
    assert [as_library(item)[0].kind for item in (theirs[0], theirs[0].pwm, theirs[0].pssm)] == [
        "counts",
        "probabilities",
        "log-odds",
    ]
    with pytest.raises(InputError, match="alphabet"):
        as_library(biopython.create(["MKL"], alphabet="KLM"))


def test_arrays_and_frames():
    motif = Motif(COUNTS, "energies", id="x", rna=True)
    again = Motif.from_pandas(motif.to_pandas())
    assert (again.id, again.kind, again.rna, again.values.tolist()) == ("x", "energies", True, COUNTS)
    shuffled = pd.DataFrame(COUNTS, columns=list("acgt"))[list("tgac")]
    for made in (
        Motif.from_pandas(shuffled),
        Motif.from_pandas(shuffled.T),
        Motif.from_numpy(motif.to_numpy().T),
    ):
        assert made.values.tolist() == COUNTS
    with pytest.raises(InputError, match="orientation"):
        Motif.from_numpy(COUNTS[:4])


def test_letter_heights():
    np.testing.assert_allclose(Motif(COUNTS).letter_heights()[3], [0, 0.5, 0.5, 0])
    heights = Motif([[0, 1, 2, 5], [0, np.inf, 1, 2]], "energies").letter_heights("energy")
    np.testing.assert_allclose(heights, [[2, 1, 0, -3], [2, -3, 1, 0]])


def test_notebook_display_escapes_names():
    shown = Library([Motif(COUNTS, name="<b>&")] * 20)._repr_html_()
    assert shown.count("<svg") == 12 and "&lt;b&gt;&amp;" in shown and ">A</text>" in shown


def test_selection():
    library = Library(
        Motif(COUNTS, id=id, name=name)
        for id, name in [("MA1.1", "GATA1"), ("MA2.1", "Gata1"), ("MA2.1", "X")]
    )
    assert [m.id for m in library.select("gata*")] == ["MA1.1", "MA2.1"]
    assert [m.name for m in library.select("MA2.1_2", "MA1")] == ["GATA1", "X"]
    with pytest.raises(InputError, match="no motif"):
        library.select("Y")
