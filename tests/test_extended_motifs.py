import itertools
import json
import math

import numpy as np
import pytest

from fastpwm.errors import FastpwmWarning, FormatError
from fastpwm.io.motifs import dinucleotide, probound, probound_whole, read_motifs
from fastpwm.io.motifs.source import Source
from fastpwm.models.dinucleotide import DINUCLEOTIDES, DinucleotideMotif

SITES = np.array(list(itertools.product(range(4), repeat=6)))
VALUES = np.random.default_rng(0).random((5, 16))


def lines(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def read(text):
    assert dinucleotide.recognises(Source(text))
    return dinucleotide.parse(Source(text))


@pytest.mark.parametrize("kind", ["counts", "probabilities", "log-odds"])
def test_reverse_complement_mirrors_scores(kind):
    motif = DinucleotideMotif(VALUES, kind, initial=[0.1, 0.2, 0.3, 0.4] if kind == "probabilities" else None)
    mirrored = motif.reverse_complement().scores(pseudocount=0).evaluate(3 - SITES[:, ::-1])
    assert mirrored == pytest.approx(motif.scores(pseudocount=0).evaluate(SITES))


def test_a_chain_is_a_distribution_whose_marginals_are_its_motif():
    motif = DinucleotideMotif(VALUES, "probabilities", initial=[0.1, 0.2, 0.3, 0.4])
    chances = np.exp2(motif.scores(pseudocount=0).evaluate(SITES)) / 4**6
    assert np.tensordot(chances, np.eye(4)[SITES], 1) == pytest.approx(motif.to_motif().values)


def test_layouts_of_a_dinucleotide_table():
    values = VALUES - 0.5
    for text in (
        lines(values),
        lines([DINUCLEOTIDES[::-1], *values[:, ::-1]]),
        lines([word, *row] for word, row in zip(DINUCLEOTIDES, values.T, strict=True)),
        lines(values).replace("\t", ";").replace(".", ","),
    ):
        first, second = read(f">one A\n{text}\n>two\n{text}")
        assert (first.id, first.name, second.id, second.kind) == ("one", "A", "two", "log-odds")
        assert second.values == pytest.approx(values / math.log(2))
    assert not dinucleotide.recognises(Source(lines(VALUES[:4])))
    with pytest.raises(FormatError, match="line 6: found 2 values"):
        read(lines(VALUES) + "1 2\n")


def test_adm():
    steps = [[*row, "ADM_DI", word] for word, row in zip(DINUCLEOTIDES, VALUES.T, strict=True)]
    firsts = [[(k + 1) / 10, *[0.25] * 5, f"ADM_MONO_{base}"] for k, base in enumerate("ACGT")]
    for text in (lines(steps[::-1] + firsts), lines([r[:-2] for r in steps] + [r[:-1] for r in firsts])):
        (motif,) = read(text)
        assert (motif.values == VALUES).all()
        assert motif.initial.tolist() == [0.1, 0.2, 0.3, 0.4]
    with pytest.raises(FormatError, match="found 16 rows"):
        read(lines(steps))


def test_hocomoco_counts_give_its_published_weights(shared):
    (counts,), (weights,) = (read_motifs(shared / f"motifs/hocomoco_di/AP2A.{end}") for end in ("dpcm", "di"))
    scores = counts.scores(pseudocount=math.log(counts.values[0].sum()))
    assert np.reshape(list(scores.pairs.values()), (-1, 16)) == pytest.approx(weights.values, abs=1e-6)


def test_hocomoco_thresholds(shared):
    stem = shared / "motifs/hocomoco_di/GABPA_HUMAN.H11DI.0.A"
    terms, table = read_motifs(f"{stem}.dpwm")[0].scores() * math.log(2), np.loadtxt(f"{stem}.thr")
    scores = terms.evaluate(np.random.default_rng(0).integers(0, 4, (400_000, 17)))
    for wanted in (0.1, 0.01, 0.001):
        threshold, pvalue = table[abs(table[:, 1] - wanted).argmin()]
        assert (scores >= threshold).mean() == pytest.approx(pvalue, abs=4 * math.sqrt(pvalue / 400_000))


def test_adm_scores_equal_those_of_moods(shared):
    parsers = pytest.importorskip("MOODS.parsers")
    path, background = shared / "motifs/moods/E2F3.adm", [0.3, 0.2, 0.15, 0.35]
    theirs = np.array(parsers.adm_to_log_odds(str(path), background, 0.1 / 20)) / math.log(2)
    sites = np.random.default_rng(0).integers(0, 4, (2000, 15))
    expected = theirs[4 * sites[:, :-1] + sites[:, 1:], np.arange(14)].sum(axis=1)
    assert read_motifs(path)[0].scores(background).evaluate(sites) == pytest.approx(expected, abs=0.01)


def probound_fit(loss=1.0):
    apart = [0.0] * 16
    apart[1] = 2.0  # T, then G two bases on
    modes = [
        {"mononucleotide": [], "activity": [[0, 1.0]]},
        {"mononucleotide": [loss, *[0] * 11], "dinucleotide": [[0] * 32, apart], "activity": [[0, -3.0]]},
        {"mononucleotide": [0, 0, 1, 0], "activity": [[0, 0.5]]},
    ]
    settings = {
        "letterOrder": "TGCA",
        "countTable": [{"variableRegionLength": 10}],
        "bindingModes": [{"size": 0}, {"size": 3, "flankLength": 1}, {"size": 1}],
    }
    return {
        "modelSettings": settings,
        "coefficients": {"bindingModes": modes},
        "metadata": {"logLikelihood": loss},
    }


def test_probound_models(tmp_path):
    (path := tmp_path / "fit.json").write_text("\n".join(json.dumps(probound_fit(k)) for k in (3, 1, 2)))
    first, second = read_motifs(path)
    assert first.energy(["TAG", "GAT", "TAA"]).tolist() == [-3, 0, -1]
    assert (second.id, second.consensus) == ("fit.mode2", "C")
    whole = probound.read_probound(path)
    assert [mode.offset for mode in whole.modes] == [3, -0.5]
    assert 20 * math.exp(-whole.nonspecific) == pytest.approx(math.e)
    assert [m.nonspecific for m in probound_whole.parse(Source(path.read_text()))] == [whole.nonspecific]


def test_probound_says_what_is_lost_or_wrong(tmp_path):
    fit = probound_fit()
    fit["modelSettings"]["bindingModeInteractions"] = [{}]
    (path := tmp_path / "fit.json").write_text(json.dumps(fit, indent=1))
    with pytest.warns(FastpwmWarning, match="interactions"):
        probound.read_probound(path)
    fit["coefficients"]["bindingModes"][1]["mononucleotide"].pop()
    path.write_text(json.dumps(fit))
    with pytest.raises(FormatError, match=r"11 values .* expected 12"):
        probound.read_probound(path)


def test_real_probound_fit(shared):
    path = shared / "motifs/probound/fit.sox2.json"
    assert [model.consensus for model in read_motifs(path)] == ["AAACAATAGAAT", "TAGAATTTGAAT"]
    assert probound.read_probound(path).nonspecific == pytest.approx(1.131 + math.log(62), abs=1e-3)
