import json
import math

import numpy as np
import pytest

from fastpwm.errors import FormatError, InputError
from fastpwm.io.model_file import load_model, parse_models, read_document, save_model, write_document
from fastpwm.models.dinucleotide import DinucleotideMotif
from fastpwm.models.energy import EnergyModel, Mode, Spacer
from fastpwm.models.motif import Motif
from fastpwm.models.score_matrix import ScoreMatrix
from fastpwm.models.terms import Terms

# Users hold files like this one. Never edit it: a later version of the format gets a text of its own.
VERSION_1 = """{"format": "fastpwm", "format_version": 1, "models": [
 {"type": "energy", "id": "e", "name": "Dimer", "nonspecific": null, "mu": 1.5, "rna": false, "modes": [
  {"terms": {"singles": [[0, 1, 2, "inf"], [3, 0, 1, 2]],
             "pairs": [{"columns": [0, 1], "values": [[0,0,0.5,0], [0,0,0,0], [0,0,0,0], [0,0,0,0]]}]},
   "offset": 1, "palindromic": false, "name": "", "spacer": {"after": 0, "lengths": [0,2], "costs": [0,4]}}],
  "metadata": {"a": {"$float": "inf"}, "b": {"$tuple": [1]}, "c": {"$items": [[1, 2]]},
               "d": {"dtype": "int16", "shape": [2], "$array": "AQACAA=="}}},
 {"type": "motif", "id": "m", "name": "", "kind": "counts", "values": [[1, 5, 2, 0]], "rna": true,
  "nsites": null, "threshold": null, "metadata": {}},
 {"type": "dinucleotide", "id": "d", "kind": "counts", "values": [[0,0,0,0, 0,0,9,0, 0,0,0,0, 0,0,0,0]],
  "initial": null},
 {"type": "scores", "id": "s", "terms": {"singles": [[1, 0, 0, "-inf"]], "pairs": []}, "physical": false,
  "rna": false, "threshold": 1}],
 "sections": {"fit": {"assay": "pbm"}}}"""


def test_version_1_stays_readable():
    energy, motif, dinucleotide, scores = parse_models(VERSION_1, "old.json")
    assert energy.energy(["AG", "CNNC", "TC"]).tolist() == [2.5, 6, math.inf]
    assert energy.metadata.pop("d").tolist() == [1, 2]
    assert (energy.mu, energy.metadata) == (1.5, {"a": math.inf, "b": (1,), "c": {1: 2}})
    assert (motif.consensus, motif.rna, dinucleotide.consensus) == ("C", True, "CG")
    assert (scores.physical, scores.threshold, scores.terms.singles[0, 3]) == (False, 1, -math.inf)


def content(value):
    """Every field of a model, with numbers as exact bytes."""
    if hasattr(value, "__dataclass_fields__"):
        return type(value), [content(getattr(value, name)) for name in value.__dataclass_fields__]
    if isinstance(value, dict):
        return {key: content(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(content, value))
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


RANDOM = np.random.default_rng(0)
TERMS = Terms(RANDOM.normal(size=(4, 4)), {(0, 2): RANDOM.normal(size=(4, 4))})
MODES = [Mode(TERMS, 1 / 3, spacer=Spacer(1, [3, 4], [0.1, 0.2]), name="a").symmetrised(), Mode(np.eye(4))]
MODELS = [
    EnergyModel(MODES, 0.7, -2.2, id='é"\n', name="N", metadata={"$x": (math.inf, "inf")}),
    Motif([[0, 1e-300, math.inf, -0.0]], "energies", nsites=3.5, rna=True, threshold=0.1),
    DinucleotideMotif(RANDOM.random((3, 16)), "probabilities", initial=[0.1, 0.2, 0.3, 0.4], nsites=9),
    ScoreMatrix(TERMS, "s", physical=False, threshold=-math.inf),
]


@pytest.mark.parametrize("model", MODELS)
def test_round_trip_is_exact_and_standard(model, tmp_path):
    save_model(model, path := tmp_path / "model.json")
    assert content(load_model(path)) == content(model)
    assert json.loads(path.read_text(), parse_constant=pytest.fail)["format_version"] == 1


def test_sections_lie_beside_the_models(tmp_path):
    fit = {"errors": np.array([[1, np.nan]]), "samples": RANDOM.random((99, 99), np.float32), "n": 3}
    write_document(path := tmp_path / "fit.json.gz", [MODELS[0]], {"fit": fit})
    assert content(read_document(path).sections) == content({"fit": fit})
    assert content(load_model(path)) == content(MODELS[0])
    with pytest.raises(InputError, match="set cannot be saved"):
        write_document(path, MODELS, {"fit": {1}})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2, "new": 1', "newer fastpwm"),
        ('"format_version": 1,', "", "no format_version"),
        ("[3, 0, 1, 2]", "[3, 0, 1]", r"singles\[1\]: found 3 values; expected 4"),
        ("[3, 0, 1, 2]", "[3, 0, 1, NaN]", "found NaN"),
        ("[3, 0, 1, 2]", "[3, 0, 1, true]", "found true"),
        ('"mu"', '"nu"', "key 'nu'"),
        ('"mu": 1.5', '"mu": 1.5, "mu": 2', "twice"),
        ('"energy"', '"neural"', "neural"),
        ('"palindromic": false', '"palindromic": true', "strands"),
        ("AQACAA==", "AQ==", "damaged"),
        ('"pbm"}}}', '"pb', "line 14: the JSON is cut short"),
    ],
)
def test_damage_is_explained(old, new, message):
    with pytest.raises(FormatError, match=message):
        parse_models(VERSION_1.replace(old, new), "model.json")
