"""Computing a result's tiles on a dask.distributed cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

from ..errors import InputError
from ..images.tiles import Piece, Tile, TiledResult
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
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"No dask scheduler answers at {address} ({cause(error)}). Check the address."
        ) from error
    with client:
        yield client


def stream_from(client: Any, result: TiledResult, tiles: Sequence[Tile]) -> Iterator[Piece]:
    """Like `result.stream(tiles)`, but in order of arrival. What a worker loses is done again."""
    from distributed import as_completed

    array = result.lazy()
    starts = [{start: i for i, start in enumerate(accumulate(c, initial=0))} for c in array.chunks]
    places = {}
    for index in map(result.index, tiles):
        position = (own[side.start or 0] for own, side in zip(starts, index, strict=True))
        places[array.name, *position] = index
    graph = array.__dask_graph__().cull(set(places))
    # Nothing else holds the futures, so the cluster forgets each tile once it has been fetched.
    arrivals = as_completed(client.get(graph, list(places), sync=False), loop=client.loop)  # type: ignore[no-untyped-call]
    report(result.operation.stage, 0, len(places))
    for done, future in enumerate(arrivals, 1):
        yield places[future.key], future.result()
        report(result.operation.stage, done, len(places))
