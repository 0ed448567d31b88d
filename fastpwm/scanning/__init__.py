"""Models applied to sequences: hits, dense scores, best sites and occupancy."""
