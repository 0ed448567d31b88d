"""Information and energy logos."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.models.background import BackgroundLike, as_background
from fastpwm.models.flatten import as_motifs
from fastpwm.models.letter_stacks import COLOURS, stacked
from fastpwm.models.library import Models
from fastpwm.models.motif import Motif
from fastpwm.plot.figures import LITERAL, figure_format, new_figure, save_figure, save_pages

#: The most logos in one picture. A PDF takes any number.
MAX_PER_PICTURE = 60

_PAGE_ROWS = 7
# Inches: one position, the letters' height, and the margins around them.
_POSITION, _HEIGHT, _LEFT, _RIGHT, _ABOVE, _BELOW = 0.26, 1.0, 0.7, 0.2, 0.35, 0.3


def logo(
    motifs: Models,
    path: PathLike | None = None,
    *,
    style: str | None = None,
    background: BackgroundLike = None,
    ax: Any = None,
) -> Any:
    """Draw a logo of each motif, and of each mode and spacing of other models.

    Parameters
    ----------
    path : path, optional
        A .png, .svg or .pdf file to write. A PDF takes a whole library, on as many pages as it needs.
    style : "information" or "energy", optional
        Bits shared by frequency, or how far each base lies below its position's mean energy, in kT. By
        default energies, affinities and scores get the second and other kinds the first.
    background : optional
        What information and energies are measured against; uniform by default.
    ax : matplotlib Axes, optional
        Draw one logo here instead of in a new figure.

    Returns
    -------
    matplotlib Figure
        For a PDF of several pages, the first.
    """
    plain, background = as_motifs(motifs), as_background(background)
    if ax is not None:
        if len(plain) > 1:
            raise InputError(f"found {len(plain)} logos to draw; one pair of axes takes one")
        figure = draw_logo(ax, plain[0], style=style, background=background).figure
    elif path is not None and figure_format(path) == "pdf" and len(plain) > _PAGE_ROWS:
        save_pages(_pages(plain, style, background), path)
        return next(_pages(plain[: 2 * _PAGE_ROWS], style, background))
    elif len(plain) > MAX_PER_PICTURE:
        raise InputError(
            f"found {len(plain):,} logos, and one picture takes {MAX_PER_PICTURE}; "
            "write a .pdf, or select some"
        )
    else:
        columns = math.ceil(len(plain) / 20) if len(plain) > 20 else 1 + (len(plain) > _PAGE_ROWS)
        width = max(6, *(motif.width for motif in plain))
        sheet = _Sheet(math.ceil(len(plain) / columns), columns, width)
        figure = sheet.filled(plain, style, background)
    return save_figure(figure, path)


def draw_logo(ax: Any, motif: Motif, *, style: str | None = None, background: BackgroundLike = None) -> Any:
    """Draw one motif on matplotlib axes, with positions numbered from 1, and return the axes."""
    from matplotlib.collections import PathCollection
    from matplotlib.path import Path

    style = style or motif.logo_style
    heights = motif.letter_heights(style, background)
    outlines, colours = [], []
    for position, base, bottom, height in stacked(heights):
        glyph = _glyph(motif.letters[base])
        outlines.append(Path(glyph.vertices * (0.92, height * 0.98) + (position + 0.54, bottom), glyph.codes))
        colours.append(COLOURS[base])
    ax.add_collection(
        PathCollection(outlines, facecolors=colours, linewidths=0, transform=ax.transData), autolim=False
    )
    top = heights.clip(0).sum(axis=1).max()
    if style == "information":
        ax.set_ylim(0, max(2, top))
        ax.set_yticks(range(int(max(2, top)) + 1))
        unit = "bits"
    else:
        top = top or 1
        ax.set_ylim(-top, top)
        tick = float(f"{0.8 * top:.1g}")
        ax.set_yticks([-tick, 0, tick] if tick <= top else [-top, 0, top])
        ax.plot([0.5, motif.width + 0.5], [0, 0], color="0.3", linewidth=0.5)
        unit = "score" if motif.kind == "scores" else "\N{MINUS SIGN}\N{GREEK CAPITAL LETTER DELTA}E (kT)"
    ax.set_xlim(0.5, motif.width + 0.5)
    ax.set_xticks(range(1, motif.width + 1) if motif.width < 10 else [1, *range(5, motif.width + 1, 5)])
    ax.set_ylabel(unit)
    ax.spines[["top", "right"]].set_visible(False)
    # A fixed height spares matplotlib from measuring everything else on the axes.
    ax.set_title(" ".join(f"{motif.id} {motif.name}".split()), loc="left", y=1, fontsize=10, **LITERAL)
    return ax


@cache
def _glyph(letter: str) -> Any:
    """A letter's outline, stretched over the unit square."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path
    from matplotlib.textpath import TextPath

    outline = TextPath((0, 0), letter, size=100, prop=FontProperties(family="DejaVu Sans", weight="bold"))
    box = outline.get_extents()
    return Path((np.asarray(outline.vertices) - box.min) / box.size, outline.codes)


class _Sheet:
    """A grid of logos whose positions have one width. Axes are slow to make, so pages reuse them."""

    def __init__(self, rows: int, columns: int, positions: int) -> None:
        self.rows, self.positions = rows, positions
        self.cell = (_LEFT + max(positions * _POSITION, 3.0) + _RIGHT, _ABOVE + _HEIGHT + _BELOW)
        self.size = (columns * self.cell[0], rows * self.cell[1])
        self.figure = new_figure(*self.size, layout="none")
        self.axes = [self.figure.add_axes((0, 0, 1, 1)) for _ in range(rows * columns)]
        for ax in self.axes:
            ax.tick_params(labelsize=8, length=2)

    def filled(self, motifs: list[Motif], style: str | None, background: BackgroundLike) -> Any:
        for index, ax in enumerate(self.axes):
            ax.set_visible(index < len(motifs))
        for index, (ax, motif) in enumerate(zip(self.axes, motifs, strict=False)):
            for artist in [*ax.collections, *ax.lines]:
                artist.remove()
            column, row = divmod(index, self.rows)
            width = min(motif.width, self.positions) * _POSITION
            box = (
                column * self.cell[0] + _LEFT,
                (self.rows - 1 - row) * self.cell[1] + _BELOW,
                width,
                _HEIGHT,
            )
            ax.set_position(np.divide(box, self.size * 2))
            draw_logo(ax, motif, style=style, background=background)
            ax.yaxis.set_label_coords(-0.4 / width, 0.5)
            ax.xaxis.set_label_coords(0.5, 0)
            room = int((self.cell[0] - _LEFT) * 12)
            if len(title := ax.get_title("left")) > room:
                ax.set_title(title[: room - 3] + "...", loc="left", y=1, fontsize=10, **LITERAL)
        return self.figure


def _pages(motifs: list[Motif], style: str | None, background: BackgroundLike) -> Iterator[Any]:
    # The few very wide motifs of a library are squeezed, so that they do not set the size of every page.
    sheet = _Sheet(_PAGE_ROWS, 2, min(20, max(motif.width for motif in motifs)))
    for start in range(0, len(motifs), len(sheet.axes)):
        yield sheet.filled(motifs[start : start + len(sheet.axes)], style, background)
