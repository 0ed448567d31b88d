"""Motif discovery on the 52 data sets with real backgrounds of Tompa et al. (2005)."""

from __future__ import annotations

from collections import defaultdict

import fastpwm
from bench import data
from bench.studies.discovery import table
from fastpwm.discovery.assessment import Assessment

SPECIES = {"dm": "Fly", "hm": "Human", "mus": "Mouse", "yst": "Yeast"}


def answers() -> dict[str, list[tuple[int, int, int]]]:
    """By data set, each site's sequence, start (negative, from the sequence's end) and length."""
    known = {}
    for entry in data.assay_data("discovery/tompa/answers.fasta").read_text().split(">data set")[1:]:
        name, _, *lines = entry.split()
        fields = [line.split(",") for line in lines]
        known[name] = [(int(row[0]), int(row[1]), int(row[3])) for row in fields]
    return known


def main() -> None:
    totals: dict[tuple[str, str], Assessment] = defaultdict(Assessment)
    known = answers()
    for path in sorted(data.assay_data("discovery/tompa").glob("*r.fasta")):
        found, name = fastpwm.discover(path, threads=1), path.stem[:-1]
        lengths, first = found.sequences.lengths.tolist(), found.findings[0]
        sites = [
            (record, lengths[record] + start, min(lengths[record] + start + size, lengths[record]))
            for record, start, size in known[name]
        ]
        predicted = list(zip(first.record, first.start, first.end, strict=True))
        for rule, kept in (("always", predicted), ("if significant", predicted * first.significant)):
            counts = fastpwm.assess_sites(kept, sites, lengths)
            for group in (SPECIES[name[:-2]], "All"):
                totals[rule, group] += counts
    rows = [[*key, *totals[key].indices().values()] for key in sorted(totals)]
    table(["First motif", "Sets", *Assessment().indices()], rows)


if __name__ == "__main__":
    main()
