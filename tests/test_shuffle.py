from collections import Counter
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastpwm import InputError, read_sequences
from fastpwm.sequences.shuffle import shuffle


def words(text, k):
    return Counter(text[i : i + k] for i in range(len(text) - k + 1))


@given(st.lists(st.text("AACGTTN", max_size=80), min_size=1, max_size=4), st.integers(1, 5))
def test_word_counts_and_unknown_bases_are_kept(texts, k):
    for before, after in zip(texts, shuffle(read_sequences(texts), k), strict=True):
        for run, shuffled in zip(before.split("N"), after.split("N"), strict=True):
            assert all(words(run, size) == words(shuffled, size) for size in range(1, k + 1))


@pytest.mark.parametrize("k", [1, 2])
def test_every_order_is_equally_likely(k):
    from scipy.stats import chisquare

    text = "AACAGCAC"
    orders = {"".join(order) for order in permutations(text)}
    allowed = {one for one in orders if words(one, k) == words(text, k) and one[: k - 1] == text[: k - 1]}
    seen = Counter(shuffle(read_sequences([text] * 20_000), k))
    assert seen.keys() == allowed
    assert chisquare(list(seen.values())).pvalue > 1e-3


def test_the_seed_decides():
    sequences = read_sequences({"one": "ACGGTCATTGCAGT" * 5})
    assert shuffle(sequences)[0] == shuffle(sequences)[0] != shuffle(sequences, seed=1)[0]
    assert list(shuffle(sequences).names) == ["one"]
    with pytest.raises(InputError, match="from 1 to 8"):
        shuffle(sequences, 0)
