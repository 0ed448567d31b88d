"""One page about a fit: its logos, its assay's plots and its summary."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np

from fastpwm.fitting.result import Fit, Panel, as_fit
from fastpwm.io.files import PathLike
from fastpwm.models.flatten import mode_motifs
from fastpwm.plot.figures import LITERAL, new_figure, save_figure
from fastpwm.plot.logo import draw_logo

_MAX_LOGOS = 6
# Inches: the page, a row of logos, a row of panels and a line of text.
_WIDTH, _LOGOS, _PANELS, _LINE = 10.0, 1.8, 3.0, 0.15


def report(fit: Fit, path: PathLike | None = None) -> Any:
    """Draw a fit's energy logos, the plots of its assay and its summary, and return the matplotlib figure.

    Parameters
    ----------
    fit : Fit
        A fit from `load_fit` holds no data, so its report lacks observed against predicted values.
    path : path, optional
        A .png, .svg or .pdf file to write.
    """
    fit = as_fit(fit)
    motifs, panels = mode_motifs(fit.model, fit.model.score_matrices())[:_MAX_LOGOS], fit.panels()
    lines = [part for line in fit.summary().splitlines() for part in textwrap.wrap(line, 135)]
    logo_rows = [motifs[start : start + 2] for start in range(0, len(motifs), 2)]
    panel_rows = [panels[start : start + 3] for start in range(0, len(panels), 3)]
    heights = [_LOGOS] * len(logo_rows) + [_PANELS] * len(panel_rows) + [_LINE * (len(lines) + 1)]
    figure = new_figure(_WIDTH, sum(heights), layout="constrained")
    strips = iter(np.ravel(figure.subfigures(len(heights), height_ratios=heights)))
    for logos in logo_rows:
        strip = next(strips)
        for place, motif in enumerate(logos, 1):
            draw_logo(strip.add_subplot(1, 2, place), motif)
    for row in panel_rows:
        for ax, panel in zip(next(strips).subplots(1, len(row), squeeze=False)[0], row, strict=True):
            _draw_panel(ax, panel)
    next(strips).text(0.02, 0.98, "\n".join(lines), va="top", family="monospace", fontsize=8, **LITERAL)
    if path is not None:
        save_figure(figure, path)
    return figure


def _draw_panel(ax: Any, panel: Panel) -> None:
    for label, heights in panel.series.items():
        if panel.style == "points":
            size = 1.5 if np.size(heights) > 2000 else 4
            ax.plot(panel.x, heights, ".", markersize=size, alpha=0.5, label=label, rasterized=True)
            ax.ticklabel_format(scilimits=(-3, 4))
        elif panel.style == "lines":
            ax.plot(panel.x, heights, label=label)
        else:
            ax.barh(panel.x, heights, label=label)
            ax.yaxis.set_inverted(True)
    # Bars lie on their side, which leaves room for their names.
    across, up = (panel.y_label, panel.x_label) if panel.style == "bars" else (panel.x_label, panel.y_label)
    ax.set_title(panel.title, loc="left", fontsize=10)
    ax.set(xlabel=across, ylabel=up)
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)
    legend = ax.legend(fontsize=8, frameon=False).get_texts() if len(panel.series) > 1 else []
    names = ax.get_yticklabels() if panel.style == "bars" else []
    for text in (ax.xaxis.label, ax.yaxis.label, *legend, *names):
        text.set(**LITERAL)
