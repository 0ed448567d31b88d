"""Running the suite, and comparing and drawing its results."""

from __future__ import annotations

import importlib
import json
import pkgutil
import platform
import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import click

import fastpwm
from bench import cases
from bench.data import Unavailable
from bench.harness import BENCHMARKS, SCALES, measure
from fastpwm.plot.figures import new_figure, save_figure

#: Measurements by benchmark and size, then by contender.
Results = dict[str, dict[str, dict[str, float]]]


@click.group()
def main() -> None:
    """Time fastpwm beside its NumPy references and its peers."""


@main.command()
@click.argument("patterns", nargs=-1)
@click.option("--size", "sizes", type=click.Choice(list(SCALES)), multiple=True, default=["usual"])
@click.option("--only", default="", help="Time only the contenders that match this pattern.")
@click.option("-o", "--output", type=Path, help="Write the results here, as JSON.")
def run(patterns: tuple[str, ...], sizes: tuple[str, ...], only: str, output: Path | None) -> None:
    """Run the benchmarks whose titles match any of PATTERNS, or all of them."""
    warnings.simplefilter("ignore", fastpwm.FastpwmWarning)
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")
    titles = [title for title in BENCHMARKS if re.search("|".join(patterns), title, re.IGNORECASE)]
    if not titles:
        raise click.UsageError(f"no benchmark matches; the titles are {'; '.join(BENCHMARKS)}")
    machine = {"platform": platform.platform(), "backend": fastpwm.backend(), "version": fastpwm.__version__}
    results: Results = {}
    failed = []
    for title in titles:
        for size in sizes:
            click.echo(key := f"{title} ({size})")
            try:
                contenders = BENCHMARKS[title](SCALES[size])
            except Unavailable as reason:
                click.echo(f"  skipped: {reason}")
                continue
            chosen = {label: contender for label, contender in contenders.items() if re.search(only, label)}
            results[key] = {}
            for label, contender in chosen.items():
                try:
                    results[key][label] = measure(contender)._asdict()
                except RuntimeError as failure:
                    click.echo(f"  {label} FAILED: {failure}")
                    failed.append(f"{label} in {key}")
            _show(results[key])
            if output:
                output.write_text(json.dumps({"machine": machine, "results": results}, indent=1))
    if failed:
        raise click.ClickException(f"these failed: {'; '.join(failed)}")


def _show(measured: dict[str, dict[str, float]]) -> None:
    for label, own in measured.items():
        ratios = ", ".join(f"{ratio:.3g}x {other}" for other, ratio in _ratios(measured, label).items())
        click.echo(f"  {label:<28}{own['seconds']:>11.4g} s{own['megabytes']:>7.0f} MB  {ratios}")


def _ratios(measured: dict[str, dict[str, float]], label: str) -> dict[str, float]:
    """How many times as fast as each other contender one of fastpwm's is."""
    others = [other for other in measured if label.startswith("fastpwm") and not other.startswith("fastpwm")]
    return {other: measured[other]["seconds"] / measured[label]["seconds"] for other in others}


def _load(path: Path) -> Results:
    return json.loads(path.read_text())["results"]


@main.command()
@click.argument("before", type=Path)
@click.argument("after", type=Path)
def compare(before: Path, after: Path) -> None:
    """Show the change in time and memory between two runs. The peers' changes show the noise."""
    old, new = _load(before), _load(after)
    for key in filter(old.__contains__, new):
        click.echo(key)
        for label in filter(old[key].__contains__, new[key]):
            first, second = old[key][label], new[key][label]
            click.echo(
                f"  {label:<28}{first['seconds'] / second['seconds']:>6.2f}x as fast"
                f"{second['megabytes'] - first['megabytes']:>+7.0f} MB"
            )


@main.command()
@click.argument("results", type=Path)
@click.argument("picture", type=Path)
def chart(results: Path, picture: Path) -> None:
    """Draw each usual-sized benchmark's ratio to its fastest peer, and to NumPy."""
    points: dict[str, Any] = defaultdict(dict)
    for key, measured in _load(results).items():
        ratios = _ratios(measured, "fastpwm") if key.endswith("(usual)") and "fastpwm" in measured else {}
        peers = {
            name: ratio for name, ratio in ratios.items() if re.match("lightmotif|MOODS|memelite|Bio", name)
        }
        if peers:
            points[key[: -len(" (usual)")]]["Fastest peer"] = min(peers.values())
        if plain := ratios.get("NumPy") or ratios.get("NumPy/SciPy"):
            points[key[: -len(" (usual)")]]["NumPy reference"] = plain
    figure = new_figure(8, 1 + 0.3 * len(points), layout="constrained")
    axes = figure.subplots()
    for against, colour in (("Fastest peer", "#0072B2"), ("NumPy reference", "#999999")):
        found = [(ratios[against], row) for row, ratios in enumerate(points.values()) if against in ratios]
        axes.scatter([x for x, _ in found], [y for _, y in found], color=colour, label=against, zorder=2)
        for x, y in found:
            text = f"{x:,.0f}" if x >= 10 else f"{x:.1f}"
            axes.annotate(text, (x, y), (5, -3), textcoords="offset points", color=colour, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Times as fast, on one core", ylim=(len(points) - 0.5, -0.5))
    axes.set_yticks(range(len(points)), list(points))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="y", color="#eeeeee")
    axes.margins(x=0.11)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    save_figure(figure, picture)
