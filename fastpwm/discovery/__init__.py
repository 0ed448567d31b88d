"""Finding motifs in unaligned sequences."""
