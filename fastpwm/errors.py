"""The exceptions and warnings that fastpwm raises about a user's input."""

from __future__ import annotations

import importlib
from types import ModuleType


class InputError(ValueError):
    """An argument or a file cannot be used. The message is one line and says what would work."""


class FormatError(InputError):
    """A file's content is wrong at a known place."""

    def __init__(self, source: str, line: int | None, problem: str) -> None:
        super().__init__(source, line, problem)
        self.source = source
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}, line {self.line}"
        return f"{place}: {self.problem}"


class MissingExtraError(ImportError):
    """A feature needs an optional dependency."""


class FastpwmWarning(UserWarning):
    """The result is right, but part of the input could not contribute to it."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {error.name}: run  pip install ".[{extra}]"  in the fastpwm source folder'
        ) from error
