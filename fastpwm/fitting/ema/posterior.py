"""The distribution that is sampled: the data of all experiments, the likelihood and the paper's prior."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.fitting.ema.likelihood import Integers, bin_signal, dirichlet_prior, joint_counts, log_likelihood
from fastpwm.fitting.ema.sites import lowest_energies
from fastpwm.io.inputs import SequencesLike, read_sequences
from fastpwm.models.terms import Floats
from fastpwm.scanning.partition import Windows
from fastpwm.sequences.encoded import Sequences

LEAST_REGIONS = 100


class Experiment(NamedTuple):
    """The regions that have a signal, the bin of each, and how many had none."""

    sequences: Sequences
    signal: Floats
    bins: Integers
    missing: int = 0


def as_experiment(
    sequences: SequencesLike, signal: ArrayLike, bin_size: int | None, width: int, label: str = ""
) -> Experiment:
    """Checked and binned data. `label` starts each message."""
    sequences = read_sequences(sequences)
    try:
        signal = np.asarray(signal, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{label}expected numbers as the signal; read_signal reads them from a table"
        ) from None
    if signal.shape != (len(sequences),):
        raise InputError(
            f"{label}found {signal.size:,} values for {len(sequences):,} regions; expected one each"
        )
    known = ~np.isnan(signal)
    sequences, signal = sequences.take(known), signal[known]
    if (usable := int(np.count_nonzero(Windows(sequences, threads=1).counts(width)))) < LEAST_REGIONS:
        raise InputError(
            f"{label}found {usable} regions with a signal and room for a site of {width} bases; "
            f"expected at least {LEAST_REGIONS}"
        )
    if (signal == signal[0]).all():
        raise InputError(f"{label}the signal is constant, at {signal[0]:g}; expected values that differ")
    if not (bins := bin_signal(signal, bin_size)).any():
        raise InputError(f"{label}all {len(bins):,} regions fall in one bin; give a smaller bin size")
    return Experiment(sequences, signal, bins, len(known) - len(signal))


class Posterior:
    """Energy matrices and cutoffs, given experiments that share the matrix.

    A *point* is the flattened matrix followed by each experiment's cutoffs. The prior is flat where the
    elements lie in [0, 1] and each experiment's cutoffs ascend within [0, width]. A region's class is the
    number of its experiment's cutoffs that lie above its lowest energy.

    The experiments are joined end to end: `bins` gives each region's row of `prior`, and `of_bin` and
    `of_region` give the experiment of a row and of a region.
    """

    def __init__(
        self,
        experiments: Sequence[Experiment],
        *,
        classes: int = 2,
        error_prior: ArrayLike = 1.0,
        strand: str = "both",
    ) -> None:
        self.experiments, self.classes, self.strand = experiments, classes, strand
        sizes = [int(experiment.bins.max()) + 1 for experiment in experiments]
        ends = np.cumsum(sizes)
        self.rows = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]
        self.sequences = Sequences.concatenate(experiment.sequences for experiment in experiments)
        self.bins = np.concatenate([e.bins + r.start for e, r in zip(experiments, self.rows, strict=True)])
        self.prior = np.vstack([dirichlet_prior(error_prior, size, classes) for size in sizes])
        self.of_bin = np.repeat(np.arange(len(sizes)), sizes)
        self.of_region = self.of_bin[self.bins]
        self.cutoff_count = len(sizes) * (classes - 1)

    def split(self, points: Floats) -> tuple[Floats, Floats]:
        """Views of shape (..., width, 4) and (..., experiments, classes - 1)."""
        shape = points.shape[:-1]
        energies, cutoffs = points[..., : -self.cutoff_count], points[..., -self.cutoff_count :]
        return energies.reshape(*shape, -1, 4), cutoffs.reshape(*shape, -1, self.classes - 1)

    def walls(self, size: int) -> tuple[Floats, Floats]:
        """The prior's range for points of this size, as `normals @ point + offsets >= 0`."""
        elements, cutoffs = np.split(np.eye(size), [size - self.cutoff_count])
        cutoffs = cutoffs.reshape(-1, self.classes - 1, size)
        rises = np.diff(cutoffs, axis=1, prepend=0).reshape(-1, size)
        normals = np.vstack([elements, -elements, rises, -cutoffs[:, -1]])
        counts = [len(elements), len(elements), len(rises), len(cutoffs)]
        return normals, np.repeat([0, 1, 0, len(elements) / 4], counts)

    def counts(self, point: Floats) -> Integers:
        """The number of regions in each bin and class, from a scan of all the regions."""
        energies, cutoffs = self.split(point)
        lowest = lowest_energies(energies, cutoffs.max(), self.sequences, self.strand)
        classes = (lowest[:, None] < cutoffs[self.of_region]).sum(axis=1)
        return joint_counts(self.bins, classes, self.prior.shape)

    def gains_at(self, point: Floats) -> Floats:
        """For each experiment, ln L less that of the best model that puts all regions in one class."""
        counts = self.counts(point)
        return np.array([log_likelihood(counts[rows], self.prior[rows]) for rows in self.rows]) - self.nulls

    @cached_property
    def nulls(self) -> Floats:
        totals = np.bincount(self.bins)[:, None]
        return np.array(
            [
                max(log_likelihood(totals[rows], self.prior[rows, x, None]) for x in range(self.classes))
                for rows in self.rows
            ]
        )

    def in_gauge(self, points: Floats) -> tuple[Floats, Floats]:
        """Matrices and cutoffs with each column's minimum at 0 and the first experiment's top cutoff at 1.

        Elements are clipped at the highest cutoff, above which their size changes no prediction.
        """
        energies, cutoffs = self.split(points)
        minima = energies.min(axis=-1, keepdims=True)
        cutoffs = cutoffs - minima.sum(axis=-2, keepdims=True)
        unit = cutoffs[..., :1, -1:].clip(1e-9)
        cutoffs = cutoffs / unit
        return np.minimum((energies - minima) / unit, cutoffs.max(axis=(-1, -2), keepdims=True)), cutoffs
