"""Runs every flight in a folder on a Dask cluster."""

import json
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from aerial_track_range.errors import InputError
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.optional import require
from aerial_track_range.outputs.cells import CsvFile, text
from aerial_track_range.recordings import video_file
from aerial_track_range.recordings.bag_files import is_bag
from aerial_track_range.recordings.photos import is_photo
from aerial_track_range.settings import Settings

_CONNECTING_S = 20
_CORES_A_FLIGHT = 2


@dataclass(frozen=True)
class Outcome:
    """`status` is done, skipped for one that was done before, or failed."""

    flight: str
    status: str
    frames: int | None = None
    message: str = ""


def flights_in(folder: Path, besides: Path) -> Iterator[Path]:
    """Each video, bag and folder of photos at any depth, apart from hidden ones and results."""
    entries = [
        p for p in sorted(folder.iterdir()) if not p.name.startswith(".") and p.resolve() != besides
    ]
    if any(p.is_file() and is_photo(p) for p in entries):
        yield folder
    for path in entries:
        if path.is_file():
            if is_bag(path) or path.suffix.lower() in video_file.SUFFIXES:
                yield path
        elif is_bag(path):
            yield path
        elif path.is_dir() and not path.is_symlink() and not (path / "run.json").exists():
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
    settings, outcomes, waiting = _for_workers(settings), [], deque[tuple[str, Job]]()
    for name, path in _named(found, folder).items():
        job = Job(path, out / name, video=video, overwrite=overwrite)
        if not overwrite and (earlier := _earlier(job, name, settings)):
            outcomes.append(earlier)
            tell(earlier)
        else:
            waiting.append((name, job))
    out.mkdir(parents=True, exist_ok=True)
    try:
        for outcome in _on_cluster(waiting, settings, scheduler, workers) if waiting else ():
            outcomes.append(outcome)
            tell(outcome)
    finally:
        outcomes.sort(key=lambda each: each.flight)
        with closing(
            CsvFile(out / "batch.csv", ["flight", "status", "frames", "message"])
        ) as table:
            for each in outcomes:
                table.add(
                    text([each.flight]), [each.status], [each.frames or ""], text([each.message])
                )
    return outcomes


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


def _record(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return json.loads((folder / "run.json").read_bytes())
    return {}


def _unfinished(folder: Path, flight: Path) -> bool:
    record = _record(folder)
    return record.get("complete") is False and Path(record["input"]).name == flight.name


def _earlier(job: Job, name: str, settings: Settings) -> Outcome | None:
    if not (record := _record(job.out)).get("complete"):
        return None
    with suppress(InputError):
        same = Path(record["input"]).name == job.recording.name
        if same and Settings.from_mapping(record["settings"]) == settings:
            return Outcome(name, "skipped", record["frames"], "It was done before.")
    advice = "Choose another --out, or add --overwrite."
    return Outcome(name, "failed", None, f"{job.out} holds another run's results. {advice}")


def _on_cluster(
    waiting: deque[tuple[str, Job]], settings: Settings, scheduler: str | None, workers: int | None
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
        running, names = distributed.as_completed(), dict[Any, str]()
        while waiting or names:
            while waiting and len(names) < (workers or max(sum(client.nthreads().values()), 1)):
                name, job = waiting.popleft()
                future = client.submit(_fly, job, settings, pure=False)
                names[future] = name
                running.add(future)
            name = names.pop(future := next(running))
            try:
                yield Outcome(name, "done", *future.result())
            except distributed.KilledWorker:
                yield Outcome(
                    name, "failed", None, "Its workers kept dying, perhaps for lack of memory."
                )
            except Exception as error:  # whatever is wrong with one flight, the others go on
                told = isinstance(error, InputError | OSError)
                yield Outcome(name, "failed", None, str(error) if told else repr(error))


def _fly(job: Job, settings: Settings) -> tuple[int, str]:
    """A killed worker may have left this flight half written, or even whole."""
    if not job.overwrite and (record := _record(job.out)).get("complete"):
        return record["frames"], " ".join(record["advice"])
    summary = run(
        replace(job, overwrite=job.overwrite or _unfinished(job.out, job.recording)), settings
    )
    return summary.frames, " ".join(summary.advice)
