"""A matrix and a threshold from sites and non-sites (the perceptron), or from sites alone (QPMEME)."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.fitting import generic
from fastpwm.fitting.aligned.prediction import aligned_sites
from fastpwm.fitting.examples import Examples, read_examples
from fastpwm.fitting.metrics import auroc
from fastpwm.fitting.result import Fit, Panel
from fastpwm.fitting.rows import Positions, Where, site_folds
from fastpwm.fitting.separation import nearest_point, perceptron
from fastpwm.fitting.validation import cross_validated
from fastpwm.io.tables import Column
from fastpwm.models.background import BackgroundLike, as_background
from fastpwm.models.motif import Motif
from fastpwm.models.terms import Floats
from fastpwm.sequences.chunks import Codes
from fastpwm.sequences.encoded import Sequences

# The sites that hold QPMEME's plane score 1, and the scanner's rounding must not lose them.
_QPMEME_THRESHOLD = 0.998

#: Scores of shape (width, 4), their threshold, and whether they put every example on its side.
Trained = tuple[Floats, float, bool]


def fit_classifier(
    sites: Any,
    non_sites: Any = None,
    *,
    method: str = "auto",
    column: Any = None,
    positive: str | None = None,
    sequence_column: Column | None = None,
    where: Where = None,
    positions: Positions = None,
    soft_margin: float = 0.0,
    background: BackgroundLike = None,
    palindromic: bool = False,
    folds: int = 5,
    seed: int = 0,
) -> Fit:
    """Fit a matrix of scores, and the threshold that a site reaches.

    Parameters
    ----------
    sites : Path, table or sequences
        Aligned sites, or a table of sites and non-sites with a column of labels.
    non_sites : Path or sequences, optional
        Of the sites' length, or longer, in which case each window on the given strand is a non-site.
    method : "auto", "perceptron" or "qpmeme"
        By default the perceptron if there are non-sites. QPMEME uses them only to report its specificity.
    column, positive : optional
        The column or array of labels, and the label of sites. By default a column of +/-, 1/0 and the like.
    soft_margin : float
        For QPMEME, the greatest share of the sites that may fall short of the threshold.
    background : optional
        For QPMEME, the base frequencies of the sequences to be searched. Uniform by default.
    where, positions, palindromic, folds, seed
        As for `fit_specseq`. The seed also sets the order in which the perceptron meets the examples.

    Returns
    -------
    Fit
        Its model is a `Motif` of scores with a `threshold`. If no matrix can separate the sites from the
        non-sites, `statistics["separable"]` and `converged` are False, and the matrix is a compromise.
    """
    options: dict[str, Any] = {"positive": positive, "sequence_column": sequence_column, "where": where}
    examples = read_examples(sites, non_sites, column, positions=positions, **options)
    codes, labels, counts = examples.codes, examples.labels, examples.counts
    method = _checked_method(method, examples, soft_margin, background)
    frequencies = as_background(background).frequencies
    parts = site_folds(codes, folds, seed)
    order = np.random.default_rng(seed).permutation(len(codes))

    def train(rows: NDArray[np.bool_], settle: bool = False) -> Trained:
        if method == "qpmeme":
            return _qpmeme(codes[rows & labels], counts[rows & labels], frequencies, soft_margin, palindromic)
        chosen = order[rows[order]]
        return _perceptron(codes[chosen], labels[chosen], palindromic, settle)

    def held_out(test: NDArray[np.bool_]) -> Floats:
        if not labels[~test].any() or (method == "perceptron" and labels[~test].all()):
            return np.full(test.sum(), np.nan)
        values, threshold, _ = train(~test)
        return (_scores(values, codes[test]) - threshold) / (np.linalg.norm(values) or 1)

    values, threshold, separated = train(np.ones(len(codes), bool), settle=True)
    margins, notes = _scores(values, codes) - threshold, examples.notes
    statistics = {"method": method, "sites": int(labels.sum()), "non_sites": int((~labels).sum())}
    statistics |= {"threshold": threshold} | ({"separable": separated} if method == "perceptron" else {})
    statistics |= _figures(margins, labels, counts)
    unseen = _figures(cross_validated(held_out, parts), labels, counts)
    statistics |= {f"cross_validated_{name}": value for name, value in unseen.items()}
    if not separated:
        wrong = ((margins >= 0) != labels).sum()
        notes.append(
            f"The sites and non-sites cannot be separated by any matrix; this one misplaces {wrong:,}."
        )
    kept = {"start": examples.start, "length": examples.length, "left_out": examples.left_out}
    kept |= {
        "column": examples.column,
        "positive": positive,
        "histogram": _histogram(margins + threshold, labels),
    }
    model = Motif(values, "scores", id="model", threshold=threshold, rna=examples.rna)
    return Fit(model, "classifier", parameters=kept, statistics=statistics, notes=notes, converged=separated)


def predict(fit: Fit, sequences: Sequences, *, threads: int | None = None) -> Floats:
    """The score of each aligned site as given, and of the best site in each sequence of another length."""
    width, length = fit.model.width, fit.parameters["length"]
    aligned = np.isin(sequences.lengths, (width, length))
    sites, _ = aligned_sites(sequences.take(aligned), width, fit.parameters["start"], length)
    scores = np.empty(len(sequences))
    scores[aligned] = _scores(fit.model.values, sites)
    if not aligned.all():
        scores[~aligned] = generic.predict(fit, sequences.take(~aligned), threads=threads)
    return scores


def evaluate(
    fit: Fit,
    sites: Any,
    non_sites: Any = None,
    *,
    column: Any = None,
    sequence_column: Column | None = None,
    where: Where = None,
    threads: int | None = None,
) -> dict[str, float]:
    """The shares of sites and non-sites on their side of the threshold, and the area under the ROC curve."""
    kept, width = fit.parameters, fit.model.width
    if column is None and non_sites is None and kept["positive"] is not None:
        column = kept["column"]
    positive = kept["positive"] if column is not None else None
    examples = read_examples(
        sites, non_sites, column, positive=positive, sequence_column=sequence_column, where=where
    )
    codes, _ = aligned_sites(Sequences.from_matrix(examples.codes), width, kept["start"], kept["length"])
    labels = examples.labels
    figures = _figures(_scores(fit.model.values, codes) - fit.model.threshold, labels, examples.counts)
    return {"sites": int(labels.sum()), "non_sites": int((~labels).sum()), **figures}


def panels(fit: Fit) -> list[Panel]:
    series = dict(fit.parameters["histogram"])
    title = f"Training scores (threshold {fit.model.threshold:.4g})"
    return [Panel(title, "score", "share", series.pop("score"), series, "lines")]


def _checked_method(method: str, examples: Examples, soft_margin: float, background: BackgroundLike) -> str:
    alone = examples.labels.all()
    method = ("qpmeme" if alone else "perceptron") if method == "auto" else method
    if method not in ("perceptron", "qpmeme"):
        raise InputError(f"found the method {method!r}; expected auto, perceptron or qpmeme")
    if method == "perceptron" and alone:
        raise InputError("the perceptron needs non-sites: give a second file or labels, or use qpmeme")
    if method == "perceptron" and (soft_margin or str(as_background(background)) != "uniform"):
        raise InputError("--soft-margin and --background go with --method qpmeme, not with the perceptron")
    if not 0 <= soft_margin < 1:
        raise InputError(
            f"found the soft margin {soft_margin}; expected a share of the sites, from 0 to below 1"
        )
    return method


def _features(codes: Codes, centre: Floats, palindromic: bool) -> Floats:
    """One-hot sites less `centre`, with 0 for a gap. A palindrome's are the mean of both strands."""
    features = np.vstack([np.eye(4) - centre, np.zeros(4)])[codes].reshape(len(codes), -1)
    return (features + features[:, ::-1]) / 2 if palindromic else features


def _scores(values: Floats, codes: Codes) -> Floats:
    padded = np.pad(values, ((0, 0), (0, 1)))
    return sum((row[column] for row, column in zip(padded, codes.T, strict=True)), np.zeros(len(codes)))


def _perceptron(codes: Codes, labels: NDArray[np.bool_], palindromic: bool, settle: bool) -> Trained:
    """With `settle`, if the perceptron gives up, find out whether any plane separates the examples."""
    points = np.insert(_features(codes, np.full(4, 0.25), palindromic), 0, 1, axis=1)
    points[~labels] *= -1
    weights, separated = perceptron(points)
    if settle and not separated:
        widest, _ = nearest_point(points, np.full(len(points), 2.0))
        if separated := bool((points @ widest).min() > 1e-12):
            weights = widest / abs(widest[1:]).max()
    values = weights[1:].reshape(-1, 4)
    return values, _best_threshold(_scores(values, codes), labels), separated


def _best_threshold(scores: Floats, labels: NDArray[np.bool_]) -> float:
    """Half-way between two scores, where sensitivity and specificity have their greatest sum."""
    levels, which = np.unique(scores.round(9), return_inverse=True)
    gains = np.bincount(which, np.where(labels, -1 / labels.sum(), 1 / (~labels).sum())).cumsum()
    return float(levels[gains.argmax() :][:2].mean())


def _qpmeme(
    codes: Codes, counts: Floats, frequencies: Floats, soft_margin: float, palindromic: bool
) -> Trained:
    """The scores of least variance over random sites, around 0, that give each site 1 (Djordjevic 2003)."""
    frequencies = (frequencies + frequencies[::-1]) / 2 if palindromic else frequencies
    roots = np.tile(np.sqrt(frequencies), codes.shape[1])
    caps = np.minimum(counts / counts.sum() / max(soft_margin, 1e-100), 2.0)
    nearest, margin = nearest_point(_features(codes, frequencies, palindromic) / roots, caps)
    if margin < 1e-6:
        raise InputError(
            "no matrix scores all these sites above the mean of random ones; check that they are aligned "
            "and on one strand, or let more of them fall short with --soft-margin"
        )
    return (nearest / roots / margin).reshape(-1, 4), _QPMEME_THRESHOLD, True


def _figures(margins: Floats, labels: NDArray[np.bool_], counts: Floats) -> dict[str, float]:
    sites, others = labels & np.isfinite(margins), ~labels & np.isfinite(margins)
    figures = {}
    for name, rows in (("sensitivity", sites), ("specificity", others)):
        if rows.any():
            figures[name] = float(np.average(((margins >= 0) == labels)[rows], weights=counts[rows]))
    return figures | ({"auroc": auroc(margins[sites], margins[others])} if len(figures) == 2 else {})


def _histogram(scores: Floats, labels: NDArray[np.bool_]) -> dict[str, Floats]:
    edges = np.histogram_bin_edges(scores.round(6), 30)
    classes = {"sites": scores[labels], "non-sites": scores[~labels]}
    shares = {
        name: np.histogram(own.round(6), edges)[0] / len(own) for name, own in classes.items() if len(own)
    }
    return {"score": (edges[1:] + edges[:-1]) / 2, **shares}
