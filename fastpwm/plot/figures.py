"""Making and saving figures, without pyplot's global state or a display."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fastpwm.errors import InputError, import_extra
from fastpwm.io.files import PathLike, staged_path

FORMATS = ("png", "svg", "pdf")

#: Keyword arguments for any label that comes from a user, so that "$x$" is not typeset as mathematics.
LITERAL = {"parse_math": False, "usetex": False}


def new_figure(width: float, height: float, **options: Any) -> Any:
    """A matplotlib figure, of a size in inches, that a notebook also shows."""
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=(width, height), **options)
    # IPython knows how to show figures only once pyplot has been used.
    figure._repr_png_ = lambda: _png(figure)
    return figure


def _png(figure: Any) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png")
    return buffer.getvalue()


def figure_format(path: PathLike) -> str:
    """The format that a file's extension names. Call it early, to refuse a bad name before slow work."""
    format = Path(path).suffix.lower()[1:]
    if format not in FORMATS:
        raise InputError(f"cannot tell the picture format of {path}; end its name in .png, .svg or .pdf")
    return format


def save_figure(figure: Any, path: PathLike | None) -> Any:
    """Return the figure, and write it if there is a path: all or nothing, and the same bytes every time."""
    if path is not None:
        save_pages([figure], path)
    return figure


def save_pages(figures: Iterable[Any], path: PathLike) -> None:
    """Write figures as the pages of a PDF, each as soon as it is made. PNG and SVG hold one."""
    format = figure_format(path)
    settings = {"svg.hashsalt": "fastpwm", "pdf.fonttype": 42}
    with (
        import_extra("matplotlib", "plot").rc_context(settings),
        staged_path(path) as staged,
        warnings.catch_warnings(),
    ):
        # A letter that the font lacks is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        if format == "pdf":
            from matplotlib.backends.backend_pdf import PdfPages

            with PdfPages(staged, metadata={"CreationDate": None}) as pages:
                for figure in figures:
                    pages.savefig(figure)
            return
        figure, *others = figures
        if others:
            raise InputError(f"{path} can hold only one page; write a .pdf")
        figure.savefig(staged, format=format, dpi=150, metadata={"Date": None} if format == "svg" else None)
