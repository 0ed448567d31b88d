import re

import numpy as np
import pytest

from fastpwm import EnergyModel, FastpwmWarning, InputError, Motif, Terms, logo

MOTIF = Motif([[8, 0, 0, 0], [0, 4, 4, 0]], name=r"$\nonsense$")


def letter_boxes(ax):
    return np.array([path.get_extents().extents for path in ax.collections[0].get_paths()])


def test_letters_have_their_heights():
    boxes = letter_boxes(logo(MOTIF).axes[0])
    np.testing.assert_allclose(boxes[:, [1, 3]], [[0, 2], [0, 0.5], [0.5, 1]], atol=0.05)
    np.testing.assert_allclose(boxes[:, [0, 2]].mean(axis=1), [1, 2, 2])
    boxes = letter_boxes(logo(EnergyModel([[0, 4, 4, 4]])).axes[0])
    assert (boxes[:, 1].min(), boxes[:, 3].max()) == pytest.approx((-3, 3), abs=0.07)


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_files_are_reproducible(suffix, start, tmp_path):
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path in paths:
        logo(MOTIF, path)
    assert paths[0].read_bytes().startswith(start) and paths[0].read_bytes() == paths[1].read_bytes()


def test_a_library_takes_pages(tmp_path):
    logo([MOTIF] * 30, tmp_path / "all.pdf")
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "all.pdf").read_bytes())) == 3
    with pytest.raises(InputError, match="pdf"):
        logo([MOTIF] * 61, tmp_path / "all.png")


def test_every_mode_is_drawn():
    with pytest.warns(FastpwmWarning, match="modes"):
        figure = logo(EnergyModel([Terms(np.eye(4)), Terms(np.eye(4)[:2])], id="x"))
    assert [ax.get_title("left") for ax in figure.axes] == ["x.mode1", "x.mode2"]
