"""Any measurement of binding: regression on aligned sites, or MatrixREDUCE on unaligned sequences."""

from __future__ import annotations

import re
from contextlib import suppress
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
from fastpwm.fitting.result import Fit, Panel
from fastpwm.fitting.rows import Positions, Rows, Where, encode
from fastpwm.fitting.scales import SCALES, from_signal, scale_of, to_signal
from fastpwm.io.tables import Column
from fastpwm.models.terms import MAX_WIDTH, Floats
from fastpwm.sequences.encoded import Sequences

#: Sequences no longer than this are taken for sites.
_SITE_LENGTH = 20
_BIN = re.compile(r"(?:ct|bin|counts?|reads|gate)[ _.-]?(\d+)(?:[ _.-]?(?:counts?|reads))?", re.IGNORECASE)
_UNALIGNED = "; or give --unaligned"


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
        Whether the site lies at the same place in each sequence. By default short sequences and variants of
        one sequence are aligned, those of many lengths are not, and for the rest the better fit decides.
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
    shared: dict[str, Any] = {"palindromic": palindromic, "folds": folds, "seed": seed}

    def on_sites(rows: Rows) -> Fit:
        frame, activity = rows.read_sites(positions, _UNALIGNED), scale == "activity"
        family = Normal(to_signal(rows.values["values"], scale), rows.values["weights"])
        options: dict[str, Any] = {"curve": curve, "pairs": pairs, "reference": reference, **shared}
        bend = "sigmoid" if activity else "plateau"
        return fit_aligned("affinity", rows, family, frame, bend=bend, physical=not activity, **options)

    def on_sequences(rows: Rows) -> Fit:
        signal, signs = to_signal(rows.values["values"], scale), (1, -1)
        if scale != "activity":  # it is affinities that add up over a sequence
            signal, signs = np.exp(signal - signal.max()), (1,)
        options = {"motifs": motifs, "width": width, "strand": strand or "both", "threads": threads, **shared}
        fit = fit_matrix_reduce(rows, signal, rows.values["weights"], signs=signs, **options)
        limits = to_signal(rows.values["values"], scale)
        return replace(fit, parameters=fit.parameters | {"range": [limits.min(), limits.max()]})

    if aligned is None:
        aligned = for_sites or (not for_sequences and _looks_aligned(rows.values["sequences"]))
    if aligned is None:
        fit = on_sites(rows.copy())
        with suppress(InputError):  # there is no motif
            fit = max(fit, on_sequences(rows), key=_merit)
        fit.notes.append("The better of two fits was kept; --aligned or --unaligned chooses one.")
    else:
        fit = on_sites(rows) if aligned else on_sequences(rows)
    measured = f"{rows.columns['values'] or 'mean bin'}, taken as {SCALES[scale]}"
    return replace(
        fit, parameters=fit.parameters | {"scale": scale}, statistics={"values": measured} | fit.statistics
    )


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
        signal = np.exp(signal - signal.max())
    return prediction.evaluate_rows(fit, rows, signal, partial(_signals, threads=threads))


def panels(fit: Fit) -> list[Panel]:
    return [] if "range" in fit.parameters else prediction.panels(fit)


def _signals(fit: Fit, sequences: Sequences, threads: int | None) -> Floats:
    unaligned = "range" in fit.parameters
    return motif_signals(fit, sequences, threads) if unaligned else prediction.signals(fit, sequences)


def _merit(fit: Fit) -> float:
    return fit.statistics.get("cross_validated_r2", fit.statistics.get("adjusted_r2", -np.inf))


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
    rows.refuse(
        "values",
        abs(to_signal(rows.values["values"], scale)) > (1e100 if scale == "activity" else 1e3),
        SCALES[scale],
    )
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


def _looks_aligned(words: Any) -> bool | None:
    """None if the sequences alone cannot tell."""
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    usual = int(np.bincount(lengths).argmax())
    if lengths.max() <= _SITE_LENGTH:
        return True
    if (lengths == usual).mean() < 0.9:
        return False
    sample = words[lengths == usual][:: len(words) // 1000 + 1]
    codes = encode("".join(sample)).reshape(len(sample), usual)
    random = sum(np.bincount(letters).max() < 0.6 * len(sample) for letters in codes.T)
    if random <= _SITE_LENGTH:
        return True
    return None if usual <= MAX_WIDTH and not np.ptp(lengths) and len(words) > 3 * usual else False
