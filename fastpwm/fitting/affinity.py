"""Any measurement of binding: regression on aligned sites, or MatrixREDUCE on unaligned sequences."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.aligned import prediction
from fastpwm.fitting.aligned.design import Pairs
from fastpwm.fitting.aligned.fit import fit_aligned
from fastpwm.fitting.aligned.likelihoods import Normal
from fastpwm.fitting.matrix_reduce import fit_matrix_reduce, motif_signals
from fastpwm.fitting.metrics import ranks
from fastpwm.fitting.result import Fit, Panel
from fastpwm.fitting.rows import Positions, Rows, Where, encode
from fastpwm.fitting.scales import SCALES, from_signal, scale_of, to_signal
from fastpwm.io.tables import Column
from fastpwm.models.terms import Floats
from fastpwm.sequences.encoded import Sequences

#: Sequences no longer than this are taken for sites.
_SITE_LENGTH = 20
_BIN = re.compile(r"(?:ct|bin|counts?|reads|gate)[ _.-]?(\d+)(?:[ _.-]?(?:counts?|reads))?", re.IGNORECASE)


def fit_affinity(
    data: Any,
    column: Any = None,
    *,
    scale: str | None = None,
    weights: Any = None,
    sequences: Any = None,
    sequence_column: Column | None = None,
    where: Where = None,
    groups: Any = None,
    aligned: bool | None = None,
    positions: Positions = None,
    reference: str | None = None,
    pairs: Pairs = None,
    curve: str = "auto",
    motifs: int = 1,
    width: int | None = None,
    strand: str | None = None,
    palindromic: bool = False,
    folds: int = 5,
    seed: int = 0,
    threads: int | None = None,
) -> Fit:
    """Fit energies to measured energies, dissociation constants or activities, by least squares.

    Parameters
    ----------
    data : path, DataFrame or mapping of columns; or sequences
    column : column or array, optional
        The measurements; with an array, `data` is the sequences. By default the mean bin if there are counts
        in columns such as ct_0, ct_1 (Sort-seq), or else the only column of numbers.
    scale : str, optional
        What the values are: "energy" (kT), "kcal" or "kj" (per mole, at 25 °C), "kd", "ka", or "activity"
        (anything that rises with binding). By default the column's name decides, or else "activity".
    weights : column or array, optional
        Each row's relative weight, such as one over the variance of its energy.
    sequences : path or mapping, optional
        FASTA, for a table that holds only the sequences' names.
    aligned : bool, optional
        Whether the site lies at the same place in each sequence. By default this is assumed for short
        sequences, for variants of one sequence, and where the values depend on the bases at fixed positions.
    curve : "auto", "linear", "plateau" or "sigmoid"
        For aligned sites. Energies may level off at a plateau, and an activity may follow the sigmoid of
        occupancy. By default an F test decides. A linear fit to an activity gives scores, not energies in kT.
    motifs, width, strand
        For unaligned sequences: the most motifs to find, their width (by default the best from 5 to 24), and
        "both" strands or "+".
    where, groups, positions, reference, pairs, palindromic, folds, seed
        As for `fit_specseq`.

    Returns
    -------
    Fit
        It predicts values on the scale of the measurements.
    """
    for_sites = bool(positions or reference or pairs or curve != "auto")
    for_sequences = bool(motifs != 1 or width is not None or strand)
    if (for_sites or aligned) and (for_sequences or aligned is False):
        raise InputError(
            "--positions, --reference, --pairs and --curve go with aligned sites; "
            "--motifs, --width and --strand go with unaligned sequences"
        )
    columns = {"values": column, "weights": weights, "groups": groups}
    rows = Rows(data, columns, sequence_column=sequence_column, where=where, sequences=sequences)
    scale = _read(rows, scale)
    activity = scale == "activity"
    options: dict[str, Any] = {"palindromic": palindromic, "folds": folds, "seed": seed}
    if aligned is None:
        aligned = for_sites or (not for_sequences and _looks_aligned(rows, scale))
    if aligned:
        frame = rows.read_sites(positions, "; or give --unaligned")
        family = Normal(to_signal(rows.values["values"], scale), rows.values["weights"])
        options |= {"curve": curve, "bend": "sigmoid" if activity else "plateau", "physical": not activity}
        fit = fit_aligned("affinity", rows, family, frame, pairs=pairs, reference=reference, **options)
    else:
        signal = to_signal(rows.values["values"], scale)
        options |= {"motifs": motifs, "width": width, "strand": strand or "both", "threads": threads}
        values = signal if activity else _affinities(signal)
        # An energy's noise is relative, so strong affinities are less certain.
        weights = rows.values["weights"] / (1 if activity else values)
        fit = fit_matrix_reduce(rows, values, weights, signs=(1, -1) if activity else (1,), **options)
        fit.parameters["range"] = [signal.min(), signal.max()]
    fit.parameters["scale"] = scale
    column = rows.columns["values"]
    measured = f"{f'column {column}' if column else 'the mean bin'}, taken as {SCALES[scale]}"
    method = "regression on aligned sites" if aligned else "MatrixREDUCE on unaligned sequences"
    return replace(fit, statistics={"values": measured, "method": method} | fit.statistics)


def predict(
    fit: Fit, sequences: Sequences, *, group: str | None = None, threads: int | None = None
) -> Floats:
    """Each sequence's value on the scale of the measurements, in the largest group or in `group`."""
    signal = _signals(fit, sequences, threads) + prediction.intercept(fit, group)
    if (scale := fit.parameters["scale"]) != "activity" and "range" in fit.parameters:
        weakest, strongest = fit.parameters["range"]
        signal = strongest + np.log(signal.clip(np.exp(weakest - strongest)))
    return from_signal(signal, scale)


def evaluate(
    fit: Fit,
    data: Any,
    values: Any = None,
    *,
    column: Column | None = None,
    sequences: Any = None,
    sequence_column: Column | None = None,
    where: Where = None,
    threads: int | None = None,
) -> dict[str, float]:
    """The correlations of the predictions with measurements, on the scale that was fitted."""
    options: dict[str, Any] = {"sequence_column": sequence_column, "where": where, "sequences": sequences}
    rows = prediction.rows_like(fit, data, {"values": column if values is None else values}, **options)
    rows.columns["weights"] = None
    scale = _read(rows, fit.parameters["scale"])
    signal = to_signal(rows.values["values"], scale)
    if scale != "activity" and "range" in fit.parameters:
        signal = _affinities(signal)
    return prediction.evaluate_rows(fit, rows, signal, partial(_signals, threads=threads))


def panels(fit: Fit) -> list[Panel]:
    return [] if "range" in fit.parameters else prediction.panels(fit)


def _signals(fit: Fit, sequences: Sequences, threads: int | None) -> Floats:
    unaligned = "range" in fit.parameters
    return motif_signals(fit, sequences, threads) if unaligned else prediction.signals(fit, sequences)


def _affinities(signal: Floats) -> Floats:
    """Relative to the strongest. It is they, and not energies, that add up over a sequence."""
    return np.exp((signal - signal.max()).clip(-30))


def _read(rows: Rows, scale: str | None) -> str:
    """Read the values and the weights, and give the scale."""
    names = rows.table.numeric_columns()
    bins = {name: int(match[1]) for name in names if (match := _BIN.fullmatch(name))}
    if rows.columns["values"] is None and len(bins) > 1:
        _read_bins(rows, bins)
    else:
        telling = [name for name in names if scale_of(name)]
        if rows.columns["values"] is None and len(telling) == 1:
            rows.columns["values"] = telling[0]
        elif rows.columns["values"] is None and len(names) > 1:
            problem = f"the columns {', '.join(names[:40])} all hold numbers; choose one with --column"
            raise rows.table.error(None, problem)
        rows.read_numbers("values")
    scale = (scale or scale_of(rows.columns["values"] or "") or "activity").lower()
    if scale not in SCALES:
        raise InputError(f"found the scale {scale!r}; expected one of {', '.join(SCALES)}")
    if scale in ("kd", "ka"):
        rows.refuse("values", rows.values["values"] <= 0, f"a {scale.title()} above 0 (see --scale)")
    extreme = abs(to_signal(rows.values["values"], scale)) > (1e100 if scale == "activity" else 1e3)
    rows.refuse("values", extreme, f"far smaller values, as {SCALES[scale]} (see --scale)")
    if rows.columns["weights"] is not None:
        rows.refuse("weights", rows.read_numbers("weights") < 0, "a weight of 0 or more")
        rows.keep(rows.values["weights"] > 0, "a weight of 0")
    rows.values.setdefault("weights", np.ones(len(rows)))
    if not np.ptp(rows.values["values"]):
        raise rows.table.error(
            None, "every row has the same value; expected sequences that differ in binding"
        )
    return scale


def _read_bins(rows: Rows, bins: dict[str, int]) -> None:
    """The mean bin. A row's weight is its reads, levelling off where the model's own error takes over."""
    counts = np.nan_to_num([rows.table.counts(name) for name in bins])
    reads = counts.sum(axis=0)
    rows.values |= {
        "values": list(bins.values()) @ counts / reads.clip(1),
        "weights": reads / (1 + reads / 10),
    }
    rows.keep(reads > 0, "no reads")


def _looks_aligned(rows: Rows, scale: str) -> bool:
    """Whether the sequences are short, or variants of one, or have values that depend on fixed positions."""
    words = rows.values["sequences"]
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    usual = int(np.bincount(lengths).argmax())
    if lengths.max() <= _SITE_LENGTH or (lengths == usual).mean() < 0.9:
        return bool(lengths.max() <= _SITE_LENGTH)
    sample = np.flatnonzero(lengths == usual)[:: len(words) // 10_000 + 1]
    codes = encode("".join(words[sample])).reshape(len(sample), usual)[:, :1000].T
    counts = np.array([np.bincount(letters, minlength=6) for letters in codes])
    if (random := counts.max(axis=1) < 0.6 * len(sample)).sum() <= _SITE_LENGTH:
        return True
    order = ranks(to_signal(rows.values["values"][sample], scale))
    order = (order - order.mean()) / (order.std() or 1)
    totals, counts = np.array([np.bincount(letters, order, 6) for letters in codes[random]]), counts[random]
    # Base composition can matter without alignment, so what all positions share does not count.
    totals -= counts * totals.sum(axis=0) / counts.sum(axis=0).clip(1)
    excess = (totals**2 / counts.clip(1)).sum() - (freedom := 3 * len(totals))
    return bool(excess > max(0.1 * len(sample), 5 * (2 * freedom) ** 0.5))
