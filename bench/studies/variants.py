"""How often the allele that CTCF binds scores higher, in the allele-specific sites of Shi et al. (2016)."""

from __future__ import annotations

import fastpwm
from bench import data


def main() -> None:
    unbound, bound = (
        data.assay_data(f"variants/CTCF_{kind}_alleles.fa") for kind in ("nonbinding", "binding")
    )
    effects = fastpwm.allele_effects(data.library()["MA0139.2"], unbound, bound, all=True)
    print("| Pairs | Number | Measure | Bound allele higher | Equal | Lower |\n|---|---|---|---|---|---|")
    passes = effects.effect != "none"
    for label, rows in {
        "All": effects,
        "A site at p = 1e-4": effects[passes],
        "No site": effects[~passes],
    }.items():
        for measure, change in {"Best score": rows.delta_score, "ln Z": rows.delta_log_z}.items():
            higher, equal, lower = (change > 0).sum(), (change == 0).sum(), (change < 0).sum()
            share = f"{higher} ({higher / len(rows):.1%})"
            print(f"| {label} | {len(rows)} | {measure} | {share} | {equal} | {lower} |")


if __name__ == "__main__":
    main()
