"""Running points on a Dask cluster."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed

from neurosim.errors import InputError, Location
from neurosim.studies.table import Entry
from neurosim.studies.workers import Done, Worker, WorkerLost

_PATIENCE = 10


class _Delivery(WorkerPlugin):  # type: ignore[misc]
    """Brings a job to each worker once, also to one that joins later or is restarted."""

    def __init__(self, packed: bytes) -> None:
        self.name, self.packed = f"neurosim-{secrets.token_hex(8)}", packed

    def setup(self, worker: Any) -> None:
        Worker.present[self.name] = Worker(self.packed)

    def teardown(self, worker: Any) -> None:
        Worker.dismiss(self.name)


def _run(name: str, entry: Entry) -> Done:
    return Worker.present[name].run(entry)


@contextmanager
def connected(address: str) -> Iterator[Client]:
    # Dask logs a traceback for each fault that is reported here in a sentence.
    logger = logging.getLogger("distributed.client")
    with ExitStack() as held:
        held.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        try:
            client = held.enter_context(Client(address, timeout=_PATIENCE, set_as_default=False))
        except (OSError, ValueError) as error:
            message = f"cannot reach a Dask scheduler at {address}: {error}"
            raise InputError(message, Location("--scheduler")) from None
        yield client


def on_cluster(packed: bytes, entries: Iterable[Entry], client: Client) -> Iterator[Done]:
    """Yield each point as it is finished. Dask runs a lost worker's points again elsewhere."""
    delivery, waiting = _Delivery(packed), iter(entries)
    running, count = as_completed(loop=client.loop), 0
    try:
        client.register_plugin(delivery)
        while True:
            # A few for each worker, so that none is idle and memory does not grow with the study.
            if count % 16 == 0:
                room = 8 + 3 * len(client.nthreads())
            for entry in islice(waiting, max(room - running.count(), 0)):
                running.add(client.submit(_run, delivery.name, entry, pure=False))
            if running.is_empty():
                return
            count += 1
            yield next(running).result()
    except KilledWorker:
        raise WorkerLost(
            "one point has killed several workers, most likely for want of memory."
        ) from None
    except (ConnectionError, CancelledError, TimeoutError):
        raise WorkerLost("the connection to the Dask scheduler was lost.") from None
    finally:
        with suppress(Exception):
            if client.status == "running":
                client.unregister_worker_plugin(delivery.name)
