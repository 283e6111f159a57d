"""Runs every flight in a folder on a Dask cluster."""

import glob
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from aerial_track_range.common.errors import InputError
from aerial_track_range.common.optional import require
from aerial_track_range.jobs.batch_table import BatchTable, Outcome
from aerial_track_range.jobs.identity import identity
from aerial_track_range.jobs.job import RECORD, Job
from aerial_track_range.jobs.run import run
from aerial_track_range.readers.bags.files import is_bag
from aerial_track_range.readers.photos import is_photo
from aerial_track_range.readers.recording import open_recording
from aerial_track_range.readers.videos.file import SUFFIXES
from aerial_track_range.settings import Settings
from aerial_track_range.writers.folder import locked, read_record

_CONNECTING_S = 20
_CORES_A_FLIGHT = 2


def flights_in(folder: Path, besides: Path) -> Iterator[Path]:
    """Each video, bag and folder of photos at any depth, apart from hidden ones and results."""
    entries = [
        p for p in sorted(folder.iterdir()) if not p.name.startswith(".") and p.resolve() != besides
    ]
    if any(p.is_file() and is_photo(p) for p in entries):
        yield folder
    for path in entries:
        if path.is_file():
            if is_bag(path) or path.suffix.lower() in SUFFIXES:
                yield path
        elif is_bag(path):
            yield path
        elif path.is_dir() and not path.is_symlink() and not read_record(path / RECORD):
            yield from flights_in(path, besides)


def batch(
    folder: Path,
    out: Path,
    settings: Settings,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    video: bool = True,
    overwrite: bool = False,
    tell: Callable[[Outcome], object] = lambda _: None,
) -> list[Outcome]:
    """Writes each flight's results to a folder of its name in `out`, and batch.csv beside them."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    folder, out = folder.resolve(), out.resolve()
    found = [folder] if is_bag(folder) else list(flights_in(folder, out))
    if not found:
        raise InputError(f"{folder} holds no video, bag or photos.")
    if read_record(out / RECORD):
        raise InputError(f"{out} holds the results of one run. Choose another --out.")
    settings, outcomes, waiting = _for_workers(settings), list[Outcome](), deque[Job]()
    with locked(out):
        table, named = BatchTable(out), _named(found, folder)
        taken = {name.lower() for name in named}

        def finish(outcome: Outcome) -> None:
            outcomes.append(outcome)
            table.add(outcome)
            tell(outcome)

        for name, path in named.items():
            job = Job(path, out / name, video=video, overwrite=overwrite)
            try:
                job = _placed(replace(job, input_id=identity(path)), taken)
            except OSError as error:
                finish(_outcome(job, "failed", None, str(error)))
                continue
            taken.add(job.out.name.lower())
            if not overwrite and (earlier := _earlier(job, settings)):
                finish(earlier)
            else:
                waiting.append(job)
        for outcome in _on_cluster(waiting, settings, scheduler, workers) if waiting else ():
            finish(outcome)
    return sorted(outcomes, key=lambda each: each.flight)


def _named(paths: list[Path], folder: Path) -> dict[str, Path]:
    """By their place in the folder, with the suffix only where two would otherwise be alike."""
    places = [path.relative_to(folder) for path in paths]
    stems = [
        "_".join((p.with_suffix("") if (folder / p).is_file() else p).parts) or "photos"
        for p in places
    ]
    shared, named = Counter(stem.lower() for stem in stems), dict[str, Path]()
    for path, stem in zip(paths, stems, strict=True):
        name = stem + path.suffix.replace(".", "_") * (shared[stem.lower()] > 1)
        while name.lower() in map(str.lower, named):
            name += "_"
        named[name] = path
    return named


def _for_workers(settings: Settings) -> Settings:
    """Workers have folders of their own, and share the cores. A model may be a hub's name."""
    values = asdict(settings)
    for name in ("camera", "dem", "model", "lock_model", "error_model"):
        if values[name] and Path(values[name]).exists():
            values[name] = str(Path(values[name]).resolve())
    return Settings.from_mapping(values | {"detector_threads": settings.detector_threads or 1})


def _placed(job: Job, taken: set[str]) -> Job:
    """In the folder that holds this flight's results, else the first of NAME, NAME-2 and so on
    that holds no other's. `taken` are the names of this batch's flights, in lower case."""
    numbered = (job.out.with_name(f"{job.out.name}-{number}") for number in count(2))
    others = (folder for folder in numbered if folder.name.lower() not in taken)
    used = sorted(job.out.parent.glob(f"{glob.escape(job.out.name)}-[0-9]*"))
    for folder in (job.out, *(each for each in used if each.name.lower() not in taken)):
        if _is_of(job, folder):
            return replace(job, out=folder)
    free = (folder for folder in chain([job.out], others) if not read_record(folder / RECORD))
    return replace(job, out=next(free))


def _is_of(job: Job, folder: Path) -> bool:
    """Whether the results in the folder are of this job's recording."""
    if not (record := read_record(folder / RECORD)):
        return False
    if record.get("input_id"):
        return record["input_id"] == job.input_id
    # `run` and version 0.3 save only the path, and cards are mounted at the same one in turn.
    with suppress(InputError):
        return (
            record["input"] == str(job.recording)
            and job.recording.stat().st_mtime <= (folder / RECORD).stat().st_mtime
            and record["frames"]
            == open_recording(job.recording, Settings(), images_only=True).count
        )
    return False


def _outcome(job: Job, status: str, frames: int | None, message: str) -> Outcome:
    return Outcome(job.out.name, status, frames, message, str(job.recording))


def _earlier(job: Job, settings: Settings) -> Outcome | None:
    if not (record := read_record(job.out / RECORD)).get("complete"):
        return None
    with suppress(InputError):
        if Settings.from_mapping(record["settings"]) == settings:
            return _outcome(job, "skipped", record["frames"], "It was done before.")
    advice = "Choose another --out, or add --overwrite."
    return _outcome(job, "failed", None, f"{job.out} holds a run with other settings. {advice}")


def _on_cluster(
    waiting: deque[Job], settings: Settings, scheduler: str | None, workers: int | None
) -> Iterator[Outcome]:
    """Dask runs a flight again if its worker dies, and blames whatever was queued there too. So
    no more flights are handed over than can run at once."""
    distributed = require("distributed", "batch")
    with ExitStack() as stack:
        cluster = scheduler or stack.enter_context(
            distributed.LocalCluster(
                n_workers=min(
                    workers or max(require("dask.system", "batch").CPU_COUNT // _CORES_A_FLIGHT, 1),
                    len(waiting),
                ),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client = stack.enter_context(distributed.Client(cluster, timeout=_CONNECTING_S))
        except (OSError, ValueError) as error:
            raise InputError(
                f"The Dask scheduler {scheduler} cannot be reached: {error}"
            ) from error
        running, jobs = distributed.as_completed(), dict[Any, Job]()
        while waiting or jobs:
            while waiting and len(jobs) < (workers or max(sum(client.nthreads().values()), 1)):
                future = client.submit(_fly, job := waiting.popleft(), settings, pure=False)
                jobs[future] = job
                running.add(future)
            job = jobs.pop(future := next(running))
            try:
                outcome = _outcome(job, "done", *future.result())
            except distributed.KilledWorker:
                cause = "Its workers kept dying, perhaps for lack of memory."
                outcome = _outcome(job, "failed", None, cause)
            except Exception as error:  # whatever is wrong with one flight, the others go on
                clear = isinstance(error, InputError | OSError)
                outcome = _outcome(job, "failed", None, str(error) if clear else repr(error))
            yield outcome


def _fly(job: Job, settings: Settings) -> tuple[int, str]:
    """A killed worker may have left this flight half written, or even whole."""
    record, begun = read_record(job.out / RECORD), _is_of(job, job.out)
    if begun and record["complete"] and not job.overwrite:
        return record["frames"], " ".join(record["advice"])
    summary = run(replace(job, overwrite=begun), settings)
    return summary.frames, " ".join(summary.advice)
