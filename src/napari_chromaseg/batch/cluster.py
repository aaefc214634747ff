"""Computing a result's tiles on a dask.distributed cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

from ..errors import InputError
from ..images.tiles import Piece, TiledResult
from ..progress import report
from ..storage.faults import cause

_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "Running on a cluster needs an extra package: pip install 'napari-chromaseg[cluster]'"
        ) from error
    try:
        # Not the default client, so that small reads stay on this machine.
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No dask scheduler answers at {address} ({cause(error)}). Check the address."
        ) from error
    with client:
        yield client


def stream_from(client: Any, result: TiledResult) -> Iterator[Piece]:
    """Like `result.stream()`, but in order of arrival. The scheduler redoes what a worker loses."""
    from distributed import as_completed, futures_of

    array = result.lazy()
    sides = [[slice(*ends) for ends in pairwise(accumulate(c, initial=0))] for c in array.chunks]
    # Nothing else holds the futures, so the cluster forgets each tile once it has been fetched.
    arrivals = as_completed(futures_of(client.persist(array)), loop=client.loop)
    report(result.operation.stage, 0, array.npartitions)
    for done, future in enumerate(arrivals, 1):
        index = tuple(side[i] for side, i in zip(sides, future.key[1:], strict=True))
        yield index, future.result()
        report(result.operation.stage, done, array.npartitions)
