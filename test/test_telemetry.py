"""Logs, subtitles and calibrations: made-up ones of known content, and real ones."""

import struct

import numpy as np
import pytest
from cards import airdata
from flights import footage, records_of
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from scipy.spatial.transform import Rotation

from aerial_track_range import InputError, inspect
from aerial_track_range.geometry.rotations import aircraft_angles
from aerial_track_range.readers.camera_file import read_camera
from aerial_track_range.readers.telemetry.formats import read_log
from aerial_track_range.simulation.bag import write_bag

CUES = {
    "[latitude : -35.080155] [longtitude : 149.286702] [rel_alt: 20.500 abs_alt: 320.500] </font>",
    "HOME(149.1000,-35.0000) 2017.08.05 14:11:51\nGPS(149.286702,-35.080155,16) BAROMETER:20.5",
    "2022.06.21 16:06:17\nGPS(-35.080155,149.286702,0.0M) BAROMETER:20.5M",
    "F/2.8, GPS (149.286702, -35.080155, 17), D 221.21m, H 20.50m, H.S 3.00m/s, V.S n/a",
    "GPS(149.286702,-35.080155,16) Hb:20.5 Hs:3.9",
}
SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "upper": str.upper,
    "empty rows": lambda text: text.replace("\n", "\n\n"),
    "title": lambda text: "# Flight 3\n" + text,
}
CALIBRATIONS = {
    "ros.yaml": "image_width: 640\nimage_height: 480\ncamera_matrix:\n  rows: 3\n  cols: 3\n"
    "  data: [500.5, 0, 321.5, 0, 501.5, 239.5, 0, 0, 1]\ndistortion_model: plumb_bob\n"
    "distortion_coefficients:\n  data: [-0.1, 0.02, 0, 0]\n",
    "kalibr.yaml": "%YAML:1.0\ncam0:\n  camera_model: pinhole\n  distortion_model: radtan\n"
    "  distortion_coeffs: [-0.1, 2e-2, 0, 0]\n  intrinsics: [500.5, 501.5, 321.5, 239.5]\n"
    "  resolution: [640, 480]\n",
    "opencv.yml": "%YAML:1.0\n---\nimage_width: 640\nimage_height: 480\n"
    "cameraMatrix: !!opencv-matrix\n  rows: 3\n  cols: 3\n  dt: d\n"
    "  data: [ 5.005e+02, 0., 321.5, 0., 501.5, 239.5, 0., 0., 1. ]\n"
    "distCoeffs: !!opencv-matrix\n  rows: 4\n  cols: 1\n  dt: d\n  data: [ -0.1, 0.02, 0., 0. ]\n",
    "ost.txt": "[image]\nwidth\n640\nheight\n480\n[left]\ncamera matrix\n500.5 0 321.5\n"
    "0 501.5 239.5\n0 0 1\ndistortion\n-0.1 0.02 0 0\n",
}


def srt(cue, count=3):
    return "".join(
        f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{cue}\n\n" for n in range(count)
    )


def saved(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("cue", sorted(CUES))
@pytest.mark.parametrize("change", [str, *SAVED.values()])
def test_each_style_of_subtitle_gives_the_same_place(tmp_path, cue, change):
    told = inspect(saved(tmp_path / "a.SRT", change(srt(cue))))
    facts = [
        told[key] for key in ("samples", "seconds", "latitude_deg", "longitude_deg", "height_m")
    ]
    assert facts == [3, 2, -35.080155, 149.286702, 20.5]


def test_subtitles_with_decimal_commas_give_the_same_place(tmp_path):
    for cue in (
        "[latitude: -35,08] [longitude: 149,28] [rel_alt: 20,5]",
        "GPS (149,28, -35,08, 17), H 20,5m",
    ):
        told = inspect(saved(tmp_path / "a.srt", srt(cue)))
        assert (told["latitude_deg"], told["longitude_deg"], told["height_m"]) == (
            -35.08,
            149.28,
            20.5,
        )


@pytest.mark.parametrize("cue", sorted(CUES))
def test_subtitles_cut_anywhere_give_no_wrong_place(tmp_path, cue):
    text = srt(cue)
    for end in range(len(srt(cue, 2)), len(text)):
        local = read_log(saved(tmp_path / "a.srt", text[:end])).places.local
        assert len(local) >= 2 and np.allclose(local.values, (0, 0, 20.5), atol=1e-6), text[:end]


def test_a_csv_log_is_the_same_however_it_is_saved(tmp_path):
    text = airdata(footage(), 1.0)
    clean = read_log(saved(tmp_path / "a.csv", text))
    sensed = footage().sensed("typical")
    assert clean.places.local.values[0, 2] == pytest.approx(sensed.position_m[0, 2])
    semicolons = text.replace(",", ";").replace(".", ",")
    for other in (
        semicolons,
        text + text[-150:-90].split("\n")[-1],
        *(change(text) for change in SAVED.values()),
    ):
        log = read_log(saved(tmp_path / "a.csv", other))
        assert np.array_equal(log.places.local.values, clean.places.local.values)
        assert np.array_equal(log.gimbal.values, clean.gimbal.values)


def test_points_between_thousands_are_refused(tmp_path):
    text = "time(millisecond);latitude;longitude;ascent(feet)\n1.800;47,1;8,2;30\n"
    with pytest.raises(InputError, match=r"line 2.*thousands"):
        inspect(saved(tmp_path / "a.csv", text))


def test_a_plain_csv_needs_only_time_and_place_and_skips_false_fixes(tmp_path):
    text = "time_s,latitude_deg,longitude_deg,height_m\n0,0,0,5\n1,4.2e6,8,5\n2,47.1,8.2,30\n3,,,\n"
    told = inspect(saved(tmp_path / "a.csv", text))
    assert (told["samples"], told["latitude_deg"], told["height_datum"]) == (
        1,
        47.1,
        "take-off point",
    )
    with pytest.raises(InputError, match="line 4: height_m is 'high'"):
        inspect(saved(tmp_path / "a.csv", text.replace("30", "high")))


def test_a_tlog_keeps_its_time_through_a_reboot_and_ignores_other_aircraft(tmp_path):
    ours, other, content = mavlink.MAVLink(None, 1, 1), mavlink.MAVLink(None, 2, 1), b""
    for second in range(20):
        for sender, latitude in ((ours, 470_000_000 + 100 * second), (other, 480_000_000)):
            boot_ms = 1000 * (second + 500 if second < 10 else second - 9)
            message = sender.global_position_int_encode(
                boot_ms, latitude, 80_000_000, 530_000, 30_000, 0, 0, 0, 0
            )
            content += struct.pack(">Q", (1_700_000_000 + second) * 10**6) + message.pack(sender)
    (path := tmp_path / "udp:flight.tlog").write_bytes(content[:-7])
    local = read_log(path).places.local
    assert np.allclose(local.time_s, np.arange(20)) and np.allclose(
        local.values[:, 2], 30, atol=0.01
    )
    assert np.allclose(np.diff(local.values[:, 1]), 1.112, atol=0.002)


def test_a_bag_serves_as_a_log(tmp_path):
    sensed = footage().sensed("exact")
    write_bag(tmp_path / "bag", records_of(footage(), sensed))
    log = read_log(tmp_path / "bag")
    assert np.allclose(log.places.local.values, sensed.position_m)
    yaw, down, roll = Rotation.from_matrix(sensed.world_from_body).as_euler("ZYX", degrees=True).T
    assert np.allclose(log.body.values, np.column_stack([90 - yaw, -down, roll]))


def test_aircraft_angles_rebuild_their_rotation_even_straight_down():
    angles = np.random.default_rng(0).uniform((-180, -90, -180), (180, 90, 180), (200, 3))
    angles[:20, 1] = -90
    turns = Rotation.from_euler("ZYX", angles, degrees=True)
    found = aircraft_angles(np.roll(turns.as_quat(), 1, axis=1))
    assert (Rotation.from_euler("ZYX", found, degrees=True) * turns.inv()).magnitude().max() < 1e-6


@pytest.mark.parametrize("name", CALIBRATIONS)
@pytest.mark.parametrize("change", [str, *SAVED.values()])
def test_each_calibration_format_gives_the_same_camera(tmp_path, name, change):
    camera = read_camera(saved(tmp_path / name, change(CALIBRATIONS[name])))
    assert (camera.width, camera.fx, camera.fy, camera.cx, camera.cy) == (
        640,
        500.5,
        501.5,
        321.5,
        239.5,
    )
    assert camera.distortion == (-0.1, 0.02, 0, 0) and not camera.fisheye


@pytest.mark.parametrize("name", ["ros.yaml", "kalibr.yaml"])
def test_decimal_commas_in_a_calibration_are_refused_by_name(tmp_path, name):
    with pytest.raises(InputError, match="Decimals need a point"):
        read_camera(saved(tmp_path / name, CALIBRATIONS[name].replace(".5", ",5")))


@pytest.mark.parametrize("name", "a.srt a.csv a.bin a.tlog a.ulg a.bag a.mcap a.yaml a.mp4".split())
@pytest.mark.parametrize(
    "content", [b"", np.random.default_rng(0).bytes(5000)], ids=["empty", "noise"]
)
def test_what_is_not_of_its_format_is_refused(tmp_path, name, content, capfd):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        inspect(tmp_path / name)
    assert capfd.readouterr() == ("", "")


# Read off each file: its number of fixes, and the first one with its height.
REAL = {
    "srt/Avata360.SRT": (5, 53.36508, 6.460739, 5.4),
    "srt/MAVIC3.srt": (301, 3.41531, -3.3744, -2.4),
    "srt/air3S.SRT": (5, 34.270373, -84.17616, 0),
    "srt/broken_incomplete.SRT": (19, -34.7383, -58.4563, 20.1),
    "srt/m3t_thermal_a.SRT": (301, 47.774878, 14.184823, 69.98),
    "srt/matrice_300.srt": (381, 36.6146, -6.112, 0.3),
    "srt/mavic_2_style.SRT": (468, -20.2533, 149.0251, None),
    "srt/mavic_2pro_new.SRT": (301, -35.080155, -60.286702, None),
    "srt/mavic_mini.SRT": (117, 48.0771, -121.7458, 200.7),
    "srt/mavic_pro.SRT": (468, -20.2533, 149.0251, 1.9),
    "srt/mix_p4rtk_mavic2pro.srt": (12, -34.6502, -59.409424, 17.39),
    "srt/neo2.SRT": (5, 45.607181, 13.75386, 0),
    "srt/neo2_nogps.SRT": (3, 32.848932, -84.861966, 0.4),
    "srt/old_format.SRT": (468, -20.2533, 149.0251, 1.9),
    "srt/p4_rtk.SRT": (55, -34.237922, -58.851745, 85.8),
    "srt/p4p_sample.SRT": (5, 47.4692, 8.209, 45.6),
    "logs/airdata.csv": (1499, 39.865378, -76.156482, 0),
    "logs/litchi.csv": (1499, 64.855355, -147.85857, 0.4),
    "logs/copter.BIN": (1562, 64.857753, -147.854244, 0.04),
    "logs/copter.tlog": (944, 64.857762, -147.854257, 0.25),
    "logs/px4.ulg": (32, 63.417062, 10.408215, 0),
    "logs/mavros_ros1.bag": (685, None, None, 0),
    "logs/no_camera.mcap": (2639, None, None, 0),
}
REAL_CAMERAS = {
    "kalibr_equidistant.yaml": (512, 190.978, True),
    "kalibr_radtan.yaml": (752, 458.654, False),
    "opencv.yml": (320, 373.849, False),
    "ros_equidistant.yaml": (1280, 1056.397, False),  # despite its name
    "ros_ost.txt": (1920, 1774.695, False),
    "ros_plumb_bob.yaml": (1280, 582.164, False),
    "ros_rational.yaml": (1920, 962.25, False),
}
REAL_REFUSED = {
    "broken_empty.SRT": "empty",
    "broken_empty2.SRT": "empty",
    "mavic_air.SRT": "no position",
}


def test_every_real_file_is_read_or_refused_with_its_cause(real_data):
    folder = real_data / "formats"
    for name, expected in REAL.items():
        told = inspect(folder / name)
        found = [told.get(key) for key in ("samples", "latitude_deg", "longitude_deg", "height_m")]
        assert found == pytest.approx(expected, abs=1e-6), name
    for name, (width, fx, fisheye) in REAL_CAMERAS.items():
        told = inspect(folder / "calibration" / name)
        assert (told["width"], round(told["fx"], 3), told["fisheye"]) == (width, fx, fisheye)
    for name, cause in REAL_REFUSED.items():
        with pytest.raises(InputError, match=cause):
            inspect(folder / "srt" / name)
    for name, latitude, cell_m in (("alpine_10m.tif", 46.735, 10), ("lidar_1m.tif", 46.645, 1)):
        told = inspect(folder / "dem" / name)
        assert (told["kind"], round(told["latitude_deg"], 3), told["cell_m"]) == (
            "dem",
            latitude,
            cell_m,
        )


def test_the_bin_and_the_tlog_of_one_flight_agree(real_data):
    onboard, radio = (
        read_log(real_data / "formats/logs" / n) for n in ("copter.BIN", "copter.tlog")
    )
    time_s = radio.places.local.time_s + radio.utc_s - onboard.utc_s
    shared = (time_s > onboard.span_s[0]) & (time_s < onboard.span_s[1])
    told_m = onboard.places.origin.to_local(
        radio.places.origin.to_geodetic(radio.places.local.values)
    )
    apart_m = np.linalg.norm(told_m - onboard.places.local.at(time_s), axis=1)[shared]
    body = radio.body[radio.body.time_s + radio.utc_s - onboard.utc_s > onboard.span_s[0]]
    apart_deg = np.abs(body.values - onboard.body.at(body.time_s + radio.utc_s - onboard.utc_s))
    assert len(apart_m) > 80 and np.median(apart_m) < 0.15 and apart_m.max() < 1
    assert np.median(apart_deg[:, 1:]) < 0.2
