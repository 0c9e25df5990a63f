"""Running points in other processes, which need neither the client's disk nor its history."""

from __future__ import annotations

import contextvars
import pickle
import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neurosim.errors import InputError, NeurosimError, SimulationError
from neurosim.extending.hooks import added_plugins, using
from neurosim.extending.plugin_code import authors_traceback, through_plugin
from neurosim.resources.memory import trimming
from neurosim.resources.sharing import sharing
from neurosim.resources.threads import one_thread
from neurosim.results.points import PointResult
from neurosim.running.point import Progress, run_point
from neurosim.running.setup import set_up
from neurosim.spec.study import Study
from neurosim.spec.values import relocating
from neurosim.stimuli.collection import Stimuli
from neurosim.studies.resuming import input_files
from neurosim.studies.table import Entry, Points

Done = tuple[Entry, PointResult]


@dataclass(frozen=True)
class Job:
    """All that it takes to run any point of a study."""

    study: Study
    sources: Sequence[Stimuli]
    keeps_weights: bool

    def run(self, entry: Entry, progress: Progress = lambda *_: None) -> PointResult:
        """In a sweep, a point that fails says why, and the others go on."""
        given = None if entry.source is None else self.sources[entry.source]
        try:
            variant = self.study.at(entry.condition, entry.swept, bare=True)
            return run_point(set_up(entry.point(variant), given), progress, self.keeps_weights)
        except (InputError, SimulationError) as error:
            if not self.study.is_sweep:
                raise
            # A report is for sending on, so it does not say where on this machine the file is.
            source = error.where.source if error.where else None
            place = (
                f"{source.name}:{error.where.line}: "
                if isinstance(source, Path) and error.where
                else ""
            )
            return PointResult(failure=place + error.message)
        except (OSError, MemoryError, NeurosimError):
            # These are the machine's, and may pass.
            raise
        except Exception as error:
            if not (self.study.is_sweep and through_plugin(error)):
                raise
            return PointResult(failure=authors_traceback(error))


def pack(job: Job, points: Points) -> bytes:
    """Return a job with its files and its plugins, to be sent to each worker once."""
    import cloudpickle

    files = {
        path: {file.relative_to(path).as_posix(): file.read_bytes() for file in own}
        for path, own in input_files(points).items()
    }
    # The stimuli come ready, so their paths need only exist.
    files |= {path: {} for paths in points.source_paths for path in paths}
    sources, classes = added_plugins()
    return pickle.dumps((files, sources, cloudpickle.dumps(classes), job))


class Worker:
    """A job that has arrived in a process. Its points share stages, and run one at a time."""

    present: dict[str, Worker] = {}

    def __init__(self, packed: bytes) -> None:
        self.context, self.held, self.lock = contextvars.Context(), ExitStack(), threading.Lock()
        # Also when the process ends.
        self.close = weakref.finalize(self, self.context.run, self.held.close)
        self.context.run(self._unpack, *pickle.loads(packed))

    def _unpack(
        self,
        files: Mapping[Path, Mapping[str, bytes]],
        sources: Mapping[str, bytes],
        classes: bytes,
        job: Job,
    ) -> None:
        root = Path(self.held.enter_context(tempfile.TemporaryDirectory(prefix="neurosim-")))
        copies = {path: root / str(index) / path.name for index, path in enumerate(files)}
        plugins = {
            root / f"plugin{i}" / Path(name).name: x for i, (name, x) in enumerate(sources.items())
        }
        contents = {
            copies[path] / name: x for path, own in files.items() for name, x in own.items()
        }
        for copy, content in (contents | plugins).items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        for copy in copies.values():
            if not copy.exists():
                copy.mkdir(parents=True)
        self.job = job
        for manager in (
            using([*plugins, *pickle.loads(classes)]),
            relocating(copies),
            sharing(),
            one_thread(),
        ):
            self.held.enter_context(manager)

    def run(self, entry: Entry) -> Done:
        with self.lock, trimming():
            return entry, self.context.run(self.job.run, entry)

    @classmethod
    def dismiss(cls, name: str) -> None:
        if worker := cls.present.pop(name, None):
            with worker.lock:
                worker.close()


def _run_locally(parcel: str, entry: Entry) -> Done:
    if parcel not in Worker.present:
        for earlier in list(Worker.present):
            Worker.dismiss(earlier)
        Worker.present[parcel] = Worker(Path(parcel).read_bytes())
    return Worker.present[parcel].run(entry)


def on_processes(packed: bytes, entries: Iterable[Entry], count: int) -> Iterator[Done]:
    """Yield each point as one of `count` local processes finishes it."""
    from joblib import Parallel, delayed, parallel_config
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    settings: dict[str, Any] = {"inner_max_num_threads": 1, "idle_worker_timeout": 20}
    with (
        tempfile.TemporaryDirectory(prefix="neurosim-") as folder,
        parallel_config("loky", **settings),
    ):
        (parcel := Path(folder, "job")).write_bytes(packed)
        pool = Parallel(count, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        done = pool(delayed(_run_locally)(str(parcel), entry) for entry in entries)
        try:
            for result in done:  # noqa: UP028
                yield result
        except TerminatedWorkerError:
            raise WorkerLost(
                "a worker was killed, most likely for want of memory. Fewer --workers need less."
            ) from None
        finally:
            # joblib warns of the points that it drops when a study stops early.
            with warnings.catch_warnings(action="ignore"):
                done.close()


class WorkerLost(NeurosimError):
    """The study cannot go on for now, though none of its points is at fault."""
