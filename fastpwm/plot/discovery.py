"""One page about discovered motifs: their logos, and where their sites lie."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastpwm.discovery.result import Discovery, Finding
from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.plot.figures import LITERAL, new_figure, save_figure
from fastpwm.plot.logo import draw_logo

_MOST_MOTIFS, _MOST_MAPPED = 10, 40
# Inches: the page, a motif's row and a sequence's line.
_WIDTH, _ROW, _LINE = 10.0, 1.8, 0.17


def discovery_report(found: Discovery, path: PathLike | None = None) -> Any:
    """Draw the first ten motifs' logos and site positions, and return the matplotlib figure.

    Up to 40 sequences are also drawn one by one, with their sites.

    Parameters
    ----------
    path : path, optional
        A .png, .svg or .pdf file to write.
    """
    if not isinstance(found, Discovery):
        raise InputError(f"found a {type(found).__name__}; expected the result of discover")
    findings, lengths = found.findings[:_MOST_MOTIFS], found.sequences.lengths
    heights = [_ROW] * len(findings) + [0.7 + _LINE * len(lengths)] * (len(lengths) <= _MOST_MAPPED)
    figure = new_figure(_WIDTH, sum(heights), layout="constrained")
    strips = np.ravel(figure.subfigures(len(heights), height_ratios=heights))
    for number, finding in enumerate(findings):
        ratios = [3, 1.4, 0.9] if finding.spacing else [3, 2]
        logo, positions, *spacers = strips[number].subplots(1, len(ratios), width_ratios=ratios)
        draw_logo(logo, replace(finding.motif, name=f"\N{EM DASH} {finding.verdict()}"))
        _draw_positions(positions, finding, lengths, f"C{number}")
        for ax in spacers:
            ax.bar(list(finding.spacing), list(finding.spacing.values()), color=f"C{number}")
            _label(ax, "spacer length", "share of sites")
    if len(strips) > len(findings):
        _draw_map(strips[-1].subplots(), found, findings)
    if path is not None:
        save_figure(figure, path)
    return figure


def _draw_positions(ax: Any, finding: Finding, lengths: np.ndarray, colour: str) -> None:
    offsets = (finding.start + finding.end - lengths[finding.record]) / 2
    reach = max(lengths[finding.record].max(initial=2) / 2, 1)
    step = np.ceil(reach / 12.5)  # whole bases, so that every bin holds as many positions
    ax.hist(offsets, bins=(np.arange(26) - 12.5) * step + 0.25, color=colour)
    ax.locator_params(axis="y", integer=True)
    _label(ax, "bases from the sequence's centre", "sites")


def _draw_map(ax: Any, found: Discovery, findings: list[Finding]) -> None:
    """A line for each sequence, with forward sites above it and reverse sites below."""
    rows = np.arange(len(found.sequences))
    ax.hlines(rows, 0, found.sequences.lengths, color="0.6", linewidth=0.7)
    for number, one in enumerate(findings):
        tops = one.record - 0.4 * ~one.reverse
        ax.barh(
            tops, one.end - one.start, 0.4, one.start, align="edge", color=f"C{number}", label=one.motif.id
        )
    ax.set_yticks(rows, [name[:30] for name in found.sequences.names], **LITERAL)
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlim=(0, None))
    ax.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    _label(ax, "position; sites on the reverse strand lie below the line", "")


def _label(ax: Any, across: str, up: str) -> None:
    ax.set_xlabel(across, fontsize=8)
    ax.set_ylabel(up, fontsize=8)
    ax.locator_params(axis="x", integer=True)
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)
