"""What a run says of itself: its counts, how far it can be trusted, and what would help."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from aerial_track_range.common.flags import flag_names
from aerial_track_range.jobs.job import Summary, skipped_note
from aerial_track_range.ranging.result import Result
from aerial_track_range.readers.recording import Recording
from aerial_track_range.readers.telemetry.grading import grade_name
from aerial_track_range.readers.telemetry.playback import attitude_source
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings

_TROUBLES = {
    "no_camera": ("no calibration", "Give --fov DEGREES, or --camera FILE."),
    "no_mount": ("no usable camera mount", "Give --set mount_down_deg=DEGREES."),
    "no_navigation": ("no position and attitude", ""),
    "no_attitude": (
        "too little travel to show where the camera points",
        "Give --look DOWN,HEADING, in degrees, for the first frame.",
    ),
    "short_baseline": ("too little movement, or too rough a lens or GPS, for a sure terrain", ""),
    "navigation_mismatch": ("navigation that does not match the images", ""),
    "lens_changed": ("a lens that has zoomed", ""),
}
_SURE_FOCAL = 0.04
_POINTING = {
    "mount": "the logged attitude and the mount in the settings",
    "gimbal": "the logged gimbal angles",
    "images": "the images' motion against the GPS track",
}


@dataclass
class RunSummary(Summary):
    """`ranged` and `reliable` count rows of tracks.csv, and `searched` and `locked` frames.

    The camera's figures are those of the last frame that had them. `time_offset_s` runs from the
    log's first position to the video's first frame.
    """

    duration_s: float = 0.0
    searched: int = 0
    ranged: int = 0
    reliable: int = 0
    locked: int = 0
    frames_by_flag: dict[str, int] = field(default_factory=dict)
    height_datum: str | None = None
    clock_offset_s: float | None = None
    focal_correction: float | None = None
    focal_sigma: float | None = None
    field_of_view_deg: float | None = None
    camera_down_deg: float | None = None
    camera_heading_deg: float | None = None
    navigation: str = "typical"
    telemetry: str | None = None
    attitude_from: str | None = None
    time_offset_s: float | None = None
    time_offset_from: str | None = None
    advice: list[str] = field(default_factory=list)

    def describe(self, recording: Recording, settings: Settings) -> None:
        self.navigation = settings.navigation
        if isinstance(recording, Video) and (log := recording.log) and (offset := recording.offset):
            self.telemetry, self.attitude_from = str(log.path), attitude_source(log, settings)
            self.navigation = grade_name(log) if self.navigation == "typical" else self.navigation
            self.time_offset_s = round(offset.seconds - log.span_s[0], 3)
            self.time_offset_from = offset.basis
            if offset.is_guess:
                self.advice.append(
                    f"The log is lined up only by {offset.basis}, which the motion does not "
                    "confirm. If that is wrong, so are the results: give --time-offset SECONDS."
                )

    def count(self, result: Result, time_s: float) -> None:
        terrain, ranges = result.terrain, result.objects.ranges
        self.frames, self.duration_s = self.frames + 1, round(max(time_s, self.duration_s), 3)
        self.locked += result.lock.state == "locked"
        self.searched += result.detector_ran
        self.rows += len(ranges)
        self.ranged += int(np.count_nonzero(ranges.source != ""))
        self.reliable += int(np.count_nonzero(ranges.reliable))
        for name in filter(None, flag_names(int(terrain.flags)).split("|")):
            self.frames_by_flag[name] = self.frames_by_flag.get(name, 0) + 1
        if terrain.anchor:
            self.height_datum = terrain.anchor.datum
        if (
            (view := terrain.viewpoint)
            and terrain.camera
            and result.detector_ran
            and not result.frame.name
        ):
            self.clock_offset_s = round(terrain.clock_offset_s, 4)
            self.focal_correction = round(math.expm1(terrain.lens.log_focal), 4)
            self.focal_sigma = round(terrain.focal_sigma, 4)
            half = terrain.camera.width / 2 / terrain.camera.fx / (1 + self.focal_correction)
            self.field_of_view_deg = round(math.degrees(2 * math.atan(half)), 1)
            (east, _, _), (north, _, _), (_, below, ahead) = view.world_from_camera.tolist()
            self.camera_down_deg = round(math.degrees(math.atan2(-ahead, -below)), 1)
            self.camera_heading_deg = round(math.degrees(math.atan2(-north, east)) % 360, 1)

    def advise(self, video: bool, skipped: Mapping[str, int]) -> None:
        """`video` says that the input was one."""
        self.advice += skipped_note(skipped)
        common = {name: n for name, n in self.frames_by_flag.items() if n > self.frames / 4}
        if video and not self.telemetry:
            self.advice.append(
                "The video has no telemetry, so nothing has a position. Put its .SRT file beside "
                "it, or give --telemetry FILE."
            )
            common.pop("no_navigation", None)
        elif (self.focal_sigma or 0) > _SURE_FOCAL and "no_attitude" not in common:
            self.advice.append(
                f"The flight shows the focal length only to {self.focal_sigma:.0%}, which widens "
                "the intervals. Give --fov DEGREES, the view across the image's width."
            )
        if "no_attitude" in common:
            common.pop("short_baseline", None)
        for name, frames in common.items():
            cause, remedy = _TROUBLES[name]
            self.advice.append(f"{frames} frames had {cause}. {remedy}".strip())

    def trust(self) -> dict[str, str]:
        """Sentences by subject."""
        rows = max(self.rows, 1)
        lines = {
            "Ranges": f"Of {self.rows} sightings, {self.ranged / rows:.0%} have a range and "
            f"{self.reliable / rows:.0%} a reliable one.",
            "Navigation": f"Taken as of the grade '{self.navigation}'.",
        }
        if self.attitude_from:
            lines["Pointing"] = f"From {_POINTING[self.attitude_from]}."
            lines["Timing"] = f"The log is lined up with the video by {self.time_offset_from}."
        if self.field_of_view_deg:
            lines["Lens"] = (
                f"{self.field_of_view_deg:.0f}° across, with the focal length known to "
                f"{self.focal_sigma:.1%}."
            )
        if self.height_datum:
            lines["Heights"] = f"Their datum is: {self.height_datum}."
        troubles = (
            f"{frames / max(self.frames, 1):.0%} of frames had {_TROUBLES[name][0]}."
            for name, frames in self.frames_by_flag.items()
        )
        return lines | {"Faults": " ".join(troubles) or "None were found."}
