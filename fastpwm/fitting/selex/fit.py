"""From reads to a `Fit`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.optimiser import Covariance
from fastpwm.fitting.parameters import adjacent_pairs
from fastpwm.fitting.result import Fit
from fastpwm.fitting.selex.finding import Finder
from fastpwm.fitting.selex.library import comparable
from fastpwm.fitting.selex.likelihood import ACTIVITY, DEPTH, NONSPECIFIC, Design, Layout, Likelihood, State
from fastpwm.fitting.selex.prediction import with_diagnostics
from fastpwm.io.files import PathLike
from fastpwm.io.selex import read_rounds
from fastpwm.io.tables import Column
from fastpwm.models.background import BackgroundLike
from fastpwm.models.energy import EnergyModel, Mode
from fastpwm.models.terms import BASES, Terms
from fastpwm.parallel import thread_count
from fastpwm.sequences.barcodes import Barcode

MAX_WIDTH, MAX_MODES = 40, 4
#: The widths that are searched by default.
_WIDTHS = (6, 20)
#: How many bases of a known flank are scored, and how many of an unknown one may be guessed.
_KNOWN_FLANK, _GUESSED_FLANK = 12, 8
#: With a larger standard error, e^mu or e^-E_ns is within about three errors of 0.
_LARGEST_ERROR = 0.35
_CHOICES: dict[str, Any] = {
    "model": ("pwm", "dinucleotide"),
    "strand": ("both", "+"),
    "modes": range(1, MAX_MODES + 1),
    "width": range(2, MAX_WIDTH + 1),
    "seed": range(2**63),
}


def fit_selex(
    *data: Any,
    rounds: Sequence[int] | None = None,
    barcode: str | None = None,
    left: str | None = None,
    right: str | None = None,
    aligned: bool = False,
    model: Literal["pwm", "dinucleotide"] = "pwm",
    modes: int = 1,
    width: int | None = None,
    palindromic: bool = False,
    strand: Literal["both", "+"] | None = None,
    start: str | None = None,
    composition: bool = False,
    background: BackgroundLike | PathLike = "auto",
    columns: Sequence[Column] | str | None = None,
    sequence_column: Column | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Fit:
    """Fit binding energies to the rounds of a SELEX experiment. No seed motif is needed.

    Parameters
    ----------
    *data
        The reads of each round in order: a FASTQ, FASTA or plain file, or sequences in memory. Or a list of
        these, or a mapping from round number to them. Or a table with a column of counts for each round. Or
        sequences and then an array of their counts, of shape (sequences, rounds).
    rounds : sequence of int, optional
        How many selections each round has been through, such as (0, 3). By default 0, 1, 2 and so on.
    barcode : str, optional
        Keep the reads that match a pattern such as "TGG16NCCAGCTG", trimmed to their variable region.
    left, right : str, optional
        The constant flanks, barcode included; "" for none. By default the barcode's, and if sites overhang
        further, bases chosen by likelihood.
    aligned : bool
        Each read is one site, as in BEEML.
    model : "pwm" or "dinucleotide"
        The latter adds energies for adjacent pairs of bases.
    modes : int
        The most binding modes to look for.
    width : int, optional
        By default the best from 6 to 20.
    palindromic : bool
        Give each site the energy of its reverse complement.
    strand : "both" or "+", optional
        "+" is for RNA, and is the default for aligned sites.
    start : str, optional
        A word of ACGTN from which to start the first mode.
    composition : bool
        Let each read's dinucleotide counts shift its abundance, as biased amplification does.
    background : optional
        The library, where only one round has reads: "auto", "uniform", base frequencies or a MEME file.
    columns, sequence_column : optional
        A table's columns of counts and of sequences, by name or number from 1.
    seed : int
        Chooses the reads that the search uses, and those of a modelled library.
    """
    threads, strand = thread_count(threads), strand or ("+" if aligned else "both")
    _check_options(
        model=model, strand=strand, modes=modes, width=_WIDTHS[0] if width is None else width, seed=seed
    )
    if aligned and (left or right or start or composition or modes > 1):
        raise InputError(
            "an aligned site is one window, so flanks, start, composition and modes do not apply"
        )
    pattern, start = None if barcode is None else Barcode.parse(barcode), _word(start, "start", "ACGTN")
    flanks, unknown = (("", ""), (0, 0)) if aligned else _flanks(pattern, left, right)
    given = read_rounds(
        data, rounds=rounds, barcode=pattern, columns=columns, sequence_column=sequence_column
    )
    experiment, estimated = comparable(given, aligned, background, seed)
    design = Design(*flanks, strand, palindromic, composition or estimated)

    finder = Finder(experiment, design, _widths(width, design.span(experiment), aligned), seed)
    state = finder.aligned() if aligned else finder.add_mode(None, start)
    if state and any(unknown):
        state = finder.guess_flanks(state, unknown)
    likelihood = Likelihood(experiment, finder.design, threads)
    if not state or likelihood.gain(state := likelihood.fit(state)) < _chance_gain(state, design):
        raise InputError(
            f"the selected reads show no enrichment of any motif over round {experiment.numbers[0]}; "
            "check that the rounds are in order and of one experiment, or use a later round or more reads"
        )
    state, matrix = _with_modes(state, modes, finder, likelihood), None
    if model == "dinucleotide":
        matrix = EnergyModel(state.modes[0]).to_motif()
        state = likelihood.fit(State(list(map(_with_pairs, state.modes)), state.steps))

    fit = _result(likelihood, state, aligned)
    if not composition:  # it only corrected the modelled library
        fit.parameters["steps"] = [step[: DEPTH + 1] for step in fit.parameters["steps"]]
    fit.parameters.update(barcode=barcode, columns=columns, sequence_column=sequence_column)
    notes = list(experiment.notes)
    if finder.design != design:
        notes.append("Sites overhang the reads, so flanks were guessed; give the real ones if you can.")
    elif any(unknown) and not width and fit.model.width >= design.span(experiment) - 1:
        notes.append("The site fills the reads, so it may lie partly in a flank; give the flanks if you can.")
    if len(state.modes) < modes:
        notes.append(f"The reads support {len(state.modes)} of the {modes} modes asked for.")
    reads = {f"reads_in_round_{r}": int(n) for r, n in zip(given.numbers, given.totals, strict=True)}
    return with_diagnostics(
        replace(fit, matrix=matrix, notes=notes, statistics=reads | fit.statistics), experiment
    )


def _check_options(**options: Any) -> None:
    for name, value in options.items():
        if isinstance(choices := _CHOICES[name], range):
            if not (isinstance(value, Integral) and int(value) in choices):
                raise InputError(
                    f"found {name}={value!r}; expected a whole number from {choices[0]} to {choices[-1]}"
                )
        elif value not in choices:
            raise InputError(f"found {name}={value!r}; expected {' or '.join(map(repr, choices))}")


def _word(text: str | None, what: str, letters: str = BASES) -> str | None:
    word = text and str(text).upper().replace("U", "T")
    if word and word.strip(letters):
        raise InputError(f"found the {what} {text!r}; expected the letters {letters}")
    return word


def _flanks(
    barcode: Barcode | None, left: str | None, right: str | None
) -> tuple[tuple[str, str], tuple[int, int]]:
    """The known flanks, and how many bases may be guessed outside each."""

    def side(given: str | None, of_barcode: str) -> tuple[str, int]:
        return (of_barcode, max(_GUESSED_FLANK - len(of_barcode), 0)) if given is None else (given, 0)

    trims = barcode if barcode and barcode.length else Barcode("", 0, "")
    before, n_before = side(_word(left, "left flank"), trims.left)
    after, n_after = side(_word(right, "right flank"), trims.right)
    return (before[-_KNOWN_FLANK:], after[:_KNOWN_FLANK]), (n_before, n_after)


def _widths(width: int | None, room: int, aligned: bool) -> tuple[int, int]:
    if aligned and (room > MAX_WIDTH or width not in (None, room)):
        raise InputError(f"found aligned sites of {room} bases; expected {width or f'at most {MAX_WIDTH}'}")
    if not aligned and room < (needed := max(width or 0, _WIDTHS[0])):
        raise InputError(
            f"found reads of {room} bases, flanks included; expected at least {needed} for a site"
        )
    return (width, width) if width else _WIDTHS


def _chance_gain(state: State, design: Design) -> float:
    """More ln likelihood than the last mode gained in any simulation without selection."""
    return 5 + 5 * state.modes[-1].width + 15 * design.composition


def _with_modes(state: State, most: int, finder: Finder, likelihood: Likelihood) -> State:
    while len(state.modes) < most and (found := finder.add_mode(state)):
        found = likelihood.fit(found)
        if state.loss - found.loss < _chance_gain(found, finder.design):
            break
        state = found
    return state


def _with_pairs(terms: Terms) -> Terms:
    return Terms(terms.singles, {pair: np.zeros((4, 4)) for pair in adjacent_pairs(terms.width)})


def _result(likelihood: Likelihood, state: State, aligned: bool) -> Fit:
    """The fit with the first mode's best site at 0, and with what the first step says of mu and E_ns."""
    design, layout = likelihood.design, Layout(state, likelihood.design)
    vector, of_steps = layout.vector(state), layout.slices[-1].start
    priors = np.diag(layout.ridge * (np.arange(len(vector)) >= of_steps))
    covariance = Covariance.from_information(likelihood.information(layout, vector) + priors)
    errors = [
        mode.errors(vector[at], covariance.part(at))
        for mode, at in zip(layout.modes, layout.slices, strict=False)
    ]

    site, top = (-state.modes[0]).best_site()
    modes = [Mode(terms, top, palindromic=design.palindromic) for terms in state.modes]
    model = EnergyModel(modes, rna=design.strand == "+" and not aligned).gauged()
    steps = state.steps.copy()
    steps[:, ACTIVITY] += top
    windows = (design.span(likelihood.rounds) - model.width + 1) * (1 + (design.strand == "both"))
    mu, nonspecific = (
        steps[0, ACTIVITY] - model.best_energy,
        steps[0, ACTIVITY] - steps[0, NONSPECIFIC] + math.log(windows),
    )
    contrasts = np.zeros((2, len(vector)))
    contrasts[:, layout.slices[0]] = -layout.modes[0].design(np.array([list(map(BASES.index, site))]))
    contrasts[:, of_steps + ACTIVITY], contrasts[1, of_steps + NONSPECIFIC] = 1, -1
    known = covariance.errors(contrasts) < _LARGEST_ERROR
    model = replace(model, mu=mu if known[0] else None, nonspecific=nonspecific if known[1] else None)
    statistics = {
        "mu": model.mu if known[0] else "not determined",
        "nonspecific_energy": model.nonspecific if known[1] else "not determined",
        "ln_likelihood_gain": round(likelihood.gain(state)),
    }
    parameters = {
        "rounds": likelihood.rounds.numbers,
        **{name: getattr(design, name) for name in ("left", "right", "strand")},
        "steps": steps.tolist(),
    }
    return Fit(
        model, "selex", parameters=parameters, statistics=statistics, errors=errors, converged=state.converged
    )
