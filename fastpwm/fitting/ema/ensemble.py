"""A posterior ensemble of energy matrices, as a fit that can be saved."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastpwm.errors import FormatError, InputError
from fastpwm.fitting.ema.hit_fractions import EnsembleSearch, Voters
from fastpwm.fitting.result import Fit, load_fit
from fastpwm.io.files import PathLike, display_name
from fastpwm.io.inputs import SequencesLike, read_sequences
from fastpwm.models.score_matrix import ScoreMatrix
from fastpwm.models.terms import Floats
from fastpwm.scanning.hits import Hits

if TYPE_CHECKING:
    from fastpwm.fitting.ema.comparison import Comparison


class Ensemble(Fit):
    """Energy matrices sampled from a posterior. As a motif it is their mean, which scores minus the energy.

    Energies are in the paper's gauge: the best base of each column has 0, a site is bound below 1, and
    elements are clipped at the highest cutoff. Experiments are numbered from 1.
    """

    @property
    def samples(self) -> Floats:
        """The matrices, with shape (samples, width, 4)."""
        return self.parameters["samples"]

    @property
    def cutoffs(self) -> Floats:
        """Each sample's cutoffs, ascending, with shape (samples, experiments, classes - 1)."""
        return self.parameters["cutoffs"]

    @property
    def mean(self) -> Floats:
        return self.samples.mean(axis=0, dtype=np.float64)

    @property
    def deviation(self) -> Floats:
        return self.samples.std(axis=0, dtype=np.float64)

    def voters(self, experiment: int = 1) -> Voters:
        if experiment not in range(1, self.cutoffs.shape[1] + 1):
            raise InputError(f"found experiment {experiment}; the ensemble has {self.cutoffs.shape[1]}")
        return Voters(
            self.model, self.samples, self.cutoffs[:, experiment - 1, -1], self.parameters["strand"]
        )

    def hit_fractions(
        self, sequences: SequencesLike, *, experiment: int = 1, threads: int | None = None
    ) -> Floats:
        """For each sequence, be it one site or a region, the share of the samples that bind it somewhere."""
        return self.voters(experiment).region_fractions(read_sequences(sequences), threads)

    def scan(
        self, sequences: SequencesLike, *, min_fraction: float = 0.5, experiment: int = 1, **options: Any
    ) -> Hits:
        """The sites that more than `min_fraction` of the samples bind, as a hit table with `hit_fraction`.

        Scores and p-values are the mean matrix's. The options `regions`, `background`, `mask_lowercase` and
        `threads` are those of `Scanner`.
        """
        return EnsembleSearch(self.voters(experiment), sequences, min_fraction, **options).collect()

    def compare(self, other: Any, *, alpha: float = 0.05) -> Comparison:
        """Test each element against another ensemble, or a matrix of energies, allowing for its scale.

        `other` is aligned by shift and strand. `alpha` is the chance of any false finding (Bonferroni).
        """
        from fastpwm.fitting.ema.comparison import compare_ensembles

        return compare_ensembles(self, other, alpha)

    def pairs(
        self,
        first: SequencesLike,
        second: SequencesLike,
        *,
        max_energy: float | None = None,
        experiment: int = 1,
    ) -> Any:
        """Mean energies and hit fractions of sites and their aligned partners, as in two species.

        Parameters
        ----------
        first, second
            Sites or regions, aligned in pairs, with "-" for a gap.
        max_energy : float, optional
            List every site of `first` up to this energy, instead of the best one of each sequence.

        Returns
        -------
        DataFrame
            `pair` and `start` count from 0. A partner that holds a gap or an N has NaN.
        """
        from fastpwm.fitting.ema.comparison import site_pairs

        return site_pairs(self.voters(experiment), read_sequences(first), read_sequences(second), max_energy)


def as_ensemble(fit: Fit) -> Ensemble:
    """A fit that was read from a file, once its samples are found to be sound."""
    if fit.assay != "ema":
        raise InputError("found a model without samples; expected an ensemble from `fastpwm fit ema`")
    keys = ("samples", "cutoffs", "profiles", "site_histogram")
    samples, cutoffs, profiles, histogram = arrays = [fit.parameters.get(key, ()) for key in keys]
    if not (
        isinstance(fit.model, ScoreMatrix)
        and fit.parameters.get("strand") in ("both", "+")
        and all(isinstance(array, np.ndarray) and array.dtype.kind in "if" and array.size for array in arrays)
        and [array.ndim for array in arrays] == [3, 3, 2, 1]
        and samples.shape == (len(cutoffs), fit.model.width, 4)
        and profiles.shape[1] == 3
        and np.isfinite([samples.sum(), cutoffs.sum(), histogram.sum()]).all()
    ):
        raise InputError("the ensemble's samples are missing or damaged")
    return Ensemble(**vars(fit))


def load_ensemble(path: PathLike) -> Ensemble:
    """Read an ensemble that `fit_ema` or `fastpwm fit ema` saved."""
    fit = load_fit(path)
    try:
        return as_ensemble(fit)
    except InputError as error:
        raise FormatError(display_name(path), None, str(error)) from None
