"""The options of the fits that take a table with one row per site."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.fit_input import sequence_column, where
from fastpwm.cli.fit_output import run_fit
from fastpwm.cli.options import Command
from fastpwm.fitting.aligned.prediction import energy_table
from fastpwm.fitting.result import Fit
from fastpwm.io.tables import write_table


def column_option(name: str, what: str) -> Callable[[Command], Command]:
    return click.option(f"--{name}", metavar="COLUMN", help=what)


site_options = shared.together(
    sequence_column,
    where,
    click.option("--positions", metavar="FIRST-LAST", help="Model only these positions, counted from 1."),
    click.option("--palindromic", is_flag=True, help="Treat each site and its reverse complement alike."),
    click.option("--folds", default=5, show_default=True, help="Parts for cross-validation; 0 for none."),
    shared.seed,
)
regression_options = shared.together(
    site_options,
    column_option(
        "groups",
        "Give each value of this column an intercept; none pools all rows.  "
        "[default: a column that tells repeated sequences apart]",
    ),
    click.option(
        "--reference", metavar="SITE", help="The site of energy 0.  [default: majority or best bases]"
    ),
    click.option("--pairs", metavar="adjacent|all|I-J,...", help="Add terms for these pairs of positions."),
    click.option(
        "--energies",
        type=click.Path(dir_okay=False),
        help="Also write a table of the energies and their standard errors.",
    ),
)
overdispersion = click.option(
    "--overdispersion/--no-overdispersion",
    default=True,
    show_default=True,
    help="Limit the weight of deeply read sites where counts scatter more than sampling explains.",
)


def run_regression(fit: Callable[..., Fit], table: str, options: dict[str, Any]) -> None:
    """`run_fit`, and the table that --energies asks for."""
    path, inputs = options.pop("energies"), [table, options.get("sequences")]

    def fit_and_list(**arguments: Any) -> Fit:
        result = fit(table, **arguments)
        write_table(path, energy_table(result), digits=6)
        return result

    run_fit(fit_and_list if path else partial(fit, table), inputs, options, [path])
