"""fastpwm fit: one module per assay, each defining `command`."""

from fastpwm.cli.main import PackageGroup

command = PackageGroup("fit", package=__name__, help="Fit binding energies to the data of an assay.")
