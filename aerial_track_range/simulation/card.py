"""A simulated flight as a DJI aircraft leaves it on its card: a video, and subtitles beside it."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from aerial_track_range.common.arrays import Image
from aerial_track_range.simulation.bag import ORIGIN
from aerial_track_range.simulation.navigation_errors import SensedFlight
from aerial_track_range.simulation.scenario import Scenario


def write_video(path: Path, images: Iterable[Image], scenario: Scenario) -> None:
    with av.open(str(path.absolute()), "w") as container:
        rate = Fraction(scenario.fps).limit_denominator(1001)
        stream = container.add_stream("h264", rate, {"preset": "veryfast", "crf": "20"})
        width, height = scenario.width // 2 * 2, scenario.height // 2 * 2
        stream.codec_context.width, stream.codec_context.height = width, height
        for image in images:
            picture = av.VideoFrame.from_ndarray(image[:height, :width], format="bgr24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))


def subtitles(
    sensed: SensedFlight, scenario: Scenario, hertz: float = 10, decimals: int = 6
) -> str:
    """A cue for each frame, with only the position and height, which are updated `hertz` times a
    second."""
    starts_s = np.arange(scenario.frames + 1) / scenario.fps
    measured_s = np.floor(starts_s * hertz + 1e-6) / hertz + sensed.clock_offset_s
    places_m = np.column_stack(
        [np.interp(measured_s, sensed.times_s, x) for x in sensed.position_m.T]
    )
    shown = [f"00:{s // 60:02.0f}:{s % 60:06.3f}".replace(".", ",") for s in starts_s]
    return "".join(
        f"{index + 1}\n{shown[index]} --> {shown[index + 1]}\n"
        f'<font size="28">FrameCnt: {index + 1}\n'
        f"[latitude: {latitude:.{decimals}f}] [longitude: {longitude:.{decimals}f}] "
        f"[rel_alt: {places_m[index, 2]:.3f} abs_alt: {altitude:.3f}] </font>\n\n"
        for index, (latitude, longitude, altitude) in enumerate(ORIGIN.to_geodetic(places_m[:-1]))
    )
