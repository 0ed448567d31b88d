"""Kernels that are compiled once per instruction set.

`vector.scan` is the module built from scan.pyx for the current backend, so look it up at each use.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fastpwm._kernels import cpu
from fastpwm.errors import InputError

_forced = os.environ.get("FASTPWM_BACKEND", "").lower()


@cache
def available_backends() -> tuple[str, ...]:
    """The backends that this installation can run here, fastest first."""
    names = ("avx512", "avx2", "neon", "portable")
    return tuple(name for name in names if cpu.supports(name) and find_spec(f"{__name__}.scan_{name}"))


def backend() -> str:
    """The backend in use: the fastest, unless FASTPWM_BACKEND names another."""
    if _forced and _forced not in available_backends():
        raise InputError(
            f"the backend {_forced!r} cannot run here; expected {' or '.join(available_backends())}"
        )
    return _forced or available_backends()[0]


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Force a backend in this process, for objects that are made and used inside the block."""
    global _forced
    previous, _forced = _forced, name
    try:
        yield
    finally:
        _forced = previous


if TYPE_CHECKING:
    from fastpwm._kernels.vector import alleles as alleles
    from fastpwm._kernels.vector import letters as letters
    from fastpwm._kernels.vector import scan as scan
    from fastpwm._kernels.vector import tails as tails
    from fastpwm._kernels.vector import tiles as tiles
else:
    _load = cache(import_module)

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        return _load(f"{__name__}.{name}_{backend()}")
