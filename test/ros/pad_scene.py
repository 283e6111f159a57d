"""A hover over a marker that lies 2 m ahead and 1 m to the left."""

from dataclasses import replace

import cv2
import numpy as np
from flights import records_of
from ros_session import film, write_flight

from aerial_track_range.geometry import rotations

HEIGHT_M, MARKER_M = 10.0, 1.5


def hover_over_pad(tmp_path):
    """The flight, and the launch arguments of a landing node that watches it."""
    footage = film(
        4.0, 640, 5.0, manoeuvre="still", terrain="level", down_deg=90.0, barrel=0.0, objects=1
    )
    sensed, rng = footage.sensed("exact"), np.random.default_rng(0)
    sensed.world_from_body[:], sensed.position_m[:] = np.eye(3), (30, 40, HEIGHT_M)
    sensed.mount = replace(
        sensed.mount, body_from_camera=rotations.body_from_camera(90), offset_m=np.zeros(3)
    )
    draw = getattr(cv2.aruco, "generateImageMarker", None) or cv2.aruco.drawMarker
    scale = sensed.camera.fx / HEIGHT_M
    side, (x, y) = (
        round(MARKER_M * scale),
        np.round((320, 180) - scale * np.array([1.75, 2.75])).astype(int),
    )
    image = cv2.blur(rng.integers(60, 180, (360, 640), np.uint8), (3, 3))
    image[y - 8 : y + side + 8, x - 8 : x + side + 8] = 230
    image[y : y + side, x : x + side] = draw(cv2.aruco.getPredefinedDictionary(0), 3, side)
    # It rocks by a pixel, since a view in which the ground never moves is taken to be frozen.
    rocked = (np.roll(image, index % 2, axis=0) for index in range(20))
    noisy = (
        cv2.imencode(".jpg", cv2.add(each, rng.integers(0, 5, image.shape, np.uint8)))[1]
        for each in rocked
    )
    footage = footage.with_shots(
        [replace(s, image=j.ravel()) for s, j in zip(footage.shots, noisy, strict=True)]
    )
    (tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {landing_zone_px: [100, 10, 540, 300], classes: [person]}}"
    )
    given = {"stages": "landing", "params_file": tmp_path / "p.yaml", "preset": "realtime"}
    given |= {"pad_marker": "aruco_4x4", "pad_marker_m": MARKER_M}
    return write_flight(tmp_path / "bag", footage, records_of(footage, sensed)), given
