"""The options that send a command's work to a Dask cluster, or keep it in parts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from fastpwm.cli.feedback import say
from fastpwm.cli.options import together
from fastpwm.errors import InputError, import_extra

#: The options that `connected` takes.
cluster_options = together(
    click.option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://node1:8786."
    ),
    click.option(
        "--parts",
        type=click.Path(file_okay=False),
        help="Keep each shard's result as Parquet in this folder. A rerun makes only the missing parts.",
    ),
    click.option(
        "--shard-size", type=int, metavar="BASES", help="Bases in a shard.  [default: at most 2^23]"
    ),
)


@contextmanager
def connected(options: dict[str, Any], quiet: bool) -> Iterator[dict[str, Any]]:
    """Take `cluster_options` from `options`, and yield the library's for them: none for a plain run."""
    address, given = options.pop("scheduler"), {key: options.pop(key) for key in ("parts", "shard_size")}
    if address is None and given["parts"] is None:
        if given["shard_size"] is not None:
            raise click.UsageError("--shard-size goes with --scheduler or --parts")
        yield {}
        return
    from fastpwm.scanning.cluster.tasks import refuse_unsharded

    refuse_unsharded(**options)
    if address is None:
        yield given
        return
    with _client(address) as client:
        if not client.nthreads():
            say(f"Waiting for workers to join {address}.", quiet)
        yield given | {"executor": client}


@contextmanager
def _client(address: str) -> Iterator[Any]:
    import logging
    from concurrent.futures import CancelledError

    distributed = import_extra("distributed", "dask")
    # The client logs tracebacks for the failures that get one line below.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    if not address.rpartition(":")[2].isdigit():
        raise click.UsageError(
            f"found the scheduler {address!r}; expected an address such as tcp://node1:8786"
        )
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            yield client
        except distributed.KilledWorker:
            raise InputError(
                "one shard killed several workers; try more memory or a smaller --shard-size"
            ) from None
        except (CancelledError, distributed.comm.CommClosedError, distributed.client.ClosedClientError):
            raise InputError(
                f"lost the scheduler at {address}; with --parts, a rerun goes on from here"
            ) from None
