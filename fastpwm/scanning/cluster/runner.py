"""Running a task over shards, with its results sent back or kept as Parquet parts."""

from __future__ import annotations

import os
import pickle
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastpwm import __version__
from fastpwm.errors import InputError, import_extra
from fastpwm.io.files import PathLike, open_output
from fastpwm.models.background import Background, BackgroundLike
from fastpwm.models.markov import MAX_ORDER
from fastpwm.scanning.cluster import FEW, MANY, executor_map
from fastpwm.scanning.cluster.shards import Shard, cut, digest, once_per_process
from fastpwm.scanning.composition import counted_background, is_auto, resolve_background
from fastpwm.sequences.chunks import Source
from fastpwm.sequences.intervals import Integers

SHARD_SIZE = 1 << 23


class Task(Protocol):
    """What is done with each shard. It is pickled once, and unpickled once by each worker."""

    name: str

    def limits(self, source: Source, size: int | None) -> tuple[int, int]:
        """The bases and records of a shard, given the size that the user asked for."""

    def fingerprint(self) -> list[Any]:
        """All that the results depend on besides the shard, in a form that `digest` takes."""

    def run(self, shard: Shard) -> Any: ...

    def to_table(self, shard: Shard, result: Any) -> Any: ...

    def from_table(self, shard: Shard, table: Any) -> Any: ...


class Part(NamedTuple):
    """One shard's file. It is marked with the run's key and the hash of the shard."""

    path: Path
    key: str
    content: str

    @property
    def mark(self) -> bytes:
        return f"{self.key} {self.content}".encode()

    def is_finished(self) -> bool:
        parquet = import_extra("pyarrow.parquet", "arrow")
        if not os.path.lexists(self.path):
            return False
        try:
            if (parquet.read_schema(self.path).metadata or {}).get(b"fastpwm") == self.mark:
                return True
        except (OSError, ValueError):
            pass
        raise InputError(f"{self.path} is damaged or not a part of this run; move it away and run again")

    def read(self) -> Any:
        with import_extra("pyarrow.parquet", "arrow").ParquetFile(self.path) as file:
            return file.read()

    def write(self, table: Any) -> None:
        from fastpwm.io.arrow import write_tables

        if not self.path.parent.is_dir():
            raise InputError(f"a worker cannot see {self.path.parent}; parts need a shared file system")
        if not self.is_finished():
            with open_output(self.path) as stream:
                write_tables(
                    stream, table.replace_schema_metadata({"fastpwm": self.mark}), [table], "parquet"
                )


@dataclass(frozen=True)
class Cluster:
    """Where shards run, where their results are kept, and their size: the options of these names."""

    executor: Any = None
    parts: PathLike | None = None
    shard_size: int | None = None

    def __post_init__(self) -> None:
        size = self.shard_size
        if size is not None and (not isinstance(size, Integral) or not 100 <= int(size) <= 1 << 31):
            raise InputError(f"found the shard size {size!r}; expected a whole number from 100 to 2^31")
        if self.parts is not None:
            import_extra("pyarrow.parquet", "arrow")
            if os.path.lexists(self.parts) and not os.path.isdir(self.parts):
                raise InputError(f"{self.parts} is a file; expected a folder for the parts")

    def background(self, background: BackgroundLike | PathLike, source: Source, order: int = 0) -> Background:
        """Like `resolve_background`, with the words of "auto" counted by the workers."""
        if not (is_auto(background) and 0 <= order <= MAX_ORDER):
            return resolve_background(background, source, order=order)
        genome, count = source.for_background(), partial(Shard.word_counts, length=order + 1)
        counts = executor_map(
            self.executor, count, cut(genome, self.shard_size or SHARD_SIZE), _ahead(genome)
        )
        return counted_background(sum(counts, np.zeros(4 ** (order + 1), np.int64)))

    def results(self, task: Task, source: Source) -> Iterator[tuple[Shard, Integers, Any]]:
        """Each shard in order, with its counts of A, C, G and T and its result."""
        shards = partial(cut, source, *task.limits(source, self.shard_size))
        if self.parts is None:
            results = executor_map(self.executor, partial(_run, _packed(task)), shards(), FEW)
            return ((shard, *result) for shard, result in zip(shards(), results, strict=True))
        written = zip(shards(), self.write(task, source)[1], strict=True)
        return ((shard, counts, task.from_table(shard, part.read())) for shard, (counts, part) in written)

    def write(self, task: Task, source: Source) -> tuple[Path, Iterator[tuple[Integers, Part]]]:
        """The run's own folder, and each shard's counts and part as soon as it is there."""
        assert self.parts is not None
        shards = partial(cut, source, *task.limits(source, self.shard_size))
        ahead = _ahead(source)
        surveys = list(executor_map(self.executor, _survey, shards(), ahead))
        key = digest(__version__, task.fingerprint(), [content for _, content in surveys])
        folder = Path(self.parts).absolute() / f"{task.name}-{key[:16]}"
        folder.mkdir(parents=True, exist_ok=True)
        parts = [
            Part(folder / f"part-{n:08}.parquet", key, content) for n, (_, content) in enumerate(surveys)
        ]
        finished = [part.is_finished() for part in parts]
        missing = (
            (shard, part) for shard, part, done in zip(shards(), parts, finished, strict=True) if not done
        )

        def in_order() -> Iterator[tuple[Integers, Part]]:
            written = executor_map(self.executor, partial(_write, _packed(task)), missing, ahead)
            for (counts, _), part, done in zip(surveys, parts, finished, strict=True):
                yield counts, part if done else next(written)

        return folder, in_order()


def _ahead(source: Any) -> int:
    return MANY if getattr(source, "genome", source).path else FEW


def _packed(task: Task) -> bytes:
    return zlib.compress(pickle.dumps(task), 1)


@once_per_process
def _prepared(packed: bytes) -> Task:
    return pickle.loads(zlib.decompress(packed))


def _survey(shard: Shard) -> tuple[Integers, str]:
    shard = shard.loaded()
    return shard.word_counts(), shard.content()


def _run(packed: bytes, shard: Shard) -> tuple[Integers, Any]:
    shard = shard.loaded()
    return shard.word_counts(), _prepared(packed).run(shard)


def _write(packed: bytes, job: tuple[Shard, Part]) -> Part:
    task, shard, part = _prepared(packed), job[0].loaded(), job[1]
    if shard.content() != part.content:
        raise InputError(f"{shard.file and shard.file.path} changed during the run, or differs among workers")
    part.write(task.to_table(shard, task.run(shard)))
    return part
