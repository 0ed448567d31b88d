"""Values along a genome, written as bedGraph or bigWig."""

from __future__ import annotations

import errno
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError, import_extra
from fastpwm.io import text
from fastpwm.io.files import PathLike, open_output, staged_path, uncompressed_name
from fastpwm.io.genome import Genome
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import Labels

FORMATS = ("bedgraph", "bigwig")
#: pybigtools lists the chromosomes in one node, whose count has 16 bits.
MAX_CHROMS = 65_535
_BIGWIG_SIGNATURE = (0x888FFC26).to_bytes(4, sys.byteorder)

# pybigtools 0.3 prints its errors, Ctrl-C among them, and returns as if all were well; on a full disk it may
# panic instead. In a process of its own it can be stopped and overheard, and it does not compete for the GIL.
_WRITER = """
import pickle, sys
from itertools import chain, repeat
receive = lambda: pickle.load(sys.stdin.buffer)
sys.path[:], path, lengths = receive()
import pybigtools
rows = (zip(repeat(name), *(memoryview(c).cast(k) for c, k in zip(columns, "IIf")))
        for name, *columns in iter(receive, None))
pybigtools.open(path, "w").write(lengths, chain.from_iterable(rows))
"""


class Intervals(NamedTuple):
    """Values on one chromosome, in order and without overlaps; 0-based and half-open."""

    chrom: str
    start: Integers
    end: Integers
    value: NDArray[np.float32]


def write_track(
    batches: Iterable[Intervals], genome: Genome, path: PathLike | None, format: str | None = None
) -> int:
    """Write the intervals and return their number. By default the file's extension sets the format."""
    suffix = uncompressed_name(path or "-").suffix.lower()
    if format is None and suffix in (".wig", ".bb", ".bigbed"):
        raise InputError(f"cannot write {suffix} files; expected bigWig (.bw) or bedGraph (.bedgraph)")
    format = format or ("bigwig" if suffix in (".bw", ".bigwig") else "bedgraph")
    if format.lower() not in FORMATS:
        raise InputError(f"found the format {format!r}; expected {' or '.join(FORMATS)}")
    if format.lower() == "bigwig":
        return _write_bigwig(batches, genome, Path(path or "-"))
    total = 0
    with open_output(path) as stream:
        for chrom, start, end, value in batches:
            chroms = text.labelled(Labels.of([chrom]), np.zeros(len(start), np.int32))
            stream.write(
                text.tab_separated(chroms, text.integers(start), text.integers(end), text.reals(value)).data
            )
            total += len(start)
    return total


def _write_bigwig(batches: Iterable[Intervals], genome: Genome, path: Path) -> int:
    import_extra("pybigtools", "bigwig")
    if path == Path("-") or uncompressed_name(path) != path or (path.exists() and not path.is_file()):
        raise InputError("a bigWig cannot be piped or compressed; give a file name that ends in .bw")
    if genome.lengths.max(initial=0) >= 2**32:
        raise InputError("a bigWig holds chromosomes of under 2^32 bases; write a bedGraph")
    total, chroms = 0, set()

    def messages(target: Path) -> Iterator[object]:
        nonlocal total
        yield sys.path, str(target), dict(zip(genome.names, genome.lengths.tolist(), strict=True))
        for chrom, start, end, value in batches:
            chroms.add(chrom)
            if len(chroms) > MAX_CHROMS:
                raise InputError(f"the limit for a bigWig is {MAX_CHROMS:,} sequences; write a bedGraph")
            total += len(start)
            yield chrom, start.astype(np.uint32).tobytes(), end.astype(np.uint32).tobytes(), value.tobytes()
        if not total:
            raise InputError("no position has a value, and a bigWig cannot be empty")
        yield None

    with staged_path(path) as staged:
        target = staged.with_suffix(".bw")  # pybigtools takes no other kind of name
        try:
            _run_writer(messages(staged.replace(target)), target)
            target.replace(staged)
        except BaseException:
            target.unlink(missing_ok=True)
            raise
    return total


def _run_writer(messages: Iterable[object], target: Path) -> None:
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    quiet = os.environ | {"RUST_BACKTRACE": "0", "OPENBLAS_NUM_THREADS": "1"}
    writer: Any = subprocess.Popen([sys.executable, "-I", "-c", _WRITER], env=quiet, **pipes)
    try:
        with suppress(BrokenPipeError):
            for message in messages:
                pickle.dump(message, writer.stdin)
    except BaseException:
        writer.kill()
        raise
    finally:
        said = writer.communicate()[0].decode(errors="replace").strip()
    with open(target, "rb") as file:  # the signature is written last, at both ends
        first = file.read(4)
        file.seek(max(file.seek(0, os.SEEK_END) - 4, 0))
        if writer.returncode or not first == file.read() == _BIGWIG_SIGNATURE:
            reason = f" ({said.splitlines()[-1]})" if said and "panicked" not in said else ""
            raise OSError(errno.EIO, f"pybigtools failed{reason}; is this disk or the temporary folder full?")
