"""A folder of flights on real Dask workers."""

import json
import subprocess
import sys
import time

import psutil
from cards import card
from flights import footage, read_rows

import aerial_track_range


def test_batch_survives_a_killed_worker_and_a_bad_flight_and_resumes(tmp_path, command):
    flights, out = tmp_path / "flights", tmp_path / "out"
    videos = [card(flights / day, footage(seconds=3.0, seed=400 + n)) for n, day in enumerate("ab")]
    (flights / "=bad.mp4").write_text("not a video")
    line = ["batch", flights, "--out", out, "--no-video"]
    process = subprocess.Popen(
        [sys.executable, "-m", "aerial_track_range", *line, "--workers", "1"],
        stdout=subprocess.PIPE,
    )
    table = out / "a_DJI_0042" / "frames.csv"
    while process.poll() is None and not (table.exists() and table.read_text().count("\n") > 3):
        time.sleep(0.005)
    (worker,) = [
        child
        for child in psutil.Process(process.pid).children(recursive=True)
        if any(each.path == str(table) for each in child.open_files())
    ]
    worker.kill()
    process.communicate(timeout=120)
    assert process.returncode == 1
    rows = read_rows(out / "batch.csv")
    assert [(row["flight"], row["status"]) for row in rows] == [
        ("'=bad", "failed"),
        ("a_DJI_0042", "done"),
        ("b_DJI_0042", "done"),
    ]
    assert "a video that can be read" in rows[0]["message"]
    for video, row in zip(videos, rows[1:], strict=True):
        aerial_track_range.run(video, alone := tmp_path / row["flight"], video=False)
        for name in ("tracks.csv", "frames.csv", "tracks.geojson"):
            assert (alone / name).read_bytes() == (out / row["flight"] / name).read_bytes()

    (flights / "=bad.mp4").unlink()
    record = out / "b_DJI_0042" / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"complete": False}))
    written = table.stat().st_mtime_ns
    assert "1 skipped, 1 done" in command(*line).stdout and table.stat().st_mtime_ns == written
    assert "--overwrite" in command(*line, "--preset", "realtime", status=1).stdout
