"""Ensembles under the error-model-averaged likelihood."""

from __future__ import annotations

import numpy as np

import fastpwm
from bench import data
from bench.harness import Contender, Share, benchmark, command
from bench.reference import ema as reference
from bench.studies.ema import abf1, published
from fastpwm.fitting.ema import sampler
from fastpwm.fitting.ema.planes import billiards
from fastpwm.fitting.ema.posterior import Posterior, as_experiment
from fastpwm.fitting.ema.start import starting_points


@benchmark("Ensemble: proposals on Abf1")
def proposals(scale: float) -> dict[str, Contender]:
    """Each plane that the billiard meets is one Metropolis decision. Its time includes the checking scans."""
    posterior = Posterior([as_experiment(*abf1(), None, 20)])
    points = starting_points(posterior, 20, published("pbm"), 4, 0, 1)
    state = next(
        s for s in sampler.run_chains(posterior, sampler.first_state(posterior, points)) if s.sampling
    )
    kernel = billiards(posterior, state.centre, state.root)()

    def steps() -> None:
        chain, rng = sampler.Chain(posterior, state, state.points[0], kernel), np.random.default_rng(0)
        for _ in range(max(int(50 * scale), 1)):
            chain.step(sampler.ROUND.flights, 0, rng)

    def rescan() -> float:
        sequences, (energies, cutoffs) = posterior.sequences, posterior.split(state.centre)
        bound = reference.lowest_energies(sequences.codes, sequences.bounds[:-1], energies) < cutoffs.item()
        return reference.log_likelihood(posterior.bins, bound, posterior.prior)

    np.testing.assert_allclose(rescan(), posterior.gains_at(state.centre) + posterior.nulls)
    steps()
    return {"fastpwm": steps, "NumPy rescans": Share(rescan, 1 / kernel.proposals)}


@benchmark("Ensemble: Abf1 to convergence")
def convergence(scale: float) -> dict[str, Contender]:
    table = data.assay_data("yeast_intergenic/mukData.txt.gz")
    arguments = ("fit", "ema", table, "--signal", "ABF1_logRatio", "--width", 20, "--quiet", "--threads")
    return {"fastpwm command, two threads": command(*arguments, 2), "one thread": command(*arguments, 1)}


@benchmark("Ensemble: scan by hit fraction")
def scan(scale: float) -> dict[str, Contender]:
    truth = published("pbm")[3:17]
    ensemble, genome = fastpwm.fit_ema(*fastpwm.simulate_ema(truth), width=len(truth)), data.genome(scale)
    return {
        "fastpwm": lambda: ensemble.scan(genome, threads=1),
        "a scan per sample": Share(
            lambda: fastpwm.scan(ensemble, genome, threads=1), 1 / len(ensemble.samples)
        ),
    }
