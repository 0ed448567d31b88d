"""The tree as a whole: the direction of imports, every command's help, and the API reference."""

import ast
import re
from pathlib import Path

import click
import pytest

import fastpwm
from fastpwm.cli.main import cli

PACKAGE = Path(fastpwm.__file__).parent
REFERENCE = Path(__file__).parent.parent / "docs" / "api.md"
#: A module may import from its own line and those below it.
LAYERS = [
    "cli __main__",
    "plot",
    "fitting discovery",
    "scanning",
    "io",
    "models sequences",
    "_kernels",
    "errors parallel __init__ __version__",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def imported(path):
    """The parts of fastpwm that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (name.split(".")[1] for name in names if name.startswith("fastpwm."))


def commands(group=cli, *words):
    context = click.Context(group)
    for name in group.list_commands(context):
        yield " ".join([*words, name])
        if isinstance(command := group.get_command(context, name), click.Group):
            yield from commands(command, *words, name)


def test_imports_point_down():
    upward = [
        (str(path), name)
        for path in PACKAGE.rglob("*.py")
        for name in imported(path)
        if DEPTH[name] < DEPTH[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    ]
    assert upward == []


@pytest.mark.parametrize("command", list(commands()))
def test_every_command_has_help(run, command):
    result = run(*command.split(), "--help")
    assert (result.status, result.err) == (0, "")
    assert result.out.startswith(f"Usage: fastpwm {command} ")


def test_the_reference_lists_exactly_the_public_names_and_commands():
    listed = re.findall(r"^\| \[`([\w ]+)", REFERENCE.read_text(encoding="utf-8"), re.MULTILINE)
    expected = {*fastpwm.__all__, *(f"fastpwm {command}" for command in commands())}
    assert {re.sub(" [A-Z].*", "", entry) for entry in listed} == expected
