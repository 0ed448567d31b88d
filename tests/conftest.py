import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fastpwm.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("FASTPWM_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """Parallel workers inherit this. With a pool of BLAS threads each, they take twice as long."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, with `data/` and `motifs/` inside."""
    folder = os.environ.get("FASTPWM_DATA")
    if not folder:
        pytest.skip("set FASTPWM_DATA to the folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [line.split("\t") for line in self.out.splitlines()]

    def failed_with(self, *words):
        """Whether the command failed with one line that holds all the words."""
        return self.status != 0 and self.err.count("\n") == 1 and all(word in self.err for word in words)


@pytest.fixture
def run(capfd):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        return Run(exit.value.code, *capfd.readouterr())

    return run
