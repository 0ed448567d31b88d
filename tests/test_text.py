import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastpwm.io import text
from fastpwm.sequences.labels import Labels


def printed(column):
    return text.tab_separated(column).tobytes().decode().split("\n")[:-1]


@given(st.lists(st.integers(-(2**63), 2**63 - 1)))
def test_integers(values):
    assert printed(text.integers(values)) == [str(value) for value in values]


@given(st.lists(st.integers(-(2**30), 2**30)))
def test_scores_are_rounded_down(steps):
    expected = [f"{math.floor(Fraction(step, 2**18) * 10_000) / 10_000:.4f}" for step in steps]
    assert printed(text.scores(np.array(steps) / 2**18)) == expected


@given(st.lists(st.floats()))
def test_any_float_keeps_its_digits(values):
    values = [value for value in values if not 1e308 < abs(value) < math.inf]
    for column, tolerance in ((text.pvalues, 5.001e-4), (text.reals, 5.001e-7)):
        found = [float(cell) for cell in printed(column(values))]
        assert found == pytest.approx(values, rel=tolerance, abs=0, nan_ok=True)


def test_labels_cannot_break_a_row():
    labels = Labels.of(["a\tb\nc", "", "Tkačik" * 9])
    assert printed(text.labelled(labels, [2, 0, 1])) == ["Tkačik" * 9, "a b c", ""]
