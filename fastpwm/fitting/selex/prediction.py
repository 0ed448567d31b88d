"""What a SELEX fit predicts, and how well."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.metrics import auroc, pearson
from fastpwm.fitting.result import Fit, Panel
from fastpwm.fitting.seeding import reverse_complements, word_codes
from fastpwm.fitting.selex.likelihood import DEPTH, Design, dinucleotide_excess, log_bound
from fastpwm.io.selex import read_rounds
from fastpwm.io.tables import Column
from fastpwm.models.terms import Floats
from fastpwm.sequences.barcodes import Barcode
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.rounds import Rounds

_AT_ONCE = 1 << 18
_WORD, _BINS = 6, 25


def predict(fit: Fit, sequences: Sequences, *, threads: int | None = None) -> Floats:
    """ln of each read's enrichment from the first round of the fit to the last.

    Reads that match the fit's barcode are trimmed. Others are taken to be variable regions already.
    """
    barcode, predictions = _barcode(fit), np.empty(len(sequences))
    for start in range(0, len(sequences), _AT_ONCE):
        reads, out = sequences.take(rows := slice(start, start + _AT_ONCE)), predictions[rows]
        out[:] = _log_enrichment(fit, reads, threads)
        if barcode:
            trimmed, matched = barcode.select(reads)
            out[matched] = _log_enrichment(fit, trimmed, threads)
    return predictions


def evaluate(
    fit: Fit,
    *data: Any,
    columns: Sequence[Column] | str | None = None,
    sequence_column: Column | None = None,
    threads: int | None = None,
) -> dict[str, float]:
    """How well the fit tells the last round of `data` from the first, on up to a million reads of each.

    `auroc` is over reads. `word_r2` compares the observed and predicted ln enrichment of 6-mers.
    """
    rounds = read_rounds(
        data,
        barcode=_barcode(fit),
        columns=columns or fit.parameters.get("columns"),
        sequence_column=sequence_column or fit.parameters.get("sequence_column"),
    )
    if len(rounds.numbers) < 2:
        raise InputError("found reads of one round; expected an earlier and a later round to compare")
    return {
        "reads": int(rounds.totals[[0, -1]].sum()),
        **_Comparison.of(fit, rounds, 10**6, threads).figures(),
    }


def with_diagnostics(fit: Fit, rounds: Rounds) -> Fit:
    """The fit with the figures and plots of its training reads."""
    comparison = _Comparison.of(fit, rounds, 30_000, 1)
    fit.statistics.update({f"training_{name}": value for name, value in comparison.figures().items()})
    if fit.statistics["training_auroc"] > 0.999:
        fit.notes.append("The rounds hardly overlap, which flattens the energies; add an earlier round.")
    fit.parameters["profile"] = comparison.profile()
    return replace(fit, observed=comparison.observed, fitted=comparison.fitted)


def panels(fit: Fit) -> list[Panel]:
    if "profile" not in fit.parameters:
        return []
    centres, *counts = map(np.array, fit.parameters["profile"])
    shares, numbers = [row / row.sum() for row in counts], fit.parameters["rounds"]
    x_label, seen = "predicted ln enrichment", (counts[0] >= 5) & (counts[-1] >= 5)
    by_round = {f"round {number}": share for number, share in zip(numbers, shares, strict=True)}
    agreement = {"observed": np.log(shares[-1][seen] / shares[0][seen]), "predicted": centres[seen]}
    return [
        Panel("Reads by round", x_label, "share of reads", centres, by_round, "lines"),
        Panel(
            f"Round {numbers[-1]} over {numbers[0]}",
            x_label,
            "ln enrichment",
            centres[seen],
            agreement,
            "lines",
        ),
    ]


class _Comparison(NamedTuple):
    """A sample of reads, and the ln enrichment of the words in them."""

    predictions: Floats
    counts: np.ndarray
    observed: Floats
    fitted: Floats

    @classmethod
    def of(cls, fit: Fit, rounds: Rounds, size: int, threads: int | None) -> _Comparison:
        reads, counts = rounds.sample(size).batches[0]
        predictions, (first, last) = _log_enrichment(fit, reads, threads), counts[[0, -1]].astype(np.float64)
        late = (first + last) / (1 + np.exp(-predictions.clip(-50)) * first.sum() / last.sum())
        length = min(_WORD, rounds.length)
        words, spans = word_codes(reads.codes, length).astype(np.intp), np.diff(reads.bounds)
        tallies = np.array(
            [
                np.bincount(words, np.repeat(row, spans)[: len(words)], 4**length)[: 4**length]
                for row in (first, last, first + last - late, late)
            ]
        )
        if fit.parameters["strand"] == "both":
            mirror = reverse_complements(length)
            tallies = (tallies + tallies[:, mirror])[:, mirror >= np.arange(len(mirror))]
        tallies = tallies[:, tallies[:2].any(axis=0)] + 1
        observed, fitted = np.log(tallies[1::2] / tallies[::2] * (first.sum() / last.sum()))
        return cls(predictions, counts, observed, fitted)

    def figures(self) -> dict[str, float]:
        last, first = (np.repeat(self.predictions, row.astype(np.intp)) for row in self.counts[[-1, 0]])
        return {"auroc": auroc(last, first), "word_r2": pearson(self.observed, self.fitted) ** 2}

    def profile(self) -> list[list[float]]:
        """The centres of bins of predictions, and then each round's reads in them."""
        edges = np.histogram_bin_edges(self.predictions, _BINS)
        counts = [np.histogram(self.predictions, edges, weights=row.astype(int))[0] for row in self.counts]
        return [row.round(3).tolist() for row in ((edges[1:] + edges[:-1]) / 2, *counts)]


def _barcode(fit: Fit) -> Barcode | None:
    return Barcode.parse(text) if (text := fit.parameters.get("barcode")) else None


def _log_enrichment(fit: Fit, reads: Sequences, threads: int | None) -> Floats:
    try:
        design = Design(*(fit.parameters[name] for name in ("left", "right", "strand")))
        selections, steps = np.diff(fit.parameters["rounds"]), np.array(fit.parameters["steps"], np.float64)
        steps = steps.reshape(len(selections), DEPTH + 1 + 16 * (steps.shape[-1] > DEPTH + 1))
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"the SELEX parameters of model {fit.model.id} are damaged ({error})") from None
    if not len(reads):
        return np.zeros(0)
    windows = design.windows(reads, threads)
    specific = np.sum(
        [windows.sums(terms, strand=design.strand).values for terms in fit.model.site_energies()], axis=0
    )
    depth, *composition = steps[:, DEPTH:].sum(axis=0)
    bias = composition @ dinucleotide_excess(reads) if composition else 0.0
    return selections @ log_bound(specific, steps)[0] + depth + bias
