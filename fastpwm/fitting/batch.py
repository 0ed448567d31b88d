"""Many independent fits, on any executor."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from fastpwm.errors import InputError
from fastpwm.scanning.cluster import MANY, executor_map


def fit_many(
    fit_function: Callable[..., Any],
    inputs: Iterable[Any],
    *,
    executor: Any = None,
    keep_going: bool = False,
    **options: Any,
) -> list[Any]:
    """Fit each input, and return the fits in order.

    Parameters
    ----------
    fit_function
        `fit_pbm`, `fit_selex` and the like, or any function that the executor can send to its workers.
    inputs
        The first argument of each fit, or a tuple of its positional arguments. Workers read a `Path`
        themselves, so it has to be the same file on every machine.
    executor : optional
        A `concurrent.futures` executor or a Dask client. A fit there has one thread unless `threads` is
        given. By default the fits run here, one after another.
    keep_going : bool
        Where an input cannot be read or fitted, put the `InputError` in its place rather than raise it.
    **options
        Passed to every fit.
    """
    if isinstance(inputs, str | bytes | os.PathLike) or hasattr(inputs, "keys"):
        raise InputError(
            f"found a {type(inputs).__name__} as the inputs; expected a list with one for each fit"
        )
    jobs = (item if isinstance(item, tuple) else (item,) for item in inputs)
    if executor is not None:
        jobs = (_absolute(job) for job in jobs)
        if "threads" in inspect.signature(fit_function).parameters:
            options.setdefault("threads", 1)
    fit = partial(_fit, partial(fit_function, **options), keep_going)
    return list(executor_map(executor, fit, enumerate(jobs), MANY))


def _absolute(value: Any) -> Any:
    """Workers have their own working directory."""
    if type(value) in (list, tuple):
        return type(value)(map(_absolute, value))
    return Path(value).absolute() if isinstance(value, os.PathLike) else value


def _fit(function: Callable[..., Any], keep_going: bool, job: tuple[int, tuple[Any, ...]]) -> Any:
    try:
        return function(*job[1])
    except (InputError, OSError) as cause:
        error = InputError(f"inputs[{job[0]}]: {cause}")
        if keep_going:
            return error
        raise error from cause
