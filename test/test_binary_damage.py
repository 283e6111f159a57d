"""Seeded damage to each binary format gives what is left of the truth, or one clear refusal.

Most of these formats have no checksum, so a changed value can pass. What must hold is that the
rest is right, nothing is wildly wrong, and no frame goes missing uncounted.
"""

import random
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from autopilot_logs import TIMES_S, dataflash, latitude_deg, tlog, ulog
from damage import BYTE_DAMAGES, Damage, capped, cut_short, read_damaged
from raw_images import PICTURE, raw_image
from small_bags import FRAMES, STAMPS_NS, STORAGES, frames_of, write_small

from aerial_track_range import InputError
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.readers.bags.image_messages import image_of
from aerial_track_range.readers.telemetry.formats import read_log
from aerial_track_range.simulation import bag

SEEDS = range(8)


def navigated(path):
    """The frames, each of whose sensors has been taken as far as a pose."""
    (frames, recording), navigation = frames_of(path), Navigation("typical")
    for frame in frames:
        navigation.advance(frame.stamp_ns, frame.sensors)
    if frames and (pose := navigation.camera_poses(np.array([frames[-1].stamp_ns]))):
        assert np.isfinite(pose.position_m).all()
    return frames, recording.skipped


@pytest.mark.parametrize("storage", STORAGES)
def test_a_damaged_bag(tmp_path, storage):
    path, file = write_small(tmp_path, storage)
    results = read_damaged(lambda _: navigated(path), file, BYTE_DAMAGES, SEEDS)
    assert len(results) >= len(SEEDS)
    for (frames, skipped), damage in results:
        assert len(frames) == FRAMES or (len(frames) < FRAMES and skipped["frames"]), damage
        right = sum(each.stamp_ns in STAMPS_NS for each in frames)
        assert right >= len(frames) - 2, damage
        assert all(each.image.shape == PICTURE.shape for each in frames), damage


def test_a_bag_with_damaged_metadata(tmp_path):
    path, _ = write_small(tmp_path, "mcap")
    results = read_damaged(lambda _: navigated(path), path / "metadata.yaml", BYTE_DAMAGES, SEEDS)
    assert len(results) >= len(SEEDS)
    for (frames, skipped), damage in results:
        assert [each.stamp_ns for each in frames] == STAMPS_NS or skipped["frames"], damage
        assert all(np.array_equal(each.image, PICTURE) for each in frames), damage


def write_video(path, codec, options):
    """Every frame is a keyframe, so that damage stays in its own, and has its number as a grey."""
    noise = np.random.default_rng(0).integers(0, 20, (FRAMES, *PICTURE.shape))
    with av.open(str(path), "w", options=options) as out:
        stream = out.add_stream(codec, 10, {"g": "1"})
        stream.codec_context.height, stream.codec_context.width = PICTURE.shape[:2]
        for number in range(FRAMES):
            image = (noise[number] + 10 * number).astype(np.uint8)
            out.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        out.mux(stream.encode(None))
    return path


VIDEOS = {
    "a.mp4": ("h264", {}),
    "index first.mp4": ("h264", {"movflags": "faststart"}),
    "a.mkv": ("h264", {}),
    "a.avi": ("mpeg4", {}),
}


@pytest.mark.parametrize("name", VIDEOS)
def test_a_damaged_video(tmp_path, name):
    def greys(path):
        frames, recording = frames_of(path)
        return [each.image.mean() for each in frames], recording.skipped

    path = write_video(tmp_path / name, *VIDEOS[name])
    whole, skipped = greys(path)
    assert len(whole) == FRAMES and not skipped
    results = read_damaged(greys, path, BYTE_DAMAGES, SEEDS)
    assert len(results) >= len(SEEDS)
    for (found, skipped), damage in results:
        assert len(found) == FRAMES or (len(found) < FRAMES and skipped["frames"]), damage
        if damage.kind is cut_short:
            assert found == whole[: len(found)], damage


@pytest.mark.parametrize("name", ["index first.mp4", "a.mkv", "a.avi"])
def test_a_video_that_states_its_length_has_its_lost_frames_counted(tmp_path, name):
    path = write_video(tmp_path / name, *VIDEOS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    frames, recording = frames_of(path)
    assert 0 < len(frames) == FRAMES - recording.skipped["frames"] < FRAMES
    list(recording.frames())
    assert len(frames) == FRAMES - recording.skipped["frames"]


@pytest.mark.parametrize(
    ("name", "write"), [("a.ulg", ulog), ("a.bin", dataflash), ("a.tlog", tlog)]
)
def test_a_damaged_log(tmp_path, name, write, capfd):
    (path := tmp_path / name).write_bytes(write([(t, 1, 32, 45) for t in TIMES_S]))
    results = read_damaged(read_log, path, BYTE_DAMAGES, range(20))
    assert len(results) > 80 and capfd.readouterr() == ("", "")
    for log, damage in results:
        places = log.places.origin.to_geodetic(log.places.local.values)
        off_deg = np.abs(places[:, :1] - latitude_deg(TIMES_S)).min(axis=1)
        assert np.ptp(log.span_s) < 70 and np.abs(places[:, :2] - (47, 8)).max() < 0.011, damage
        # A tlog's messages have checksums, and up to 20 bits are flipped in the others.
        assert (off_deg > 1e-7).sum() <= (0 if name == "a.tlog" else 4), damage
        # A message whose number is changed passes for one of another kind, and is not missed.
        inside = round(np.ptp(places[:, 0]) * 1e6) + 1
        assert log.skipped or (off_deg > 1e-7).any() or inside - len(places) <= 2, damage


@pytest.mark.parametrize("encoding", ["bgr8", "bayer_rggb16", "nv21", "nv24", "yuyv", "jpg", "png"])
def test_a_damaged_image_message(encoding):
    if encoding in ("jpg", "png"):
        data = cv2.imencode(f".{encoding}", PICTURE)[1].ravel()
        good = bag.message("sensor_msgs/CompressedImage", bag.header(0, ""), encoding, data)
    else:
        good = raw_image(encoding, padding=4)
    outcomes = set()
    for damage in (Damage(kind, seed) for kind in BYTE_DAMAGES for seed in range(20)):
        changes, rng = (
            {"data": np.frombuffer(damage(good.data.tobytes()), "u1")},
            random.Random(str(damage)),
        )
        if damage.seed % 2 and hasattr(good, "step"):
            field = rng.choice(["height", "width", "step"])
            changes = {field: getattr(good, field) ^ 1 << rng.randrange(32)}
        message = replace(good, **changes)
        try:
            with capped():
                image = image_of(message)
        except InputError as refusal:
            outcomes.add("refused")
            assert 0 < len(str(refusal)) < 200, damage
            continue
        outcomes.add("read")
        assert image.dtype == np.uint8 and image.shape[2] == 3, damage
        if hasattr(good, "step"):
            assert image.shape[:2] == (message.height, message.width), damage
            assert len(message.data) >= len(good.data), damage
        elif damage.kind is cut_short or encoding == "png":
            assert np.array_equal(image, image_of(good)), damage
    assert "refused" in outcomes and ("read" in outcomes or encoding == "png")
