"""Work on any executor. The modules here cut genomes into shards and run scans and occupancy on them."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from fastpwm.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

#: The most tasks under way when each carries bases or hits, and when they are all small.
FEW, MANY = 64, 1024


def executor_map(executor: Any, function: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Like `executor.map`, with at most `ahead` tasks under way. Without an executor they run here."""
    if executor is None:
        yield from map(function, items)
        return
    if not hasattr(executor, "submit"):
        raise InputError(
            f"found executor={executor!r}; expected a concurrent.futures executor or a Dask client"
        )
    # A Dask client's own futures leave each result on its worker until it is wanted.
    is_client = hasattr(executor, "get_executor")
    submit = partial(executor.submit, pure=False) if is_client else executor.submit
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(submit(_call, partial(function, item), os.urandom(8)))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            (future.release if is_client else future.cancel)()


def _call(function: Callable[[], R], unique: bytes) -> R:
    """Dask would reuse the result of an equal call, although the files may have changed since."""
    return function()
