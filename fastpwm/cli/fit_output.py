"""What all the `fastpwm fit` commands share: where the model, the report and the summary go."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import say
from fastpwm.cli.motif_input import Command
from fastpwm.errors import InputError, import_extra
from fastpwm.fitting.result import Fit
from fastpwm.io.files import refuse_overwriting, uncompressed_name
from fastpwm.plot.figures import figure_format

_OPTIONS = [
    shared.output,
    click.option(
        "--report", type=click.Path(dir_okay=False), help="Also draw a one-page report: .png, .svg or .pdf."
    ),
    click.option("--id", help="The model's ID.  [default: from the first input's name]"),
    shared.quiet,
]


def fit_options(command: Command) -> Command:
    """Add the options that `run_fit` takes."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def run_fit(
    fit: Callable[..., Fit],
    inputs: Iterable[str | None],
    options: dict[str, Any],
    other_outputs: Iterable[str | None] = (),
) -> Fit:
    """Check the outputs, call `fit` with the options that are not `fit_options`, and write the results.

    `other_outputs` are checked too, and left for the caller to write.
    """
    output, picture, label, quiet = (options.pop(key) for key in ("output", "report", "id", "quiet"))
    paths = [path for path in inputs if path]
    targets = list(filter(None, (output or "-", picture, *other_outputs)))
    for target in targets:
        if sum(os.path.realpath(target) == os.path.realpath(other) for other in targets) > 1:
            raise InputError(f"{target} would hold two outputs; choose two names")
        refuse_overwriting(target, paths)
        if not os.path.isdir(folder := os.path.dirname(target) or "."):
            raise InputError(f"cannot write {target}: there is no folder {folder}")
    if picture:
        figure_format(picture)
        import_extra("matplotlib", "plot")
    result = fit(**options)
    label = label or ("model" if paths[0] == "-" else "_".join(uncompressed_name(paths[0]).stem.split()))
    matrix = result.matrix and replace(result.matrix, id=label)
    result = replace(result, model=replace(result.model, id=label), matrix=matrix)
    result.save(output)
    if picture:
        from fastpwm.plot.report import report

        report(result, picture)
    say(result.summary(), quiet)
    if quiet and not result.converged:
        say("fastpwm: the fit did not converge", quiet=False)
    return result
