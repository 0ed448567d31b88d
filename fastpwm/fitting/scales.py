"""The scales that binding is measured on, and the signal, higher for better binding, that fits use."""

from __future__ import annotations

import re

import numpy as np

from fastpwm.models.terms import Floats

SCALES = {
    "energy": "energies in kT",
    "kcal": "energies in kcal/mol",
    "kj": "energies in kJ/mol",
    "kd": "dissociation constants",
    "ka": "association constants",
    "activity": "an activity that rises with binding",
}

#: kT at 25 °C.
_KT = {"energy": 1.0, "kcal": 0.592485, "kj": 2.478957}
_NAMES = {
    "kcal": "kcal",
    "kj": "kj",
    "energy": "energy|energies|d?dg|(delta ?)+g|δδ?g|ln ?kd",
    "kd": "kd|k d",
    "ka": "ka|k a",
}


def scale_of(column: str) -> str | None:
    """The scale that a column's name states, such as "kd" for "Kd (nM)"."""
    words = " ".join(re.findall(r"[^\W\d_]+", column.lower()))
    if re.search(r"\b(sd|se|sem|std|err|error|log|inv|inverse)\b", words) or "1/" in column:
        return None
    return next((scale for scale, name in _NAMES.items() if re.search(rf"\b({name})\b", words)), None)


def to_signal(values: Floats, scale: str) -> Floats:
    """Minus the energy in kT, or an activity as it is."""
    if scale in _KT:
        return values / -_KT[scale]
    return values if scale == "activity" else np.log(values) * (1 if scale == "ka" else -1)


def from_signal(signal: Floats, scale: str) -> Floats:
    if scale in _KT:
        return signal * -_KT[scale]
    return signal if scale == "activity" else np.exp(signal * (1 if scale == "ka" else -1))
