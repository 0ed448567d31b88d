"""fastpwm's own model files: versioned JSON that round-trips exactly.

Every release must read the files of all earlier ones. So the fields are spelled out in `_LAYOUTS`, apart from
the classes, and a new field or a new meaning needs a new `FORMAT_VERSION`. New sections do not.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastpwm.errors import FormatError, InputError
from fastpwm.io.files import PathLike, display_name, read_text, write_text
from fastpwm.io.json_values import decode, encode, format_json, parse_json, spelled
from fastpwm.models.dinucleotide import DinucleotideMotif
from fastpwm.models.energy import EnergyModel, Mode, Spacer
from fastpwm.models.library import Models, as_library
from fastpwm.models.motif import Motif
from fastpwm.models.score_matrix import ScoreMatrix
from fastpwm.models.terms import Terms

FORMAT_VERSION = 1


class Document(NamedTuple):
    """The content of a model file: models, and named sections that fits and ensembles keep beside them."""

    models: list[Any]
    sections: dict[str, Any]


def save_model(model: Models, path: PathLike | None) -> None:
    """Write a motif, score matrix or energy model, or a list of them, so that it reads back exactly."""
    write_document(path, model)


def load_model(path: PathLike) -> Any:
    """Read the one model of a file that `save_model` or a fit wrote. `read_motifs` reads several."""
    models = read_document(path).models
    if len(models) > 1:
        problem = f"found {len(models)} models; expected one (read_motifs reads them all)"
        raise FormatError(display_name(path), None, problem)
    return models[0]


def parse_models(text: str, source: str) -> list[Any]:
    """The models in the text of a model file. `source` names it in messages."""
    return parse_document(text, source).models


def write_document(path: PathLike | None, models: Models, sections: Mapping[str, Any] | None = None) -> None:
    """Write models with sections, which may hold text, numbers, NumPy arrays, lists, tuples and mappings."""
    write_text(path, format_document(models, sections))


def read_document(path: PathLike) -> Document:
    """Read the models and the sections of a model file."""
    return parse_document(read_text(path), display_name(path))


def format_document(models: Models, sections: Mapping[str, Any] | None = None) -> str:
    """The text that `write_document` writes."""
    document = {"format": "fastpwm", "format_version": FORMAT_VERSION}
    document["models"] = [_write_model(model) for model in as_library(models)]
    if sections:
        document["sections"] = encode(sections)
    return format_json(document) + "\n"


def parse_document(text: str, source: str) -> Document:
    """The content of the text of a model file."""
    document = parse_json(text, source)
    try:
        if not isinstance(document, dict) or "format_version" not in document:
            raise InputError("found no format_version; expected a fastpwm model (read_motifs reads others)")
        version = _INTEGER.read(document.pop("format_version"), "format_version")
        if version > FORMAT_VERSION:
            raise InputError(
                f"found format_version {version}, from a newer fastpwm; "
                f"this release reads up to version {FORMAT_VERSION}, so upgrade it"
            )
        if version < 1 or document.pop("format", "fastpwm") != "fastpwm":
            raise InputError("found another format or version; expected a fastpwm model of version 1")
        content: Document = _DOCUMENT.read(document, "")
        if not content.models:
            raise InputError("found no models; expected one or more")
    except InputError as error:
        raise FormatError(source, None, str(error)) from None
    except RecursionError:
        raise FormatError(source, None, "the JSON is nested too deeply to be a model") from None
    return content


class _Field(NamedTuple):
    """How one kind of value is written, and how it is read and checked at a named place in the file."""

    write: Callable[[Any], Any]
    read: Callable[[Any, str], Any]


def _wrong(value: Any, place: str, expected: str) -> InputError:
    shown = json.dumps(value)
    return InputError(f"{place}: found {shown[:40]}{'...' * (len(shown) > 40)}; expected {expected}")


def _plain(kind: type, expected: str) -> _Field:
    def read(value: Any, place: str) -> Any:
        if type(value) is not kind:
            raise _wrong(value, place, expected)
        return value

    return _Field(kind, read)


def _write_number(value: float) -> Any:
    if math.isnan(value):
        raise InputError("a model that holds NaN cannot be saved")
    return spelled(float(value))


def _read_number(value: Any, place: str) -> float:
    if value in ("inf", "-inf") or (type(value) in (int, float) and abs(value) < 1e308):
        return float(value)
    raise _wrong(value, place, 'a number, "inf" or "-inf"')


def _optional(field: _Field) -> _Field:
    return _Field(
        lambda value: None if value is None else field.write(value),
        lambda value, place: None if value is None else field.read(value, place),
    )


def _list_of(field: _Field, length: int | None = None) -> _Field:
    def read(value: Any, place: str) -> list[Any]:
        if not isinstance(value, list):
            raise _wrong(value, place, "a list")
        if length not in (None, len(value)):
            raise InputError(f"{place}: found {len(value)} values; expected {length}")
        return [field.read(item, f"{place}[{index}]") for index, item in enumerate(value)]

    return _Field(lambda values: [field.write(item) for item in values], read)


def _record(build: Callable[..., Any], required: int, **fields: _Field) -> _Field:
    """An object whose keys are attributes, and arguments of `build`. Only the first few are `required`."""

    def read(value: Any, place: str) -> Any:
        where = place or "the file"
        if not isinstance(value, dict):
            raise _wrong(value, where, "an object")
        if unknown := value.keys() - fields.keys():
            raise InputError(f"{where}: found the key {min(unknown)!r}; expected {', '.join(fields)}")
        if missing := [key for key in list(fields)[:required] if key not in value]:
            raise InputError(f"{where}: found no {missing[0]!r}, which is required")
        arguments = {key: fields[key].read(item, f"{place}.{key}".lstrip(".")) for key, item in value.items()}
        try:
            return build(**arguments)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None

    return _Field(lambda item: {key: field.write(getattr(item, key)) for key, field in fields.items()}, read)


def _read_free(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(content := decode(value), dict):
        raise _wrong(value, place, "an object")
    return content


class _Pair(NamedTuple):
    columns: tuple[int, int]
    values: Any


def _read_pairs(value: Any, place: str) -> dict[tuple[int, ...], Any]:
    pairs = {tuple(pair.columns): pair.values for pair in _PAIRS.read(value, place)}
    if len(pairs) != len(value):
        raise InputError(f"{place}: found a pair of columns twice; expected each once")
    return pairs


def _score_matrix(terms: Terms, **options: Any) -> ScoreMatrix:
    if any(np.isposinf(table).any() for table in (terms.singles, *terms.pairs.values())):
        raise InputError('found the score "inf"; expected numbers, or "-inf" to rule a site out')
    return ScoreMatrix(terms, **options)


def _write_model(model: Any) -> dict[str, Any]:
    for label, (kind, layout) in _LAYOUTS.items():
        if isinstance(model, kind):
            fields = layout.write(model)
            return {"type": label, "id": fields["id"], "name": fields["name"], **fields}
    raise InputError(f"a {type(model).__name__} cannot be saved; expected a motif or an energy model")


def _read_model(value: Any, place: str) -> Any:
    if not isinstance(value, dict) or value.get("type") not in list(_LAYOUTS):
        found = value.get("type") if isinstance(value, dict) else value
        raise _wrong(found, place, f"a model whose type is {', '.join(_LAYOUTS)}")
    return _LAYOUTS[value.pop("type")][1].read(value, place)


_TEXT, _INTEGER, _FLAG = _plain(str, "text"), _plain(int, "a whole number"), _plain(bool, "true or false")
_NUMBER = _Field(_write_number, _read_number)
_MAYBE_NUMBER = _optional(_NUMBER)
_ROW = _list_of(_NUMBER, 4)
_FREE = _Field(encode, _read_free)
_PAIRS = _list_of(_record(_Pair, 2, columns=_list_of(_INTEGER, 2), values=_list_of(_ROW, 4)))
_TERMS = _record(
    Terms,
    1,
    singles=_list_of(_ROW),
    pairs=_Field(lambda pairs: _PAIRS.write(_Pair(*item) for item in pairs.items()), _read_pairs),
)
_SPACER = _record(Spacer, 2, after=_INTEGER, lengths=_list_of(_INTEGER), costs=_list_of(_NUMBER))
_MODE = _record(
    Mode, 1, terms=_TERMS, offset=_NUMBER, palindromic=_FLAG, spacer=_optional(_SPACER), name=_TEXT
)
_LABELS = {"id": _TEXT, "name": _TEXT}
_OF_MOTIFS = {"nsites": _MAYBE_NUMBER, "threshold": _MAYBE_NUMBER, "metadata": _FREE, **_LABELS}

_LAYOUTS: dict[str, tuple[type, _Field]] = {
    "motif": (Motif, _record(Motif, 2, kind=_TEXT, values=_list_of(_ROW), rna=_FLAG, **_OF_MOTIFS)),
    "dinucleotide": (
        DinucleotideMotif,
        _record(
            DinucleotideMotif,
            2,
            kind=_TEXT,
            values=_list_of(_list_of(_NUMBER, 16)),
            initial=_optional(_ROW),
            **_OF_MOTIFS,
        ),
    ),
    "scores": (
        ScoreMatrix,
        _record(
            _score_matrix, 1, terms=_TERMS, physical=_FLAG, rna=_FLAG, threshold=_MAYBE_NUMBER, **_LABELS
        ),
    ),
    "energy": (
        EnergyModel,
        _record(
            EnergyModel,
            1,
            modes=_list_of(_MODE),
            nonspecific=_MAYBE_NUMBER,
            mu=_MAYBE_NUMBER,
            rna=_FLAG,
            metadata=_FREE,
            **_LABELS,
        ),
    ),
}
_DOCUMENT = _record(
    lambda models, sections=None: Document(models, sections or {}),
    1,
    models=_list_of(_Field(_write_model, _read_model)),
    sections=_FREE,
)
