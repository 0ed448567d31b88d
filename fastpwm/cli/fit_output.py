"""What all the `fastpwm fit` commands share: where the model, the report and the summary go."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import say
from fastpwm.cli.files import check_files
from fastpwm.fitting.result import Fit
from fastpwm.io.files import uncompressed_name

#: The options that `run_fit` takes.
fit_options = shared.together(
    shared.output,
    click.option(
        "--report", type=click.Path(dir_okay=False), help="Also draw a one-page report: .png, .svg or .pdf."
    ),
    click.option("--id", help="The model's ID.  [default: from the first input's name]"),
    shared.quiet,
)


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
    check_files(paths, output, *other_outputs, picture=picture)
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
