"""The geometry of a logo, and a small SVG of it that notebooks show without a plotting library."""

from __future__ import annotations

from collections.abc import Iterator

from fastpwm.models.terms import Floats

#: For A, C, G and T: the customary hues, in shades that colour-blind readers can tell apart.
COLOURS = ("#009E73", "#0072B2", "#E69F00", "#D1390F")

_CAPITAL_HEIGHT = 0.72


def stacked(heights: Floats) -> Iterator[tuple[int, int, float, float]]:
    """The position, base, bottom and height of each visible letter. The tallest are furthest from 0."""
    smallest = abs(heights).max() / 400
    for position, row in enumerate(heights.tolist()):
        top = bottom = 0.0
        for base in sorted(range(4), key=lambda base: abs(row[base])):
            if (height := row[base]) > smallest:
                yield position, base, top, height
                top += height
            elif height < -smallest:
                bottom += height
                yield position, base, bottom, -height


def svg_logo(heights: Floats, letters: str, ceiling: float = 0.0) -> str:
    """An inline SVG whose top edge is at `ceiling`, or at the tallest stack if that is higher."""
    top = max(ceiling, heights.clip(0).sum(axis=1).max())
    scale = 60 / (top - heights.clip(None, 0).sum(axis=1).min() or 1)
    glyphs = "".join(
        f'<text transform="translate({18 * position} {(top - bottom) * scale:.2f}) '
        f'scale(1 {height * scale / 24 / _CAPITAL_HEIGHT:.3f})" fill="{COLOURS[base]}" '
        f'textLength="17" lengthAdjust="spacingAndGlyphs">{letters[base]}</text>'
        for position, base, bottom, height in stacked(heights)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{18 * len(heights)}" height="62" font-size="24" '
        f'font-family="Arial, Helvetica, sans-serif" font-weight="bold">{glyphs}</svg>'
    )
