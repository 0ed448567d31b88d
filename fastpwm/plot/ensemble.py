"""Figures of posterior ensembles, after those of Kinney, Tkačik & Callan (2007)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastpwm.io.files import PathLike
from fastpwm.models.terms import BASES, Floats
from fastpwm.plot.figures import LITERAL, new_figure, save_figure

if TYPE_CHECKING:
    from fastpwm.fitting.ema.comparison import Comparison
    from fastpwm.fitting.ema.ensemble import Ensemble


def plot_ensemble(ensemble: Ensemble, path: PathLike | None = None) -> Any:
    """Draw the mean and deviation, the hit fractions of sites, and the bound fraction against the signal.

    Returns the matplotlib figure, and writes it if `path` names a .png, .svg or .pdf file.
    """
    profiles, histogram = ensemble.parameters["profiles"], ensemble.parameters["site_histogram"]
    numbers = np.unique(profiles[:, 0])
    figure = new_figure(max(9, 3 + 3 * len(numbers)), 7, layout="constrained")
    maps, plots = figure.subfigures(2, height_ratios=[4, 3])
    top, below = maps.subplots(2)
    _heat_map(top, ensemble.mean, f"{ensemble.model.id}: mean energy (the cutoff is 1)", "viridis")
    _heat_map(below, ensemble.deviation, "Deviation", "Greys")
    ax, *others = plots.subplots(1, 1 + len(numbers))
    ax.stairs(histogram, np.linspace(0, 1, len(histogram) + 1), fill=True)
    _label(ax, "Sites that any sample binds", "hit fraction", "sites")
    for number, ax in zip(numbers, others, strict=True):
        _, signal, bound = profiles[profiles[:, 0] == number].T
        ax.plot(signal, bound, ".", markersize=4)
        ax.set_ylim(-0.03, 1.03)
        _label(ax, f"Experiment {number:.0f}, by bin", "signal", "fraction of regions bound")
    return save_figure(figure, path)


def plot_comparison(comparison: Comparison, path: PathLike | None = None) -> Any:
    """Draw the elements of two ensembles against each other, in red where they differ significantly."""
    figure = new_figure(5, 5, layout="constrained")
    ax = figure.subplots()
    for differs, rows in comparison.elements.groupby("differs"):
        values = (rows[key] for key in ("mean", "other_mean", "other_deviation", "deviation"))
        ax.errorbar(*values, fmt=".", color="C3" if differs else "C0", elinewidth=0.6)
    ax.axline((0, 0), slope=1, color="0.5", linewidth=0.5)
    _label(ax, "Elements, with deviations", "energy", f"other energy, times {comparison.scale:.3g}")
    return save_figure(figure, path)


def plot_pairs(pairs: Any, path: PathLike | None = None) -> Any:
    """Draw the energies of aligned sites, from `Ensemble.pairs`. Conserved sites lie within both cutoffs."""
    figure = new_figure(5, 5, layout="constrained")
    ax = figure.subplots()
    ax.plot(pairs["first_energy"], pairs["second_energy"], ".", markersize=3, alpha=0.6, rasterized=True)
    for line in (ax.axvline, ax.axhline):
        line(1, color="0.5", linewidth=0.5)
    _label(ax, "Aligned sites", "energy in the first species", "energy in the second species")
    return save_figure(figure, path)


def _heat_map(ax: Any, values: Floats, title: str, colours: str) -> None:
    extent = (0.5, len(values) + 0.5, 3.5, -0.5)
    image = ax.imshow(values.T, cmap=colours, vmin=0, aspect="auto", extent=extent, interpolation="nearest")
    ax.set_xticks(range(1, len(values) + 1, 1 + len(values) // 30))
    ax.set_yticks(range(4), BASES)
    ax.set_title(title, loc="left", fontsize=10, **LITERAL)
    ax.figure.colorbar(image, ax=ax, aspect=8, pad=0.02)


def _label(ax: Any, title: str, across: str, up: str) -> None:
    ax.set_title(title, loc="left", fontsize=10)
    ax.set(xlabel=across, ylabel=up)
    ax.spines[["top", "right"]].set_visible(False)
