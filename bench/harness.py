"""Declaring and measuring benchmarks.

A benchmark is a function in bench/cases. It takes a scale (0.01, 1 or 10 times a usual input), prepares its
input, and returns contenders by label. Labels that start with "fastpwm" are compared with all the others.

    @benchmark("Fit: PBM")
    def pbm(scale):
        return {"fastpwm": lambda: ..., "fastpwm command": command("fit", "pbm", ...), "NumPy": ...}
"""

from __future__ import annotations

import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

SCALES = {"tiny": 0.01, "usual": 1, "large": 10}
#: Repeat a contender until it has had this many seconds or runs, and keep its best time.
SECONDS, RUNS = 2.0, 200
_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the units of ru_maxrss

# A child's peak memory starts at its parent's, so commands are launched from a small process.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss)
sys.exit(status != 0)
"""


class Measurement(NamedTuple):
    seconds: float
    megabytes: float  # the peak of a command, or what a function adds to its input


@dataclass
class Program:
    """A contender that is a whole process, start-up included."""

    arguments: list[str]


@dataclass
class Share:
    """A slow contender that does only `share` of the work. Its time is scaled up to the whole."""

    contender: Callable[[], object] | Program
    share: float


Contender = Callable[[], object] | Program | Share
Benchmark = Callable[[float], dict[str, Contender]]
BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(title: str) -> Callable[[Benchmark], Benchmark]:
    return lambda function: BENCHMARKS.setdefault(title, function)


def python(*arguments: object) -> Program:
    return Program([sys.executable, *map(str, arguments)])


def command(*arguments: object) -> Program:
    """A fastpwm command. Pass "--threads", 1 unless threads are the subject."""
    return python("-m", "fastpwm", *arguments)


def measure(contender: Contender) -> Measurement:
    if isinstance(contender, Share):
        seconds, megabytes = measure(contender.contender)
        return Measurement(seconds / contender.share, megabytes)
    if isinstance(contender, Program):
        return _best(lambda: _run_program(contender))
    # In a fork, no contender inherits another's caches or peak memory.
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(_best(lambda: _run_function(contender))))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        raise RuntimeError(f"the contender's process ended with status {child.exitcode}") from None
    finally:
        child.join()


def _best(run: Callable[[], Measurement]) -> Measurement:
    runs = [run()]
    # A second run, unless the first was very long, leaves out compilation and cold caches.
    while len(runs) < RUNS and sum(r.seconds for r in runs) < SECONDS * (4 if len(runs) == 1 else 1):
        runs.append(run())
    return Measurement(min(r.seconds for r in runs), max(r.megabytes for r in runs))


def _run_function(function: Callable[[], object]) -> Measurement:
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.perf_counter()
    result = function()
    seconds = time.perf_counter() - start
    del result
    return Measurement(seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / _MEGABYTE)


def _run_program(program: Program) -> Measurement:
    launcher = [sys.executable, "-S", "-c", _LAUNCHER]
    done = subprocess.run([*launcher, *program.arguments], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(program.arguments)} failed: {done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return Measurement(seconds, peak / _MEGABYTE)
