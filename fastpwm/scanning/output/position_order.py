"""Hits in order of position, from regions that come in any order and may overlap, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fastpwm.io.bed import MAX_POSITION, Regions
from fastpwm.io.regions import RegionSource
from fastpwm.parallel import ordered_map
from fastpwm.scanning.hits import Hits
from fastpwm.scanning.search import Search
from fastpwm.sequences.intervals import Integers, spread

R = TypeVar("R")

#: The most copies of hits that all threads together have in hand for the regions that share them.
MAX_COPIES = 1 << 16


def map_by_position(search: Search, finish: Callable[[Hits], R]) -> Iterator[R]:
    """Like `search.map`, with each chromosome's hits together and in order of start."""
    source = search.source
    assert isinstance(source, RegionSource)
    regions = source.regions
    order = np.argsort(_keys(regions, regions.start), kind="stable")
    regions = regions.take(order[(regions.end > regions.start)[order]])
    starts, reach = _keys(regions, regions.start), np.maximum.accumulate(_keys(regions, regions.end))
    apart = starts[1:] >= reach[:-1]
    if apart.all():
        return search.over(source.part(regions)).map(finish)
    if search.best:
        batches = _held_back(search.over(source.part(regions)).batches(), regions, starts)
    else:
        ends = reach[np.append(apart, True)] % MAX_POSITION
        merged = replace(regions.take(np.append(True, apart)), end=ends)
        found = filter(None, search.over(source.part(merged)).batches())
        limit = MAX_COPIES // search.scanner.threads
        batches = (part for hits in found for part in _shared_out(hits, regions, starts, reach, limit))
    return ordered_map(finish, batches, search.scanner.threads)


def _keys(regions: Regions, positions: Integers) -> Integers:
    return regions.chrom_index * MAX_POSITION + positions


def _hit_keys(hits: Hits) -> Integers:
    return hits.chrom_index * np.int64(MAX_POSITION) + hits.start


def _shared_out(
    hits: Hits, regions: Regions, starts: Integers, reach: Integers, limit: int
) -> Iterator[Hits]:
    """From the hits of merged regions, a copy for each region that holds the whole site."""
    keys = _hit_keys(hits)
    first, last = int(reach.searchsorted(keys[0], "right")), int(starts.searchsorted(keys[-1], "right"))
    ends = starts[first:last] + regions.end[first:last] - regions.start[first:last]
    firsts = keys.searchsorted(starts[first:last])
    counts = keys.searchsorted(ends) - firsts
    if counts.sum() > limit and len(hits) > 1:
        for half in hits[: len(hits) // 2], hits[len(hits) // 2 :]:
            yield from _shared_out(half, regions, starts, reach, limit)
        return
    region, row = spread(firsts, counts)
    inside = np.flatnonzero(hits.end[row] <= regions.end[first:last][region])
    inside = inside[np.argsort(row[inside], kind="stable")]
    yield replace(
        hits[row[inside]],
        segment=region[inside].astype(np.int32),
        labels=regions.names.between(first, last),
        first_record=first,
        records=last - first,
        regions=regions,
    )


def _held_back(batches: Iterator[Hits], regions: Regions, starts: Integers) -> Iterator[Hits]:
    """Best hits are few, so each can wait until no region that is still to come could precede it."""
    held: list[Hits] = []
    for batch in batches:
        hits = Hits.concatenate([*held, batch])
        keys, following = _hit_keys(hits), hits.first_record + hits.records
        order = np.argsort(keys, kind="stable")
        ready = (
            keys[order].searchsorted(starts[following], "right") if following < len(regions) else len(hits)
        )
        yield hits[order[:ready]]
        held = [hits[order[ready:]]] if ready < len(hits) else []
