"""Ordered collections of models with unique IDs."""

from __future__ import annotations

import copy
import html
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, Generic, TypeVar, overload

from fastpwm.errors import InputError
from fastpwm.models.exchange import is_biopython
from fastpwm.models.motif import Motif
from fastpwm.models.score_matrix import Model

MAX_MOTIFS = 100_000
_SHOWN = 12

M = TypeVar("M", bound=Model)


class Library(Sequence[M], Generic[M]):
    """Models in file order. Index by position, by ID, or by a name that only one of them has.

    A repeated ID gets the suffix _2, _3 and so on.
    """

    def __init__(self, models: Iterable[M]) -> None:
        self._models = list(models)
        if len(self._models) > MAX_MOTIFS:
            raise InputError(f"found {len(self._models):,} motifs; the limit is {MAX_MOTIFS:,}")
        self._by_id: dict[str, M] = {}
        taken = {model.id for model in self._models}
        suffixes: dict[str, int] = {}
        for index, model in enumerate(self._models):
            if (stem := model.id) in self._by_id:
                while model.id in taken:
                    suffixes[stem] = suffixes.get(stem, 1) + 1
                    model = copy.copy(model)
                    object.__setattr__(model, "id", f"{stem}_{suffixes[stem]}")
                taken.add(model.id)
            self._models[index] = self._by_id[model.id] = model

    def __len__(self) -> int:
        return len(self._models)

    def __iter__(self) -> Iterator[M]:
        return iter(self._models)

    def __contains__(self, item: object) -> bool:
        return any(item in (model, model.id, model.name) for model in self)

    def __repr__(self) -> str:
        shown = ", ".join(model.id for model in self._models[:3])
        return f"<Library of {len(self)}: {shown}{', ...' * (len(self) > 3)}>"

    def _repr_html_(self) -> str:
        shown = [
            model._repr_html_() if hasattr(model, "_repr_html_") else f"<div>{html.escape(repr(model))}</div>"
            for model in self._models[:_SHOWN]
        ]
        more = f", of which the first {_SHOWN} are shown" * (len(self) > _SHOWN)
        layout = "display: flex; flex-wrap: wrap; gap: 1em 2em"
        return f'<p>Library of {len(self):,}{more}</p><div style="{layout}">{"".join(shown)}</div>'

    @overload
    def __getitem__(self, key: int | str) -> M: ...
    @overload
    def __getitem__(self, key: slice) -> Library[M]: ...
    def __getitem__(self, key: int | str | slice) -> M | Library[M]:
        if isinstance(key, slice):
            return Library(self._models[key])
        if not isinstance(key, str):
            return self._models[key]
        if key in self._by_id:
            return self._by_id[key]
        named = [model for model in self if model.name == key]
        if len(named) == 1:
            return named[0]
        if named:
            raise KeyError(
                f"{len(named)} motifs are named {key}; use an ID: {', '.join(m.id for m in named)}"
            )
        raise KeyError(f"no motif has the ID or name {key}")

    def select(self, *patterns: str) -> Library[M]:
        """The models that match any pattern, in library order.

        A pattern is an ID, an ID without its version ("MA0139"), a name, or a wildcard pattern ("GATA*")
        over IDs and names. Letter case counts only to tell apart IDs. Each pattern must match something.
        """
        chosen: set[str] = set()
        for pattern in patterns:
            found = (
                [pattern] if pattern in self._by_id else [m.id for m in self if _matches(m, pattern.lower())]
            )
            if not found:
                raise InputError(
                    f"no motif has an ID or name matching {pattern!r}; `fastpwm info` lists them"
                )
            chosen.update(found)
        return Library(model for model in self if model.id in chosen)


def _matches(model: Model, pattern: str) -> bool:
    labels = (model.id.lower(), model.name.lower())
    stem, _, version = labels[0].rpartition(".")
    return (
        pattern in labels
        or (pattern == stem and version.isdigit())
        or any(fnmatchcase(label, pattern) for label in labels)
    )


#: One model or several, or Biopython's motifs. A result that has a `model` attribute, such as a fit,
#: stands for that model.
Models = Any


def as_library(models: Models) -> Library[Any]:
    """Whatever a user passes as `motifs`, as a library."""
    if isinstance(models, Library):
        library = models
    else:
        several = (
            isinstance(models, Iterable) and not isinstance(models, str | bytes) and not is_biopython(models)
        )
        items = [
            Motif.from_biopython(item) if is_biopython(item) else getattr(item, "model", item)
            for item in (models if several else [models])
        ]
        for item in items:
            if not hasattr(item, "score_matrices"):
                raise InputError(
                    f"found a {type(item).__name__} where motifs were expected; "
                    "use read_motifs for a file, Motif for a matrix or from_consensus for a word"
                )
        library = Library(items)
    if not library:
        raise InputError("no motifs were given")
    return library
