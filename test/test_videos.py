"""Videos with subtitles or logs, ranged against the simulator's truth."""

import json
import re
import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from cards import airdata, card, ranged
from flights import column, footage

from aerial_track_range import InputError, inspect
from aerial_track_range.evaluation.scores import pooled, scores
from aerial_track_range.readers.formats.image_files import decoded
from aerial_track_range.readers.recording import open_recording
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.bag import ORIGIN
from aerial_track_range.writers.video import VideoWriter


def both(outcome):
    return scores(pooled([outcome.compared("points"), outcome.compared("objects")]))


def misses_m(outcome):
    """Of reliable places, level, with the run's origin laid on the simulator's."""
    pairs = [(real, ours) for real, ours in outcome.matched() if ours["reliable"] == "true"]
    real, ours = zip(*pairs, strict=True)
    names = "latitude_deg", "longitude_deg", "altitude_m"
    local = ORIGIN.to_local(np.column_stack([column(ours, name) for name in names]))
    return np.hypot(local[:, 0] - column(real, "east_m"), local[:, 1] - column(real, "north_m"))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return card(tmp_path_factory.mktemp("card"), footage(field_of_view_deg=82.0))


def test_positions_alone_give_tilt_heading_focal_length_and_ranges(video):
    outcome = ranged(video)
    found, summary = both(outcome), outcome.summary
    assert found["median_error"] < 0.03 and found["coverage"] > 0.85 and found["reliable"] > 0.5
    assert outcome.wrong_but_reliable() < 0.005
    assert summary["field_of_view_deg"] == pytest.approx(82, abs=2)
    assert summary["camera_down_deg"] == pytest.approx(45, abs=3)
    assert summary["camera_heading_deg"] == pytest.approx(30, abs=3)
    assert summary["attitude_from"] == "images" and not summary["advice"]
    assert np.median(misses_m(outcome)) < 5


def test_a_result_uses_no_later_frame(video, tmp_path):
    film = footage(field_of_view_deg=82.0)
    with av.open(str(video)) as whole, av.open(str(tmp_path / video.name), "w") as part:
        stream = part.add_stream("h264", 10, {"crf": "0", "preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = 640, 360
        for picture, _ in zip(whole.decode(video=0), range(35), strict=False):
            part.mux(stream.encode(picture))
        part.mux(stream.encode(None))
    shutil.copy(video.with_suffix(".SRT"), tmp_path)
    film.write_tables(tmp_path)
    start = ranged(tmp_path / video.name).rows("tracks")
    assert len(start) > 100 and start == ranged(video).rows("tracks")[: len(start)]


def test_a_gimbal_looking_down_hides_the_focal_length_so_the_flag_is_named(tmp_path):
    film = footage(gimbal=True, down_deg=88.0, terrain="level", field_of_view_deg=80.0)
    guessed = ranged(video := card(tmp_path, film))
    assert both(guessed)["reliable"] == 0 and both(guessed)["coverage"] > 0.85
    assert "--fov" in guessed.summary["advice"][0]
    told = ranged(video, field_of_view_deg=80)
    assert both(told)["median_error"] < 0.04 and told.wrong_but_reliable() < 0.005


@pytest.mark.parametrize("decimals", [4, 6])
def test_intervals_hold_with_one_rounded_position_a_second(tmp_path, decimals):
    film = footage(field_of_view_deg=82.0)
    outcome = ranged(card(tmp_path, film, hertz=1, decimals=decimals))
    assert both(outcome)["coverage"] > 0.85
    assert outcome.wrong_but_reliable(least_reliable=0.2 if decimals == 6 else 0) < 0.005
    assert outcome.summary["navigation"] == ("poor" if decimals == 4 else "typical")


def test_a_hover_names_the_flag_and_then_gives_places(tmp_path):
    film = footage(manoeuvre="still", terrain="level", seconds=3.0)
    blind = ranged(video := card(tmp_path, film))
    assert "--look" in " ".join(blind.summary["advice"])
    assert not any(row["latitude_deg"] for row in blind.rows("tracks"))
    assert all(row["latitude_deg"] for row in blind.rows("frames"))
    told = ranged(video, look_deg=(45, 30))
    assert all(row["latitude_deg"] for row in told.rows("tracks"))
    assert scores(told.compared("objects", 0))["median_error"] < 0.15
    assert told.wrong_but_reliable(least_reliable=0) == 0


def test_a_separate_log_is_lined_up_by_the_motion(video, tmp_path):
    (log := tmp_path / "flight.csv").write_text(airdata(footage(field_of_view_deg=82.0), 83.25))
    outcome = ranged(video, log)
    assert outcome.summary["time_offset_s"] == pytest.approx(83.25, abs=0.1)
    assert outcome.summary["attitude_from"] == "gimbal"
    assert both(outcome)["median_error"] < 0.03 and outcome.wrong_but_reliable() < 0.005
    assert np.median(misses_m(outcome)) < 5


def test_the_record_button_lines_up_a_log_where_the_motion_cannot(tmp_path):
    film = footage(gimbal=True, down_deg=88.0, terrain="level", field_of_view_deg=80.0)
    header, *rows = airdata(film, 1.0).splitlines()
    marked = (f"{row},{int(index >= 10)}" for index, row in enumerate(rows))
    (log := tmp_path / "log.csv").write_text("\n".join([f"{header},isVideo", *marked]))
    outcome = ranged(card(tmp_path, film), log, field_of_view_deg=80)
    assert outcome.summary["time_offset_s"] == pytest.approx(1.0, abs=0.1)
    assert "--time-offset" in outcome.summary["advice"][0]
    assert both(outcome)["median_error"] < 0.04 and outcome.wrong_but_reliable() < 0.005


def test_a_log_of_another_flight_is_refused_with_the_flag(video, tmp_path):
    other = footage(seed=401, seconds=1.0, width=320, height=180)
    other.world = type(other.world)(replace(other.world.scenario, seconds=60.0))
    (log := tmp_path / "flight.csv").write_text(airdata(other, 20))
    with pytest.raises(InputError, match="--time-offset"):
        ranged(video, log)
    with pytest.raises(InputError, match="outside the video"):
        ranged(video, log, time_offset_s=500)


def test_subtitles_inside_the_video_are_those_beside_it(video, tmp_path):
    packed = tmp_path / "DJI_0001.MP4"
    with av.open(str(video)) as source, av.open(str(packed), "w") as out:
        pictures = out.add_stream_from_template(source.streams.video[0])
        cues = out.add_mux_stream("mov_text", time_base=Fraction(1, 1000))
        for packet in filter(lambda each: each.size, source.demux()):
            packet.stream = pictures
            out.mux(packet)
        for index, cue in enumerate(video.with_suffix(".SRT").read_bytes().split(b"\n\n")[:-1]):
            text = cue.split(b"\n", 2)[2]
            packet = av.Packet(len(text).to_bytes(2, "big") + text)
            packet.stream, packet.time_base, packet.duration = cues, Fraction(1, 1000), 100
            packet.pts = packet.dts = 100 * index
            out.mux(packet)
    inside, beside = (Video(each, Settings()).log.places.local for each in (packed, video))
    assert len(inside) == 70 and np.allclose(inside.values, beside.values)
    assert np.allclose(inside.time_s, beside.time_s)


def test_ten_bit_hevc_and_a_turned_picture_come_out_upright(tmp_path):
    image = decoded(footage().shots[0].image)
    with av.open(str(path := tmp_path / "DJI_0002.MOV"), "w") as out:
        stream = out.add_stream("hevc", 30, {"preset": "ultrafast", "x265-params": "log-level=0"})
        coding = stream.codec_context
        coding.width, coding.height, coding.pix_fmt = 360, 640, "yuv420p10le"
        stream.set_display_rotation(-90)
        for _ in range(3):
            out.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.rot90(image).copy(), format="bgr24"))
            )
        out.mux(stream.encode(None))
    frames = list(Video(path, Settings()).frames())
    assert len(frames) == 3 and np.abs(frames[2].image - image.astype(int)).mean() < 8
    assert inspect(path)["pixel_format"] == "yuv420p10le"


def test_a_zoom_in_the_subtitles_changes_the_camera(video, tmp_path):
    cues = video.with_suffix(".SRT").read_text().split("</font>")[:-1]
    told = (
        f"{cue}[focal_len : 240] [dzoom_ratio: {10000 * (1 + (i >= 5))}, delta:0]"
        for i, cue in enumerate(cues)
    )
    (path := tmp_path / "zoomed.srt").write_text("".join(told))
    focals = [frame.sensors.camera.fx for frame in Video(video, Settings(), path).frames()]
    assert focals[:7] == pytest.approx([443.8] * 5 + [887.5] * 2, abs=0.1)


def test_the_librarys_example_runs(video, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "library.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.S)[1]
    assert example.count("\n") <= 10
    monkeypatch.chdir(video.parent)
    exec(example, {})
    places = re.findall(r"at (47\.\d+), (8\.\d+)", capsys.readouterr().out)
    assert places and np.allclose(np.array(places, float), ORIGIN.geodetic[:2], atol=0.003)


def test_a_video_without_telemetry_says_what_to_give(video, tmp_path, command):
    shutil.copy(video, tmp_path)
    (tmp_path / "DJI_0042.SRT").write_text("")
    boxes = video.with_name("detections.csv")
    done = command(
        "run", tmp_path / video.name, "--out", tmp_path / "out", "--detections", boxes, "--no-video"
    )
    assert "holds no subtitles" in done.stderr and "--telemetry" in done.stdout
    told = json.loads(command("inspect", video, "--json").stdout)
    assert (told["kind"], told["samples"], told["width"]) == ("video", 70, 640)
    assert "--fov" in told["missing"] and not any(isinstance(v, dict | list) for v in told.values())


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_videos_are_written_and_read_without_deprecated_calls(tmp_path):
    video = card(tmp_path, footage(seconds=1.0))
    writer = VideoWriter(tmp_path, 10.0)
    for frame in open_recording(video, Settings()).frames():
        writer.add(frame.image, frame.stamp_ns / 1e9, photo=False)
    writer.close()
    assert open_recording(tmp_path / "annotated.mp4", Settings()).count == 10
