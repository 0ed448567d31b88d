"""ProBound fits (Rube et al. 2022): one JSON object, JSON Lines of successive fits, or MotifCentral's list.

As a reader, this module gives each binding mode as a model of its own. `probound_whole` keeps the
modes of a fit together, with its non-specific binding.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastpwm.errors import FastpwmWarning, InputError
from fastpwm.io.files import PathLike, display_name, read_text, uncompressed_name
from fastpwm.io.json_values import parse_json
from fastpwm.io.motifs.source import Source
from fastpwm.models.energy import EnergyModel, Mode
from fastpwm.models.terms import MAX_WIDTH, Floats, Terms


def recognises(source: Source) -> bool:
    keys = ('"bindingModes"', '"modelSettings"', '"optimizerSetting"')
    is_json = source.head.startswith(("{", "[")) and '"format_version"' not in source.head[:200]
    return is_json and any(key in source.head for key in keys)


def parse(source: Source) -> list[EnergyModel]:
    """One model for each sequence-specific binding mode."""
    return _read(source, _Fit.separate)


def parse_whole(source: Source) -> list[EnergyModel]:
    """One model for each fit."""
    return _read(source, lambda fit: [fit.whole()])


def read_probound(path: PathLike, *, experiment: int = 0, column: int | None = None) -> EnergyModel:
    """Read a ProBound fit as one model: all binding modes, their activities and non-specific binding.

    Parameters
    ----------
    experiment, column : int
        The 0-based count table, and its column (the round), whose activities set the modes' strengths.
        The default column is the last one that was modelled.
    """
    source = Source(read_text(path), display_name(path), uncompressed_name(path).stem)
    models = _read(source, lambda fit: [fit.whole(experiment, column)])
    if len(models) > 1:
        raise source.error(None, f"found {len(models)} models; expected one (read_motifs reads them all)")
    return models[0]


def _read(source: Source, convert: Callable[[_Fit], list[EnergyModel]]) -> list[EnergyModel]:
    models = []
    for line, content in _fits(source):
        with source.at(line):
            try:
                models += convert(_Fit(source, content))
            except KeyError as error:
                raise InputError(f"found no {error} in this ProBound model, which needs it") from None
            except (TypeError, AttributeError, IndexError):
                raise InputError("the settings and coefficients are not laid out as ProBound's") from None
    if not models:
        raise source.error(None, "found an empty list; expected ProBound models")
    return models


def _fits(source: Source) -> list[tuple[int | None, Any]]:
    lines = [(number, line.strip()) for number, line in enumerate(source.lines, 1) if line.strip()]
    if len(lines) < 2 or not (lines[0][1].startswith("{") and lines[0][1].endswith("}")):
        content = parse_json(source.text, source.name)
        return [(None, fit) for fit in (content if isinstance(content, list) else [content])]
    fits: list[tuple[int | None, Any]] = [(n, parse_json(line, source.name, n)) for n, line in lines]
    try:
        # ProBound's "logLikelihood" is the loss that it minimises. Among equals, the later fit wins.
        return [min(reversed(fits), key=lambda fit: float(fit[1]["metadata"]["logLikelihood"]))]
    except (KeyError, TypeError, ValueError):
        return fits


class _Fit:
    def __init__(self, source: Source, content: Any) -> None:
        self.source = source
        self.settings, self.coefficients = content["modelSettings"], content["coefficients"]
        self.metadata = content.get("metadata", {})
        self.id = str(self.metadata.get("fit_id", source.stem))
        self.factors = "::".join(factor["gene_symbol"] for factor in self.metadata.get("factors", []))
        self.order, self.rna = source.base_order(list(self.settings.get("letterOrder", "ACGT")), 1)
        self.modes = self.settings["bindingModes"]
        self.used = [k for k, mode in enumerate(self.modes) if mode.get("includeComponent", True)]
        if wrong := [mode["size"] for mode in self.modes if mode["size"] not in range(MAX_WIDTH + 1)]:
            raise InputError(f"found the size {wrong[0]!r}; expected a whole number from 0 to {MAX_WIDTH}")
        self.specific = [k for k in self.used if self.modes[k]["size"]]
        if not self.specific:
            raise InputError("found no sequence-specific binding mode; expected one of size 1 or more")

    def separate(self) -> list[EnergyModel]:
        models = []
        for number, k in enumerate(self.specific, 1):
            mode = self._mode(k)
            label = self.id if len(self.specific) == 1 else f"{self.id}.mode{number}"
            models.append(replace(self._model([mode], [k]), id=label, name=self.factors or mode.name))
        return models

    def whole(self, experiment: int = 0, column: int | None = None) -> EnergyModel:
        table, enrichment = (self._setting(key, experiment) for key in ("countTable", "enrichmentModel"))
        if column is None:
            column = table.get("modeledColumns", [-1])[-1]
        listed = enrichment.get("bindingModes", [-1])
        activities = {
            k: self._activity(k, experiment, column) for k in self.used if listed == [-1] or k in listed
        }
        chosen = [k for k in self.specific if activities.get(k, -math.inf) > -math.inf]
        if not chosen:
            raise InputError(f"experiment {experiment} uses no sequence-specific binding mode")
        model = self._model([replace(self._mode(k), offset=-activities[k]) for k in chosen], chosen)
        lost = {
            "interactions between modes": self.settings.get("bindingModeInteractions"),
            "position bias": any(self.modes[k].get("positionBias") for k in chosen),
            "chemical modifications": enrichment.get("modifications"),
            "the modes that this experiment does not use": chosen != self.specific,
        }
        per_read = np.logaddexp.reduce([a for k, a in activities.items() if k not in self.specific])
        if per_read > -math.inf:
            # ProBound adds this once per read, and slides the main mode over the read and its flanks.
            length = table.get("variableRegionLength", -math.inf)
            windows = length + 2 * self.modes[chosen[0]].get("flankLength", 0) - model.width + 1
            lost["non-specific binding, for want of a read length"] = windows < 1
            if windows >= 1:
                model = replace(model, nonspecific=math.log(windows * (1 if model.rna else 2)) - per_read)
        if left_out := ", ".join(what for what, present in lost.items() if present):
            warnings.warn(f"{self.source.name}: left out {left_out}", FastpwmWarning, stacklevel=2)
        return model

    def _setting(self, key: str, experiment: int) -> dict[str, Any]:
        entries = self.settings.get(key) or [{}] * (experiment + 1)
        if not 0 <= experiment < len(entries):
            raise InputError(f"found no experiment {experiment}; expected 0 to {len(entries) - 1}")
        return dict(entries[experiment])

    def _model(self, modes: list[Mode], chosen: list[int]) -> EnergyModel:
        forward_only = self.rna or all(self.modes[k].get("singleStrand") for k in chosen)
        return EnergyModel(modes, id=self.id, name=self.factors, rna=forward_only, metadata=self.metadata)

    def _activity(self, k: int, experiment: int, column: int) -> float:
        """ln of the factor on all sites of mode k."""
        by_experiment = self.coefficients["bindingModes"][k].get("activity")
        if not by_experiment:
            return 0.0
        if experiment >= len(by_experiment) or not -1 <= column < len(by_experiment[experiment]):
            raise InputError(f"binding mode {k} has no activity for experiment {experiment}, column {column}")
        value = float(_numbers([by_experiment[experiment][column]], (1,), f"binding mode {k}'s activity")[0])
        if self.modes[k].get("fitLogActivity", True):
            return value
        return math.log(value) if value > 0 else -math.inf

    def _mode(self, k: int) -> Mode:
        values, width, order = self.coefficients["bindingModes"][k], int(self.modes[k]["size"]), self.order
        singles = _numbers(values["mononucleotide"], (width, 4), f"binding mode {k}'s mononucleotide list")
        pairs: dict[tuple[int, int], Floats] = {}
        # One list for each distance, position by position, with the earlier base the more significant.
        for distance, flat in enumerate(values.get("dinucleotide", []), 1):
            tables = _numbers(flat, (width - distance, 4, 4), f"binding mode {k}'s dinucleotide list")
            pairs |= {(i, i + distance): t[order][:, order] for i, t in enumerate(tables) if t.any()}
        name = str(self.modes[k].get("componentName", f"Binding mode {k}"))
        return Mode(-Terms(singles[:, order], pairs), name=name)


def _numbers(values: list[Any], shape: tuple[int, ...], what: str) -> Floats:
    if wrong := [value for value in values if type(value) not in (int, float) or abs(value) > 1e300]:
        raise InputError(f"found {str(wrong[0])[:40]!r} in {what}; expected a number")
    if len(values) != math.prod(shape):
        raise InputError(f"found {len(values)} values in {what}; expected {math.prod(shape)}")
    return np.array(values, dtype=np.float64).reshape(shape)
