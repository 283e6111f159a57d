"""Runs the chain over a recorded flight and writes the results to a folder."""

import json
import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypeVar

from aerial_track_range import __version__
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.detector import Detector
from aerial_track_range.errors import InputError
from aerial_track_range.flags import flag_names
from aerial_track_range.frame import NS, Frame
from aerial_track_range.outputs.tables import FramesTable, PointsTable, TracksTable
from aerial_track_range.outputs.video import AnnotatedVideo
from aerial_track_range.pipeline import PhotoPipeline, Pipeline, Result
from aerial_track_range.recordings.photos import PhotoFolder
from aerial_track_range.recordings.queries import GivenDetections, GivenPoints
from aerial_track_range.recordings.recording import Recording, open_recording
from aerial_track_range.settings import Settings
from aerial_track_range.timing import Stopwatch

RESULTS = ("tracks.csv", "frames.csv", "points.csv", "annotated.mp4", "run.json")
_FORMAT = 1
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Job:
    """What to process, beyond the settings. `topics` chooses among a bag's topics by role."""

    recording: Path
    out: Path
    detections: Path | None = None
    points: Path | None = None
    topics: Mapping[str, str] = field(default_factory=dict)
    video: bool = True
    overwrite: bool = False


@dataclass
class Summary:
    """Saved in run.json. `rows`, `ranged` and `reliable` count the rows of tracks.csv."""

    complete: bool = False
    frames: int = 0
    seconds: float = 0.0
    rows: int = 0
    ranged: int = 0
    reliable: int = 0
    frames_by_flag: dict[str, int] = field(default_factory=dict)
    height_datum: str | None = None
    clock_offset_s: float | None = None
    focal_correction: float | None = None

    def count(self, result: Result) -> None:
        terrain, ranges = result.terrain, result.objects.ranges
        self.frames += 1
        self.rows += len(ranges)
        self.ranged += int((ranges.source != "").sum())
        self.reliable += int(ranges.reliable.sum())
        for name in filter(None, flag_names(int(terrain.flags)).split("|")):
            self.frames_by_flag[name] = self.frames_by_flag.get(name, 0) + 1
        if terrain.anchor:
            self.height_datum = terrain.anchor.datum
        if terrain.viewpoint and not result.frame.name:
            self.clock_offset_s = round(terrain.clock_offset_s, 4)
            self.focal_correction = round(math.expm1(terrain.lens.log_focal), 4)


def run(
    job: Job, settings: Settings, progress: Callable[[int, int], object] = lambda *_: None
) -> Summary:
    """`progress` gets the frames done and the total. Whatever stops it, the files stay valid."""
    recording = open_recording(job.recording, settings, job.topics)
    detector = (
        GivenDetections(job.detections, settings.min_score)
        if job.detections
        else Detector(settings)
    )
    points = GivenPoints(job.points) if job.points else None
    pipeline = (PhotoPipeline if isinstance(recording, PhotoFolder) else Pipeline)(
        settings, points.by_frame() if points else None
    )
    earlier = [job.out / name for name in RESULTS if (job.out / name).exists()]
    if inputs := [p for p in (job.points, job.recording) if p and any(map(p.samefile, earlier))]:
        raise InputError(f"The results would replace the input {inputs[0]}. Choose another --out.")
    if earlier and not job.overwrite:
        raise InputError(
            f"{job.out} already holds {earlier[0].name}. Choose another --out, or add --overwrite."
        )

    summary, started = Summary(), time.perf_counter()

    def save_summary() -> None:
        summary.seconds = round(time.perf_counter() - started, 3)
        content = {
            "format": _FORMAT,
            "version": __version__,
            "input": str(job.recording),
            "model": (settings.model or "bundled") if isinstance(detector, Detector) else None,
            **asdict(summary),
            "stage_seconds": {
                stage: round(s, 3) for stage, s in pipeline.stopwatch.seconds.items()
            },
            "settings": asdict(settings),
        }
        (job.out / "run.json").write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")

    with ExitStack() as stack:
        detected = stack.enter_context(
            closing(_ahead(_detected(recording, detector, pipeline.stopwatch)))
        )
        results = pipeline.run(detected)
        if (first := next(results, None)) is None:
            raise InputError(f"{job.recording} holds no frame that can be read.")
        job.out.mkdir(parents=True, exist_ok=True)
        for path in earlier:
            path.unlink()
        stack.callback(save_summary)
        writers: list[TracksTable | FramesTable | PointsTable | AnnotatedVideo] = [
            TracksTable(job.out),
            FramesTable(job.out),
        ]
        writers += [PointsTable(job.out, points)] if points else []
        writers += [AnnotatedVideo(job.out, recording.fps, settings.trail_s)] if job.video else []
        for writer in writers:
            stack.callback(writer.close)
        for result in chain([first], results):
            with pipeline.stopwatch("writing"):
                for writer in writers:
                    writer.write(result, (result.frame.stamp_ns - first.frame.stamp_ns) / NS)
            summary.count(result)
            progress(result.frame.number, recording.count)
        summary.complete = True
    return summary


def _detected(
    recording: Recording, detector: Detector | GivenDetections, stopwatch: Stopwatch
) -> Generator[tuple[Frame, Detections], None, None]:
    frames: Iterator[Frame] = recording.frames()
    while True:
        with stopwatch("reading"):
            frame = next(frames, None)
        if frame is None:
            return
        with stopwatch("detection"):
            found = (
                detector.detect(frame.image)
                if isinstance(detector, Detector)
                else detector.of(frame)
            )
        yield frame, found


def _ahead(items: Generator[_Item, None, None], depth: int = 3) -> Generator[_Item, None, None]:
    """Works out the next few items on another thread, where OpenCV and ONNX Runtime run freely."""
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(depth))
        try:
            while (item := coming.popleft().result()) is not None:
                coming.append(pool.submit(next, items, None))
                yield item
        finally:
            pool.submit(items.close)
