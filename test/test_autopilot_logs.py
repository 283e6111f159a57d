"""Gimbals and GNSS in ULog, BIN and tlog files."""

import numpy as np
import pytest
from autopilot_logs import HEADING_DEG, TIMES_S, UTC_S, dataflash, tlog, ulog

from aerial_track_range import inspect
from aerial_track_range.readers.telemetry.formats import read_log

WRITERS = {"a.tlog": tlog, "a.ulg": ulog, "a.bin": dataflash}
FROM_NORTH = {0: False, 16: True, 32: False, 48: False, 60: False, 64: True, 80: True, 92: True}


def saved(path, data):
    path.write_bytes(data)
    return path


def bearings_deg(path):
    log = read_log(path)
    assert np.allclose(log.gimbal.values[:, 1:], (-45, 0), atol=0.01)
    return log.gimbal.values[:, 0] + HEADING_DEG * (log.gimbal_against == "heading")


def looking_along_135(flags, times_s=TIMES_S, number=1):
    return [(t, number, flags, 135 if FROM_NORTH[flags] else 45) for t in times_s]


@pytest.mark.parametrize("name", ["a.tlog", "a.ulg"])
@pytest.mark.parametrize("flags", FROM_NORTH)
def test_the_flags_say_what_a_gimbals_yaw_is_from(tmp_path, name, flags):
    path = saved(tmp_path / name, WRITERS[name](looking_along_135(flags)))
    assert bearings_deg(path) == pytest.approx([135] * 100, abs=0.01)


@pytest.mark.parametrize("name", ["a.tlog", "a.ulg"])
def test_each_row_has_flags_of_its_own(tmp_path, name):
    rows = looking_along_135(32, TIMES_S[:60]) + looking_along_135(80, TIMES_S[60:99])
    path = saved(tmp_path / name, WRITERS[name]([*rows, (TIMES_S[99], 1, 32 | 64, 0)]))
    assert bearings_deg(path) == pytest.approx([135] * 99, abs=0.01)
    assert read_log(path).skipped == {"log messages": 1}


@pytest.mark.parametrize(
    ("name", "how"), [*((name, {}) for name in WRITERS), ("a.tlog", {"by_component": True})]
)
def test_two_gimbals_are_kept_apart(tmp_path, name, how, caplog):
    other = [(t - 0.05, 171, 32, -100) for t in TIMES_S]
    path = saved(tmp_path / name, WRITERS[name](other + looking_along_135(32, number=154), **how))
    assert bearings_deg(path) == pytest.approx([135] * 100, abs=0.01)
    assert "2 gimbals" in caplog.text


def test_two_gimbals_under_one_id_are_not_used(tmp_path, caplog):
    rows = [(t - 0.05, 1, 32, -100) for t in TIMES_S] + looking_along_135(32)
    assert not len(read_log(saved(tmp_path / "a.tlog", tlog(rows))).gimbal)
    assert "two gimbals" in caplog.text


@pytest.mark.parametrize("topic", ["vehicle_gnss", "sensor_gnss"])
@pytest.mark.parametrize("fused", [(), ("vehicle_global_position",)])
def test_px4s_gnss_topics_are_read(tmp_path, topic, fused):
    path = saved(tmp_path / "a.ulg", ulog(places=(topic, *fused)))
    log, told = read_log(path), inspect(path)
    assert (log.satellites, log.rtk) == (21, True)
    assert log.utc_s + log.span_s[0] == pytest.approx(UTC_S, abs=1e-3)
    assert [told[key] for key in ("samples", "latitude_deg", "longitude_deg")] == [100, 47, 8]
    assert log.places.origin.geodetic[2] == 530


def test_a_bin_is_read_past_a_record_of_unknown_type(tmp_path, capfd):
    data = dataflash()
    at = data.index(b"\xa3\x95\x0b", len(data) // 4)
    log = read_log(saved(tmp_path / "a.bin", data[: at + 2] + b"\x63" + data[at + 3 :]))
    assert (len(log.places.local), len(log.body)) == (100, 99)
    assert log.skipped == {"log messages": 1} and capfd.readouterr() == ("", "")


def test_whole_real_logs_have_nothing_skipped(real_data):
    for name in ("copter.BIN", "copter.tlog", "px4.ulg", "mavros_ros1.bag", "no_camera.mcap"):
        assert not read_log(real_data / "formats" / "logs" / name).skipped, name
