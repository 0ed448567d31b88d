"""What every fit returns, and how it is saved."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import FormatError, InputError
from fastpwm.io.arrays import looks_like_array
from fastpwm.io.files import PathLike, display_name
from fastpwm.io.inputs import SequencesLike, read_sequences
from fastpwm.io.model_file import read_document, write_document
from fastpwm.io.tables import read_table
from fastpwm.models.library import Models, as_library
from fastpwm.models.motif import Motif
from fastpwm.models.terms import Floats, Terms

#: The assay of a model that came from elsewhere.
GENERIC = "generic"


class Panel(NamedTuple):
    """One plot of a report. `series` maps a label to the heights at `x`."""

    title: str
    x_label: str
    y_label: str
    x: ArrayLike
    series: Mapping[str, ArrayLike]
    style: Literal["points", "lines", "bars"] = "points"


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A binding model, and what the assay adds to it. It works wherever a motif does.

    Attributes
    ----------
    model : EnergyModel, or a score matrix for a classifier
        The protein's energies alone.
    assay : str
        The module of `fastpwm.fitting` that predicts and evaluates.
    parameters : dict
        What else a prediction needs, such as a baseline or the effect of position.
    statistics : dict
        Named figures about the data and the fit.
    notes : list of str
        Findings and warnings, for the summary.
    errors : list of Terms
        For each mode, the standard errors of its energies; inf where the data do not determine one.
    converged : bool
    matrix : Motif or None
        The best plain matrix, where it was fitted beside a richer model.
    observed, fitted : array or None
        The training data and the predictions for them. They are not saved.
    """

    model: Any
    assay: str = GENERIC
    _: KW_ONLY
    parameters: dict[str, Any] = field(default_factory=dict)
    statistics: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    errors: list[Terms] = field(default_factory=list)
    converged: bool = True
    matrix: Motif | None = None
    observed: Floats | None = None
    fitted: Floats | None = None

    def __repr__(self) -> str:
        return f"<Fit ({self.assay}{'' if self.converged else ', not converged'}) of {self.model!r}>"

    def predict(self, sequences: SequencesLike, **options: Any) -> Floats:
        """What the assay would measure for each sequence."""
        return self._call("predict", read_sequences(sequences), **options)

    def evaluate(self, *data: Any, assay: str | None = None, **options: Any) -> dict[str, float]:
        """Figures of agreement with data: files or tables, or sequences and their measurements.

        With `assay`, "pbm" or "generic", the model alone is judged as a matrix from another tool would be.
        Such a matrix is by default judged as "pbm" on a table that looks like a universal array.
        """
        if assay not in (None, "pbm", GENERIC):
            raise InputError(f"found the assay {assay!r}; expected 'pbm' or 'generic'")
        if assay is None and self.assay == GENERIC and len(data) == 1:
            data = (read_table(data[0], decimal=options.pop("decimal", None)),)
            is_array = "replicate" in options or looks_like_array(data[0], options.get("sequence_column"))
            assay = "pbm" if is_array and self.model.score_matrices()[0].physical else None
        if assay not in (None, self.assay):
            return Fit(self.model, assay).evaluate(*data, **options)
        return self._call("evaluate", *data, **options)

    def panels(self) -> list[Panel]:
        """The plots that a report shows beside the logos."""
        own = self._call("panels") if hasattr(assay_module(self.assay), "panels") else []
        if self.observed is None or self.fitted is None:
            return own
        return [*own, Panel("Training data", "predicted", "observed", self.fitted, {"": self.observed})]

    def summary(self) -> str:
        """The best sites, the figures and the findings, as lines of text."""
        modes = getattr(self.model, "modes", [self.model])
        rows = {
            f"mode {number}" if len(modes) > 1 else "best site": _described(mode)
            for number, mode in enumerate(modes, 1)
        }
        rows |= {name.replace("_", " "): _shown(value) for name, value in self.statistics.items()}
        width = max(map(len, rows))
        lines = [f"{self.model.id}: {self.assay} fit"]
        lines += [f"  {name:{width}}  {value}" for name, value in rows.items()]
        warning = [] if self.converged else ["The fit did not converge: its energies may be wrong."]
        return "\n".join([*lines, *self.notes, *warning])

    def save(self, path: PathLike | None) -> None:
        """Write a model file, which `load_fit` reads whole and `read_motifs` reads as the model."""
        section = {name: getattr(self, name) for name in _SAVED}
        section["errors"] = [{"singles": terms.singles, "pairs": dict(terms.pairs)} for terms in self.errors]
        section["matrix"] = None if self.matrix is None else self.matrix.values
        write_document(path, self.model, {"fit": section})

    def _call(self, name: str, *arguments: Any, **options: Any) -> Any:
        function = getattr(assay_module(self.assay), name)
        try:
            inspect.signature(function).bind(self, *arguments, **options)
        except TypeError as error:
            raise InputError(f"cannot {name} a {self.assay} model in this way: {error}") from None
        return function(self, *arguments, **options)


_SAVED = {"assay": str, "converged": bool, "statistics": dict, "notes": list, "parameters": dict}


def load_fit(path: PathLike) -> Fit:
    """Read what `Fit.save` wrote. From any other model file, the first model, with no assay."""
    (model, *_), sections = read_document(path)
    if "fit" not in sections:
        return Fit(model)
    try:
        section = sections["fit"]
        if not all(isinstance(section[name], kind) for name, kind in _SAVED.items()):
            raise TypeError("a value of the wrong type")
        matrix = section["matrix"]
        return Fit(
            model,
            errors=[Terms(**terms) for terms in section["errors"]],
            matrix=None if matrix is None else Motif(matrix, "energies", id=model.id, name=model.name),
            **{name: section[name] for name in _SAVED},
        )
    except (KeyError, TypeError, AttributeError, InputError) as error:
        raise FormatError(display_name(path), None, f"the fit section is damaged ({error})") from None


def as_fit(model: Fit | Models) -> Fit:
    """A fit as it is, or one motif or model as a fit with no assay."""
    if isinstance(model, Fit):
        return model
    if len(library := as_library(model)) > 1:
        raise InputError(f"found {len(library):,} motifs; expected one, so select it")
    return Fit(library[0])


def assay_module(assay: str) -> Any:
    """The module with an assay's `predict`, `evaluate` and, optionally, `panels`."""
    if assay in {module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])}:
        module = importlib.import_module(f"{__package__}.{assay}")
        if hasattr(module, "predict"):
            return module
    raise InputError(f"found the assay {assay!r}, which this release of fastpwm does not know")


def _described(mode: Any) -> str:
    terms = getattr(mode, "terms", None)
    site = getattr(mode, "consensus", None) or terms.best_site()[0]  # type: ignore[union-attr]
    traits = {"palindromic": getattr(mode, "palindromic", False), "pair terms": terms and terms.pairs}
    return ", ".join([site, *(trait for trait, holds in traits.items() if holds)])


def _shown(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)
