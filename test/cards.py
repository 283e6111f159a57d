"""Simulated flights as people bring them: a video, with subtitles or a separate log."""

import numpy as np
from flights import Outcome
from scipy.spatial.transform import Rotation

from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.readers.formats.image_files import decoded
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.bag import ORIGIN
from aerial_track_range.simulation.card import subtitles, write_video


def card(folder, film, name="DJI_0042", **cues):
    """The video's path. Its subtitles and the simulator's tables lie beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    scenario = film.world.scenario
    write_video(folder / f"{name}.MP4", (decoded(shot.image) for shot in film.shots), scenario)
    (folder / f"{name}.SRT").write_text(subtitles(film.sensed("typical"), scenario, **cues))
    film.write_tables(folder)
    return folder / f"{name}.MP4"


def ranged(video, telemetry=None, time_offset_s=None, **settings):
    flight, out = video.parent, video.parent / "out"
    tables = flight / "detections.csv", flight / "true_points.csv"
    given = {"telemetry": telemetry, "time_offset_s": time_offset_s}
    run(Job(video, out, *tables, video=False, overwrite=True, **given), Settings(**settings))
    return Outcome(flight, out, Settings(**settings))


def heading_pitch_roll(world_from_body):
    yaw, down, roll = Rotation.from_matrix(world_from_body).as_euler("ZYX", degrees=True).T
    return np.column_stack([90 - yaw, -down, roll])


def airdata(film, lead_s):
    """A 10 Hz log in feet whose first row is `lead_s` before the video. Until the simulated part,
    the aircraft holds still."""
    sensed = film.sensed("typical")
    time_s = np.arange(-lead_s, film.world.scenario.seconds + 0.4, 0.1)
    rows = np.searchsorted(sensed.times_s, time_s - 0.017)
    time_s = np.where(rows > 0, sensed.times_s[rows], time_s)
    body = sensed.world_from_body[rows]
    gimbal = body @ sensed.mount.body_from_camera @ np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
    geodetic = ORIGIN.to_geodetic(sensed.position_m[rows])
    table = np.column_stack(
        [
            (time_s + lead_s) * 1000 + 1800,
            geodetic[:, :2],
            np.column_stack([sensed.position_m[rows, 2], geodetic[:, 2]]) / 0.3048,
            heading_pitch_roll(body),
            heading_pitch_roll(gimbal),
        ]
    )
    header = (
        "time(millisecond),latitude,longitude,height_above_takeoff(feet),"
        "altitude_above_seaLevel(feet), compass_heading(degrees), pitch(degrees), roll(degrees),"
        "gimbal_heading(degrees),gimbal_pitch(degrees),gimbal_roll(degrees)"
    )
    return "\n".join([header, *(",".join(f"{x:.8f}" for x in row) for row in table)]) + "\n"
