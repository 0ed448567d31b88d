"""A run's state in a model file, from which the same run can go on."""

from __future__ import annotations

import hashlib
import os
from typing import Any

import numpy as np

from fastpwm.errors import FormatError, InputError
from fastpwm.fitting.ema.posterior import Posterior
from fastpwm.fitting.ema.sampler import State
from fastpwm.fitting.ema.sites import score_matrix
from fastpwm.io.files import PathLike
from fastpwm.io.model_file import read_document, write_document


class Checkpoint:
    """The file for one set of data and settings. With no path, nothing is read or written."""

    def __init__(self, path: PathLike | None, posterior: Posterior, *settings: Any) -> None:
        if path is not None and (os.fspath(path) == "-" or not os.path.isdir(os.path.dirname(path) or ".")):
            raise InputError(f"cannot write the checkpoint {path}; expected a file in a folder that exists")
        self.path, self.posterior = path, posterior
        digest = hashlib.sha256(repr((posterior.strand, posterior.prior.shape, *settings)).encode())
        for array in (posterior.sequences.codes, posterior.bins, posterior.of_bin, posterior.prior):
            digest.update(array.tobytes())
        self.fingerprint = digest.hexdigest()

    def write(self, state: State) -> None:
        if self.path is not None:
            matrix = score_matrix(self.posterior.in_gauge(state.centre)[0], id="checkpoint")
            write_document(self.path, matrix, {"checkpoint": {"run": self.fingerprint, "state": vars(state)}})

    def read(self) -> State | None:
        if self.path is None or not os.path.exists(self.path):
            return None
        section, source = read_document(self.path).sections.get("checkpoint"), os.fspath(self.path)
        if not isinstance(section, dict) or section.get("run") != self.fingerprint:
            problem = "this is not a checkpoint of these data and settings; remove it or choose another name"
            raise FormatError(source, None, problem)
        try:
            return self._checked(State(**section["state"]))
        except (KeyError, TypeError, ValueError, AttributeError):
            raise FormatError(source, None, "the checkpoint is damaged; remove it to start again") from None

    def _checked(self, state: State) -> State:
        (chains, temperatures, size), steps = state.points.shape, len(state.samples)
        shapes = [(size,), (size, size), (steps, chains, size), (steps, chains, len(self.posterior.rows))]
        normals, offsets = self.posterior.walls(size)
        if not (
            [array.shape for array in (state.centre, state.covariance, state.samples, state.gains)] == shapes
            and all(np.isfinite(value).all() for value in vars(state).values())
            and all(type(count) is int and count >= 0 for count in (state.stage, state.proposals))
            and min(state.duration, chains, temperatures, np.linalg.eigvalsh(state.covariance)[0]) > 0
            and (state.points @ normals.T + offsets).min() >= 0
            and self.posterior.split(state.centre)
        ):
            raise ValueError
        return state
