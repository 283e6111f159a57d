"""The landing node and the target that it gives MAVROS."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from aerial_track_range.srv import SetPad
from flights import records_of
from ros_session import film, planned, write_flight

from aerial_track_range.geometry import rotations
from aerial_track_range.recordings.fields import stamp_ns, xyz

HEIGHT_M, MARKER_M = 10.0, 1.5


def test_a_pad_2_m_ahead_and_1_m_left_at_heading_90(ros, tmp_path):
    """Three nodes watch one hover: for PX4, for ArduPilot, and with the default of no target."""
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
    noisy = (
        cv2.imencode(".jpg", cv2.add(image, rng.integers(0, 5, image.shape, np.uint8)))[1]
        for _ in range(20)
    )
    footage = footage.with_shots(
        [replace(s, image=j.ravel()) for s, j in zip(footage.shots, noisy, strict=True)]
    )
    (tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {landing_zone_px: [100, 10, 540, 300], classes: [person]}}"
    )
    given = {"stages": "landing", "params_file": tmp_path / "p.yaml", "preset": "realtime"}
    given |= {"pad_marker": "aruco_4x4", "pad_marker_m": MARKER_M}
    plans = []
    for name in ("px4", "ardupilot", "none"):
        ros.listen(f"/{name}/raw", f"/{name}/landing_zone")
        target = {"landing_target": name} if name != "none" else {}
        plans += planned(namespace=name, landing_target_topic=f"/{name}/raw", **given, **target)
    ros.start(plans)
    assert "No image" in ros.call(SetPad, "/none/set_pad", u=5.0, v=5.0).message
    ros.fly(write_flight(tmp_path / "bag", footage, records_of(footage, sensed)), subscribers=3)
    ros.next("/none/landing_zone", lambda each: each.zone == "clear")
    assert "must lie in" in ros.call(SetPad, "/none/set_pad", u=-5.0, v=5.0).message
    ros.until(lambda: ros.processes["aircraft"].poll() is not None)
    assert ros.next("/px4/landing_zone").reasons == ["stale"]
    ros.finish()

    px4, ardupilot = ros.heard["/px4/raw"][-1], ros.heard["/ardupilot/raw"][-1]
    assert (px4.frame, px4.header.frame_id) == (1, "map")
    assert xyz(px4.pose.position) == pytest.approx([32, 41, 0], abs=0.3)
    assert (ardupilot.frame, ardupilot.header.frame_id) == (12, "base_link")
    assert xyz(ardupilot.pose.position) == pytest.approx([2, 1, -HEIGHT_M], rel=0.03)
    assert ardupilot.distance == pytest.approx(np.linalg.norm(xyz(ardupilot.pose.position)))
    clear = {stamp_ns(each) for each in ros.heard["/px4/landing_zone"] if each.zone == "clear"}
    assert {stamp_ns(each) for each in ros.heard["/px4/raw"]} <= clear
    assert not ros.heard["/none/raw"]
