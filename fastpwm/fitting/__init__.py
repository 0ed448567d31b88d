"""Binding energies from assay data: one module per assay, over shared seeding, search and optimiser."""
