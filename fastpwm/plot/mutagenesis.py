"""The effect of every substitution along a sequence."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.io.variants import allele_codes
from fastpwm.models.letter_stacks import COLOURS
from fastpwm.plot.figures import LITERAL, new_figure, save_figure
from fastpwm.scanning.variants.effects import VariantEffects

MAX_BASES, MAX_PANELS = 1000, 6
#: The most bases whose letters fit under the axis.
_LETTERED = 160


def check_drawable(bases: int) -> None:
    if not 0 < bases <= MAX_BASES:
        raise InputError(f"a figure takes one sequence or region of 1 to {MAX_BASES:,} known bases")


def plot_mutagenesis(effects: VariantEffects, path: PathLike | None = None) -> Any:
    """Draw the result of `mutagenesis` for one sequence or region, and return the matplotlib Figure.

    Each motif has the best score over each base, as it is and after each substitution, above a map of the
    changes, which is pale where neither allele passes the threshold. Of more than six motifs, those whose
    sites in the sequence have the lowest p-values are drawn.

    Parameters
    ----------
    path : path, optional
        A .png, .svg or .pdf file to write.
    """
    variants = effects.variants
    chroms, names = set(variants.chroms), set(variants.id)
    check_drawable(int(np.ptp(variants.pos)) + 1 if len(chroms) == len(names) == 1 else 0)
    if not len(effects):
        raise InputError("no site passes the threshold, so there is nothing to draw; report all pairs")
    if not len(variants.ref.joined) == len(variants.alt.joined) == len(variants):
        raise InputError("found alleles of several bases; expected the result of mutagenesis")
    positions = np.arange(variants.pos.min(), variants.pos.max() + 1)
    bases = np.full(len(positions), 4)
    bases[variants.pos - positions[0]] = allele_codes(variants.ref)
    ranked = effects.motif_index[np.argsort(effects.ref_pvalue, kind="stable")]
    shown = list(dict.fromkeys(ranked.tolist()))[:MAX_PANELS]
    figure = new_figure(
        min(max(0.11 * len(bases) + 2.5, 7), 20), 2.6 * len(shown) + 0.6, layout="constrained"
    )
    axes = figure.subplots(2 * len(shown), sharex=True, height_ratios=[2, 1] * len(shown))
    for motif, above, below in zip(shown, axes[::2], axes[1::2], strict=True):
        own = effects[effects.motif_index == motif]
        alts = allele_codes(variants.alt)[own.variant_index]
        _draw_scores(above, own, positions, alts, effects.thresholds[motif])
        _draw_changes(below, own, positions, alts, bases)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=6, frameon=False)
    axes[-1].set_xlabel(f"Position in {chroms.pop()}, from 1", **LITERAL)
    axes[-1].xaxis.get_major_locator().set_params(integer=True, nbins=6)
    axes[-1].xaxis.set_major_formatter("{x:,.0f}")
    return save_figure(figure, path)


def _draw_scores(
    ax: Any, own: VariantEffects, positions: np.ndarray, alts: np.ndarray, threshold: float
) -> None:
    reference = np.full(len(positions), np.nan)
    reference[own.pos - positions[0]] = own.ref_score
    ax.step(positions, reference, where="mid", color="0.2", linewidth=1.2, label="reference")
    ax.axhline(threshold, color="0.5", linestyle="--", linewidth=0.8, label="threshold")
    size = 12 if len(positions) <= _LETTERED else 3
    for code, (letter, colour) in enumerate(zip("ACGT", COLOURS, strict=True)):
        chosen = alts == code
        ax.scatter(own.pos[chosen], own.alt_score[chosen], size, colour, linewidths=0, label=f"to {letter}")
    ax.set_title(" ".join(dict.fromkeys([own.motif[0], own.name[0]])), loc="left", fontsize=10, **LITERAL)
    ax.set_ylabel("Best score")
    ax.tick_params(bottom=False)
    ax.spines[["top", "right", "bottom"]].set_visible(False)


def _draw_changes(
    ax: Any, own: VariantEffects, positions: np.ndarray, alts: np.ndarray, bases: np.ndarray
) -> None:
    changes = np.full((4, len(positions)), np.nan)
    changes[alts, own.pos - positions[0]] = own.delta_score
    limit = abs(changes).max(initial=0, where=np.isfinite(changes)) or 1
    extent = (positions[0] - 0.5, positions[-1] + 0.5, 3.5, -0.5)
    image = ax.imshow(
        changes.clip(-limit, limit), "RdBu_r", aspect="auto", interpolation="none", extent=extent
    )
    image.set_clim(-limit, limit)
    opacity, passes = np.full(changes.shape, 0.2), own.effect != "none"
    opacity[alts[passes], own.pos[passes] - positions[0]] = 1
    image.set_alpha(opacity)
    ax.figure.colorbar(image, ax=ax, label="Change", aspect=6, pad=0.01)
    ax.set_yticks(range(4), "ACGT", fontsize=8)
    ax.set_ylabel("New base")
    for position, base in zip(positions, bases, strict=True) if len(bases) <= _LETTERED else ():
        if base < 4:
            ax.text(position, base, "ACGT"[base], ha="center", va="center", fontsize=7)
