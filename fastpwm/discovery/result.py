"""What a search found."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.discovery.corpus import Indices, with_gap
from fastpwm.discovery.em import SiteModel
from fastpwm.io import text
from fastpwm.io.files import PathLike, open_output
from fastpwm.io.motifs.writing import format_of, write_motifs
from fastpwm.models.background import Background
from fastpwm.models.library import Library
from fastpwm.models.motif import Motif
from fastpwm.models.terms import Floats
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.labels import Labels, offsets

SIGNIFICANT = 0.05


@dataclass(frozen=True, eq=False)
class Finding:
    """One motif with its significance and its sites.

    Attributes
    ----------
    motif : Motif
        With a spacer, at the commonest spacing.
    log10_evalue : float
    record, start, end, reverse, posterior : arrays
        For each site: the number of its sequence, where it lies there (0-based, half-open, on the forward
        strand), whether it reads on the other strand, and its posterior probability.
    spacing : mapping of int to float
        With a spacer, the share of the sites that has each length.
    """

    motif: Motif
    log10_evalue: float
    record: Indices
    start: Indices
    end: Indices
    reverse: NDArray[np.bool_]
    posterior: Floats
    spacing: dict[int, float]

    @property
    def evalue(self) -> float:
        """0 below the range of a float, where `log10_evalue` still holds."""
        return 10.0 ** min(self.log10_evalue, 300)

    @property
    def significant(self) -> bool:
        return self.evalue <= SIGNIFICANT

    def model(self, background: Background) -> Any:
        """The motif, or with a spacer an `EnergyModel` that has every spacing."""
        if not self.spacing:
            return self.motif
        from fastpwm.models.energy import EnergyModel, Mode, Spacer

        motif, lengths = self.motif, sorted(self.spacing, key=lambda length: -self.spacing[length])
        block = (motif.width - lengths[0]) // 2
        energies = np.delete(motif.energies(background), np.s_[block:-block], axis=0)
        costs = np.log([self.spacing[lengths[0]] / self.spacing[length] for length in lengths])
        mode = Mode(energies, spacer=Spacer(block - 1, lengths, costs))
        return EnergyModel(mode, id=motif.id, name=motif.name, metadata=motif.metadata)

    def verdict(self) -> str:
        sites = f"{len(self.start):,} site{'s' * (len(self.start) != 1)}"
        return f"{sites}, E = {self.motif.metadata['evalue']}{' (not significant)' * (not self.significant)}"

    def describe(self) -> str:
        common = sorted(self.spacing.items(), key=lambda item: -item[1])[:3]
        spacers = ", ".join(f"{length} ({share:.0%})" for length, share in common)
        return f"{self.motif.id}  {self.motif.name}  {self.verdict()}{spacers and '; spacer ' + spacers}"


def as_motif(model: SiteModel, number: int, sites: float, log10_evalue: float, frequencies: Floats) -> Motif:
    values = with_gap(model.probabilities, model.gaps[int(np.argmax(model.spacing))], frequencies)
    exponent = math.floor(log10_evalue + 0.003)  # so that 9.96 becomes 1.0
    metadata = {"evalue": f"{10 ** (log10_evalue - exponent):.1f}e{exponent:+03}"}
    motif = Motif(values, "probabilities", id=f"motif{number}", nsites=max(sites, 1.0), metadata=metadata)
    return replace(motif, name=motif.degenerate_consensus)


class Discovery(Library[Any]):
    """The motifs that `discover` found, best first. It works wherever a list of motifs does.

    Attributes
    ----------
    findings : list of Finding
        Each motif's E-value and sites.
    sequences : Sequences
    background : Background
    notes : list of str
        How the search was run, and what it left out.
    """

    def __init__(
        self,
        findings: Iterable[Finding],
        sequences: Sequences,
        background: Background,
        notes: list[str],
        regions: Any = None,
    ) -> None:
        self.findings = list(findings)
        self.sequences, self.background, self.notes, self.regions = sequences, background, notes, regions
        super().__init__(finding.model(background) for finding in self.findings)

    @property
    def evalues(self) -> Floats:
        return np.array([finding.evalue for finding in self.findings])

    def summary(self) -> str:
        return "\n".join([*self.notes, *(finding.describe() for finding in self.findings)])

    def save(self, path: PathLike | None, format: str | None = None) -> None:
        """Write the motifs: in MEME format, unless the extension or `format` names another.

        Only "json" holds every spacing of a spacer; the other formats get the commonest.
        """
        format = format or format_of(path) or "meme"
        models = self if format == "json" else [finding.motif for finding in self.findings]
        write_motifs(models, path, format, background=self.background)

    def sites(self) -> Any:
        """Every motif's sites as a data frame, with the columns of `save_sites`."""
        import pandas as pd

        return pd.DataFrame(
            {
                name: column.values if column.labels is None else column.labels.array()[column.values]
                for name, column in self._columns().items()
            }
        )

    def save_sites(self, path: PathLike | None) -> None:
        """Write a table of `chrom start end motif posterior strand site`, by motif and then as in the input.

        With regions, the coordinates are the genome's, and a last column names the region.
        """
        columns = self._columns()
        with open_output(path) as stream:
            stream.write(text.header(*columns))
            stream.write(text.tab_separated(*columns.values()).data)

    def _columns(self) -> dict[str, text.Column]:
        record, start, end, reverse, posterior = (
            np.concatenate([getattr(finding, name) for finding in self.findings])
            for name in ("record", "start", "end", "reverse", "posterior")
        )
        motif = np.repeat(np.arange(len(self)), [len(finding.start) for finding in self.findings])
        names, regions = text.labelled(self.sequences.names, record), self.regions
        origin = 0 if regions is None else regions.start[record]
        return {
            "chrom": names
            if regions is None
            else text.labelled(regions.chrom_labels, regions.chrom_index[record]),
            "start": text.integers(origin + start),
            "end": text.integers(origin + end),
            "motif": text.labelled(Labels.of(model.id for model in self), motif),
            "posterior": text.scores(posterior),
            "strand": text.labelled(Labels.of("+-"), reverse),
            "site": text.labelled(self._letters(self.sequences.bounds[record] + start, end - start, reverse)),
        } | ({} if regions is None else {"region": names})

    def _letters(self, starts: Indices, widths: Indices, reverse: NDArray[np.bool_]) -> Labels:
        bounds, flipped = offsets(widths), reverse.repeat(widths)
        steps = np.arange(bounds[-1]) - bounds[:-1].repeat(widths)
        positions = (starts + reverse * (widths - 1)).repeat(widths) + np.where(flipped, -steps, steps)
        letters = np.frombuffer(b"ACGTNTGCAN", np.uint8)[self.sequences.codes[positions] + 5 * flipped]
        return Labels(letters.tobytes(), bounds)
