"""Fits to a protein binding microarray."""

from __future__ import annotations

import fastpwm
from bench import data
from bench.cases.partition import reference_gradient
from bench.harness import Contender, benchmark, command
from bench.studies.pbm import random_energies
from fastpwm.io.tables import write_table


def _fits(scale: float, model: str) -> dict[str, Contender]:
    """The array of BEEML-PBM's own example, Plagl1; at other scales, a simulated one."""
    if scale == 1:
        path = data.assay_data("pbm/single/Plagl1_0972.2_v1_deBruijn.txt.gz")
    else:
        truth = fastpwm.EnergyModel(random_energies(0), mu=3)
        probes, intensities = fastpwm.simulate_pbm(truth, max(int(40_000 * scale), 2000))
        write_table(path := data.scratch("array.tsv"), {"intensity": intensities, "sequence": probes})
    arrays = fastpwm.read_arrays(path)
    return {
        "fastpwm": lambda: fastpwm.fit_pbm(arrays, model=model, threads=1),
        "fastpwm command": command("fit", "pbm", path, "--model", model, "--threads", 1, "--quiet"),
        **reference_gradient(),
    }


@benchmark("Fit: PBM, one matrix")
def pbm_matrix(scale: float) -> dict[str, Contender]:
    return _fits(scale, "pwm")


@benchmark("Fit: PBM, auto")
def pbm_auto(scale: float) -> dict[str, Contender]:
    return _fits(scale, "auto")
