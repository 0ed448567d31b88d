"""The few windows that lie near a cutoff, as the hyperplanes that the compiled sampler moves among."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fastpwm._kernels import vector
from fastpwm.fitting.ema.likelihood import Integers
from fastpwm.fitting.ema.posterior import Posterior
from fastpwm.fitting.ema.sites import Sites, one_hot, score_matrix, sites_below, word_energies
from fastpwm.models.distribution import score_distribution
from fastpwm.models.terms import Floats
from fastpwm.sequences.chunks import Codes

if TYPE_CHECKING:
    from fastpwm._kernels.vector.billiard import Billiard

#: A window is listed if its energy is within this many posterior deviations of a cutoff.
REACH = 3.5
MOST_PLANES = 8192
#: About how many unbound windows, and how many in all, are considered for the list.
MOST_UNBOUND, MOST_WINDOWS = 50_000, 1_000_000


def plane_normals(posterior: Posterior, words: Codes, cutoffs: Integers) -> Floats:
    """Rows whose product with a point is each word's energy less one cutoff."""
    return np.hstack([one_hot(words), -np.eye(posterior.cutoff_count)[cutoffs]])


def billiards(posterior: Posterior, centre: Floats, root: Floats) -> Callable[[], Billiard]:
    """A maker of kernels whose position y stands for the point `centre + root @ y`.

    They take windows that are far from a cutoff to stay on their side of it. The sampler corrects for that.
    """
    words, cutoffs, slots, distances = _candidates(posterior, centre, root)
    reach = min(REACH, np.sort(np.append(abs(distances), np.inf))[: 2 * MOST_PLANES][-1])
    always_bound = np.unique(slots[distances <= -reach])
    near = np.flatnonzero((abs(distances) < reach) & ~np.isin(slots, always_bound))
    # Equal words cross a cutoff together, so they must share a plane.
    keys, planes = np.unique(np.column_stack([words[near], cutoffs[near]]), axis=0, return_inverse=True)
    planes = planes.ravel()
    walls, wall_offsets = posterior.walls(len(centre))
    normals = np.vstack([plane_normals(posterior, keys[:, :-1], keys[:, -1]), walls])
    offsets = normals @ centre + np.append(np.zeros(len(keys)), wall_offsets)
    normals = normals @ root
    lengths = np.linalg.norm(normals, axis=1)
    # The last plane has no direction, and is always on its bound side.
    return partial(
        vector.billiard.Billiard,
        np.vstack([normals / lengths[:, None], np.zeros(len(centre))]),
        np.append(offsets / lengths, -1),
        np.cumsum([0, *np.bincount(planes, minlength=len(normals)), len(always_bound)]),
        np.append(slots[near[np.argsort(planes, kind="stable")]], always_bound),
        posterior.bins,
        posterior.of_bin,
        posterior.prior,
    )


def _candidates(
    posterior: Posterior, centre: Floats, root: Floats
) -> tuple[Codes, Integers, Integers, Floats]:
    """For each low window and cutoff: the word, the cutoff, the slot, and their distance in deviations."""
    energies, values = posterior.split(centre)
    levels = posterior.classes - 1
    sites = _low_sites(posterior, centre, root)
    level = np.tile(np.arange(levels), len(sites.regions))
    regions, words = sites.regions.repeat(levels), sites.words.repeat(levels, axis=0)
    cutoffs = posterior.of_region[regions] * levels + level
    gaps = word_energies(energies, words) - values.ravel()[cutoffs]
    return words, cutoffs, regions * levels + level, gaps / _deviations(posterior, words, cutoffs, root)


def _low_sites(posterior: Posterior, centre: Floats, root: Floats) -> Sites:
    energies, cutoffs = posterior.split(centre)
    top, regions = cutoffs.max(), (posterior.sequences, posterior.strand)
    bound = sites_below(energies, top, *regions, best=True).words
    deviations = _deviations(posterior, bound, np.full(len(bound), cutoffs.argmax()), root)
    margin = 1.5 * REACH * deviations.max() if len(bound) else np.inf
    scores = score_distribution(score_matrix(energies), strand=posterior.strand)
    windows = len(posterior.sequences.codes) * (2 if posterior.strand == "both" else 1)
    share = min(float(scores.pvalue(-top)) + MOST_UNBOUND / windows, MOST_WINDOWS / windows, 1)
    return sites_below(energies, min(top + margin, -scores.threshold(share)), *regions)


def _deviations(posterior: Posterior, words: Codes, cutoffs: Integers, root: Floats) -> Floats:
    deviations = np.empty(len(words))
    for start in range(0, len(words), 4096):
        part = slice(start, start + 4096)
        deviations[part] = np.linalg.norm(plane_normals(posterior, words[part], cutoffs[part]) @ root, axis=1)
    return deviations
