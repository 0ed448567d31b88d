"""Coded columns, in which tables of results hand over their rows with no Python object for each.

A column is an array of numbers, or text as (labels, an index into them per row) or (a label per row, None).
`io.arrow.as_table` takes the same form.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.io import text

Columns = Mapping[str, Any]

_SCIENTIFIC = ("pvalue", "qvalue", "prior")
#: Scores are rounded down, but these to the nearest, so that next to no change prints as 0.
_NEAREST = ("delta_score", "delta_log_z", "hit_fraction")


def decoded(column: Any) -> NDArray[Any]:
    """The column as an array, with text as strings."""
    if not isinstance(column, tuple):
        return column
    labels, indices = column
    return labels.array() if indices is None else labels.array()[indices]


def as_frame(columns: Columns) -> Any:
    """A data frame, in which indexed text is categorical."""
    import pandas as pd

    def series(column: Any) -> Any:
        if not isinstance(column, tuple) or column[1] is None:
            return decoded(column)
        codes, distinct = pd.factorize(column[0].array())
        return pd.Categorical.from_codes(codes.astype(np.int32)[column[1]], distinct)

    return pd.DataFrame({name: series(column) for name, column in columns.items()})


def as_fields(columns: Columns) -> dict[str, text.Column]:
    """Each column in the style in which it is printed."""
    return {name: _field(name, column) for name, column in columns.items()}


def as_lines(columns: Columns) -> NDArray[np.uint8]:
    """The rows as tab-separated text."""
    return text.tab_separated(*as_fields(columns).values())


def _field(name: str, column: Any) -> text.Column:
    if isinstance(column, tuple):
        return text.labelled(*column)
    if column.dtype.kind != "f":
        return text.integers(column)
    if name.endswith(_SCIENTIFIC):
        return text.pvalues(column)
    return text.scores(column + 0.00005 if name in _NEAREST else column)
