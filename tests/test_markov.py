import itertools

import numpy as np
import pytest

from fastpwm.errors import InputError
from fastpwm.io.backgrounds import read_background, write_background
from fastpwm.models.energy import EnergyModel
from fastpwm.models.markov import MarkovBackground
from fastpwm.models.terms import Terms


def chain(order):
    return MarkovBackground.from_counts(np.random.default_rng(order).integers(1, 99, 4 ** (order + 1)))


def test_counts_give_conditionals_with_the_first_base_most_significant():
    background = MarkovBackground.from_counts({"AC": 6, "ag": 2, "TT": 1}, pseudocount=0.5)
    assert background.conditionals[1][0] == pytest.approx([0.05, 0.65, 0.25, 0.05])
    assert background.conditionals[0][0] == pytest.approx(background.frequencies)


def test_an_unknown_base_restarts_the_chain():
    first, second, third = (background := chain(2)).conditionals
    expected = [first[0, 1], second[1, 2], third[6, 3], third[11, 0], 1, first[0, 3], second[3, 0]]
    assert np.exp(background.log_conditionals([1, 2, 3, 0, 4, 3, 0])) == pytest.approx(expected)


@pytest.mark.parametrize("order", [0, 1, 3, 5])
def test_partition_function_matches_enumeration(order):
    random, background = np.random.default_rng(1), chain(order)
    sites = np.array(list(itertools.product(range(4), repeat=7)))
    model = EnergyModel(Terms(random.normal(size=(7, 4)), {(1, 5): random.normal(size=(4, 4))}))
    chances = np.exp(background.log_probability(sites))
    assert chances.sum() == pytest.approx(1)
    assert model.log_partition(background) == pytest.approx(np.log(chances @ np.exp(-model.energy(sites))))


def test_samples_follow_the_chain_and_the_seed():
    background = chain(2)
    codes = background.sample(200_000, seed=3).astype(int)
    counts = np.bincount(16 * codes[:-2] + 4 * codes[1:-1] + codes[2:])
    found = MarkovBackground.from_counts(counts)
    assert found.conditionals[2] == pytest.approx(background.conditionals[2], abs=0.03)
    assert (background.sample(500, 1, seed=3)[0] == codes[:500]).all()


def test_strands():
    background, aac, gtt = chain(2), 1, 47
    assert background.complement().words[2][gtt] == pytest.approx(background.words[2][aac])
    assert background.symmetric().words[2][aac] == pytest.approx(background.words[2][[aac, gtt]].mean())


def test_files_round_trip(tmp_path):
    write_background(chain(3), tmp_path / "bg.gz")
    assert read_background(tmp_path / "bg.gz").conditionals[3] == pytest.approx(chain(3).conditionals[3])
    (tmp_path / "typed").write_text("Base;Frequency\r\nc;0,2\r\ng;0,3\r\n\r\nu;,4 # RNA\r\na;1e-1")
    assert read_background(tmp_path / "typed").frequencies == pytest.approx([0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no frequencies"),
        ("A .25\nC .25\nG .5", "no frequency for T"),
        ("A .25\nA .25", "line 2: found A a second time"),
        ("A .25\nE .25", "line 2"),
        ("A .5\nC .5\nG .5\nT .5", "sum to 2"),
        ("AAAAAAA .1", "order 5"),
    ],
)
def test_bad_files_are_explained(tmp_path, text, message):
    (tmp_path / "bg").write_text(text + "\n")
    with pytest.raises(InputError, match=message):
        read_background(tmp_path / "bg")


def test_real_file(shared):
    background = read_background(shared / "motifs/meme_background/yeast.nc.6.freq")
    assert (background.order, round(background.gc, 3)) == (5, 0.351)
