"""The `fastpwm` entry point: finds commands, and turns failures into one line and an exit status."""

from __future__ import annotations

import atexit
import gc
import importlib
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from fastpwm import __version__
from fastpwm.errors import FastpwmWarning, InputError, MissingExtraError


class PackageGroup(click.Group):
    """A group with one command per public module of a package, imported only when needed."""

    def __init__(self, *args: Any, package: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self.package).__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{self.package}.{cmd_name}").command


@click.group(
    cls=PackageGroup,
    package="fastpwm.cli.commands",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="fastpwm")
def cli() -> None:
    """Scan, fit and discover models of how proteins recognise DNA."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command. Exits with 0, 1 for bad input, 2 for misuse, or 130 when interrupted."""
    # Our own pool supplies the parallelism; idle BLAS threads would only spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Exiting normally lets a job that is killed by a scheduler remove its unfinished output.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    # Nearly all objects are those of imports, which last to the end: looking for garbage among them is waste.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", FastpwmWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(f"fastpwm: {message}", err=True)
            with cli.make_context(
                "fastpwm", list(sys.argv[1:] if arguments is None else arguments)
            ) as context:
                cli.invoke(context)
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except KeyboardInterrupt:
        _fail("interrupted", 130)
    except BrokenPipeError:
        _discard_output()
    except (InputError, MissingExtraError) as error:
        _fail(str(error), 1)
    except OSError as error:
        if error.filename is None:
            _discard_output()
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error), 1)
    except MemoryError:
        _fail("out of memory", 1)
    sys.exit(0)


def _discard_output() -> None:
    """Keep Python from complaining at exit about buffered output that cannot be written."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"fastpwm: error: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
