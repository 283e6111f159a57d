"""Images in every encoding, through a bag. The nodes share the decoder."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from raw_images import HEIGHT, PICTURE, WIDTH, raw_image

from aerial_track_range.readers.recording import open_recording
from aerial_track_range.settings import Settings
from aerial_track_range.simulation import bag

COLOUR = (
    "bgr8 rgb8 bgra8 rgba8 bgr16 rgb16 rgba16 nv12 nv21 nv24 yuv422 uyvy yuv422_yuy2 yuyv "
    "bayer_rggb8 bayer_bggr8 bayer_gbrg8 bayer_grbg8 bayer_grbg16"
).split()


def read(folder, *messages):
    bag.write_bag(folder / "bag", [(n, "/image", each) for n, each in enumerate(messages)])
    recording = open_recording(folder / "bag", Settings())
    return [frame.image for frame in recording.frames()], recording


def assert_is_the_picture(images, count):
    assert len(images) == count
    for image in images:
        assert image.shape == PICTURE.shape and image.dtype == np.uint8
        assert np.abs(image.astype(int) - PICTURE)[1:-1, 1:-1].max() <= 5


@pytest.mark.parametrize("encoding", COLOUR)
def test_each_encoding_gives_the_picture_whatever_the_padding(tmp_path, encoding):
    images, _ = read(tmp_path, *(raw_image(encoding, padding) for padding in (0, 2, 7, 64)))
    assert_is_the_picture(images, 4)


@pytest.mark.parametrize("encoding", ["bayer_rggb16", "rgb16"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_sensor_that_fills_only_some_of_16_bits_is_not_black(tmp_path, encoding, bits):
    images, _ = read(tmp_path, *(raw_image(encoding, 0, bits, big) for big in (False, True)))
    assert_is_the_picture(images, 2)


def test_planes_may_be_counted_in_the_step_and_a_buffer_may_be_rounded_up(tmp_path):
    plain = raw_image("nv21")
    rounded = replace(plain, data=np.pad(plain.data, (0, -len(plain.data) % 4096)))
    images, _ = read(tmp_path, replace(plain, step=WIDTH * 3 // 2), rounded)
    assert_is_the_picture(images, 2)


def test_what_makes_no_image_is_skipped_and_counted_with_one_message(tmp_path, caplog):
    good = raw_image("nv21")
    bad = [
        replace(good, data=good.data[: HEIGHT * WIDTH]),
        replace(good, data=np.tile(good.data, 2)[:-1]),
        replace(good, encoding="32FC1"),
        replace(good, height=0),
        replace(good, width=2**31),
    ]
    images, recording = read(tmp_path, good, *bad, good)
    assert_is_the_picture(images, 2)
    assert recording.skipped == {"frames": 5}
    assert caplog.text.count("left out") == 1 and "64x48 nv21" in caplog.text


def test_a_jpeg_that_is_cut_short_or_claims_to_be_huge_is_skipped(tmp_path):
    jpeg = cv2.imencode(".jpg", PICTURE, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].tobytes()
    size_at = jpeg.index(b"\xff\xc0") + 5
    huge = jpeg[:size_at] + (30_000).to_bytes(2, "big") * 2 + jpeg[size_at + 4 :]
    messages = [
        bag.message(
            "sensor_msgs/CompressedImage", bag.header(1, ""), "jpeg", np.frombuffer(each, "u1")
        )
        for each in (jpeg[:-100], huge, jpeg + bytes(50))
    ]
    images, recording = read(tmp_path, *messages)
    assert_is_the_picture(images, 1)
    assert recording.skipped == {"frames": 2}
