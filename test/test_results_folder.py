"""Nothing in --out is lost unless a run wrote it, and run.json tells what was skipped."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from cards import card
from flights import footage, read_rows, records_of
from PIL import Image
from typer.testing import CliRunner

from aerial_track_range import InputError
from aerial_track_range.cli import simulate
from aerial_track_range.cli.app import app
from aerial_track_range.jobs import batch as batching
from aerial_track_range.jobs.detect import detect
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.landing import landing
from aerial_track_range.jobs.run import run
from aerial_track_range.jobs.track import track
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.bag import write_bag

BRIEF = {"seconds": 0.5, "width": 320, "height": 180}
QUICK = Settings(preset="realtime", detector_side_px=320)


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """Two flights of one length under one name."""
    folder = tmp_path_factory.mktemp("cards")
    return [card(folder / str(n), footage(seed=400 + n, **BRIEF), "DJI_0001") for n in (0, 1)]


@pytest.fixture
def job(videos, tmp_path):
    return Job(videos[0], tmp_path / "out", videos[0].with_name("detections.csv"), overwrite=True)


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def record(folder):
    return json.loads((folder / "run.json").read_text())


def as_version_0_3(*records):
    for path in records:
        content = json.loads(path.read_text())
        kept = {k: v for k, v in content.items() if k not in ("files", "input_id", "skipped")}
        path.write_text(json.dumps(kept))


def cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("old", [False, True])
def test_overwriting_removes_all_that_a_run_wrote_and_nothing_else(job, old):
    run(replace(job, bag=True), QUICK)
    as_version_0_3(*[job.out / "run.json"] * old)
    mine = {"points.csv": b"frame,u,v\n1,5,5\n", "results_bag/notes.txt": b"mine"}
    mine["detections.csv"] = job.detections.read_bytes()
    mine["results_bag/clip.mp4"] = job.recording.read_bytes()
    for name, content in mine.items():
        (job.out / name).write_bytes(content)
    again = replace(job, recording=job.out / "results_bag" / "clip.mp4", video=False, report=False)
    run(again, QUICK)
    left = contents(job.out)
    assert {name: left.pop(name, None) for name in mine} == mine
    assert left.keys() == {"run.json", "tracks.csv", "frames.csv"}


@pytest.mark.parametrize("name", ["tracks.csv", "run.json", "results_bag/mine.mcap", "report.html"])
def test_a_users_file_in_the_way_is_refused_even_with_overwrite(job, name):
    (job.out / name).parent.mkdir(parents=True)
    (job.out / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name} is from no known run"):
        run(replace(job, bag=True), QUICK)
    assert contents(job.out) == {name: b"{}"}


def test_a_result_that_the_user_has_corrected_is_kept(job):
    run(job, QUICK)
    table = job.out / "tracks.csv"
    table.write_text(table.read_text().replace("confirmed", "CONFIRMED", 1))
    before = contents(job.out)
    with pytest.raises(InputError, match=r"tracks\.csv has changed since"):
        run(job, QUICK)
    assert contents(job.out) == before


def test_a_record_cannot_have_a_file_outside_its_folder_removed(job, tmp_path):
    run(job, QUICK)
    outside = shutil.copy(job.out / "tracks.csv", tmp_path / "kept.csv")
    files = record(job.out)["files"]
    files |= dict.fromkeys(("../kept.csv", str(outside)), files["tracks.csv"])
    (job.out / "run.json").write_text(json.dumps(record(job.out) | {"files": files}))
    run(job, QUICK)
    assert outside.exists()


@pytest.mark.parametrize("old", [False, True])
def test_one_folder_holds_one_run(job, videos, old):
    run(replace(job, bag=True, points=videos[0].with_name("true_points.csv")), QUICK)
    as_version_0_3(*[job.out / "run.json"] * old)
    other = replace(job, recording=videos[1], video=False)
    with pytest.raises(InputError, match="--overwrite"):
        landing(replace(other, overwrite=False), QUICK, {})
    landing(other, QUICK, {})
    assert {path.name for path in job.out.iterdir()} == {"run.json", "landing.csv"}


def test_boxes_from_an_earlier_run_stay_when_they_are_the_input(job):
    detect(replace(job, detections=None, video=False), QUICK)
    track(Job(job.out / "detections.csv", job.out, overwrite=True), 10, QUICK)
    assert contents(job.out).keys() == {"run.json", "detections.csv", "tracks.csv"}


def test_a_second_run_is_refused_while_the_first_writes_and_not_once_it_is_killed(job):
    script = (
        "import sys, pathlib\n"
        "from aerial_track_range.jobs.run import Job, Settings, run\n"
        "job = Job(*map(pathlib.Path, sys.argv[1:]))\n"
        "run(job, Settings(), lambda *_: input('writing\\n'))"
    )
    line = [sys.executable, "-c", script, job.recording, job.out, job.detections]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        try:
            assert first.stdout.readline() == b"writing\n"
            before = (job.out / "frames.csv").read_bytes()
            with pytest.raises(InputError, match="Another run is writing"):
                run(job, QUICK)
            assert (job.out / "frames.csv").read_bytes() == before
        finally:
            first.kill()
    assert record(job.out)["complete"] is False
    assert run(replace(job, video=False, report=False), QUICK).complete
    assert contents(job.out).keys() == {"run.json", "tracks.csv", "frames.csv"}


@pytest.mark.parametrize("old", [False, True])
def test_the_demo_replaces_only_its_own_files_and_only_when_asked(tmp_path, monkeypatch, old):
    monkeypatch.setattr(simulate, "DEMO", footage(**BRIEF | {"seconds": 2.5}).world.scenario)
    monkeypatch.setattr(simulate, "Settings", lambda: QUICK)
    cli("demo", "--out", tmp_path)
    as_version_0_3(*[tmp_path / "run.json", tmp_path / "flight" / "flight.json"] * old)
    (tmp_path / "flight" / "flight.mp4").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        cli("demo", "--out", tmp_path)
    assert contents(tmp_path) == before
    cli("demo", "--out", tmp_path, "--overwrite")
    assert contents(tmp_path).keys() == before.keys()


def test_simulating_again_leaves_nothing_of_the_earlier_flight(tmp_path):
    line = "simulate", "--out", tmp_path, "--seconds", 1, "--fps", 2, "--width", 320
    cli(*line, "--card")
    as_version_0_3(tmp_path / "flight.json")
    cli(*line, "--seed", 1, "--overwrite")
    listed = json.loads((tmp_path / "flight.json").read_text())["files"]
    assert contents(tmp_path).keys() == {"flight.json", *listed} and "flight.mp4" not in listed


@pytest.fixture
def batch(monkeypatch, tmp_path):
    """On workers that are threads of this process, since real ones take seconds to start."""
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster
    monkeypatch.setattr(
        distributed, "LocalCluster", lambda **k: cluster(processes=False, protocol="tcp", **k)
    )

    def go(video, slot="card", **more):
        shutil.rmtree(tmp_path / slot, ignore_errors=True)
        shutil.copytree(video.parent, tmp_path / slot, copy_function=more.pop("copy", shutil.copy2))
        (outcome,) = batching.batch(tmp_path / slot, tmp_path / "out", QUICK, video=False, **more)
        return outcome.flight, outcome.status

    return go


def test_each_card_is_processed_once_whatever_its_files_are_named(batch, videos, tmp_path):
    assert batch(videos[0]) == ("DJI_0001", "done")
    first = contents(tmp_path / "out" / "DJI_0001")
    assert batch(videos[1]) == ("DJI_0001-2", "done")
    assert [row["status"] for row in read_rows(tmp_path / "out" / "batch.csv")] == ["done"] * 2
    assert batch(videos[0], "copied elsewhere") == ("DJI_0001", "skipped")
    assert batch(videos[1], overwrite=True) == ("DJI_0001-2", "done")
    assert contents(tmp_path / "out" / "DJI_0001") == first


def test_a_batch_of_version_0_3_is_resumed_and_not_taken_for_another_card(batch, videos, tmp_path):
    batch(videos[0])
    as_version_0_3(tmp_path / "out" / "DJI_0001" / "run.json")
    (tmp_path / "out" / "batch.csv").write_text("flight,status,frames,message\nold,done,9,\n")
    assert batch(videos[0]) == ("DJI_0001", "skipped")
    assert batch(videos[1], copy=shutil.copy) == ("DJI_0001-2", "done")
    flights = [row["flight"] for row in read_rows(tmp_path / "out" / "batch.csv")]
    assert flights == ["DJI_0001", "DJI_0001-2", "old"]


def test_a_batch_replaces_no_table_of_the_users_and_shares_no_folder(batch, videos, job):
    job.out.mkdir()
    (job.out / "batch.csv").write_text("pilot,battery\nAda,3\n")
    with pytest.raises(InputError, match=r"batch\.csv is not as a batch wrote it"):
        batch(videos[0], overwrite=True)
    assert contents(job.out) == {"batch.csv": b"pilot,battery\nAda,3\n"}
    run(job, QUICK)
    with pytest.raises(InputError, match="holds the results of one run"):
        batch(videos[0])


@pytest.mark.parametrize("command", ["run", "detect"])
def test_a_run_that_could_not_read_a_photo_is_not_complete(tmp_path, command):
    for name in "abc":
        Image.new("RGB", (64, 48)).save(tmp_path / f"{name}.jpg")
    line = command, tmp_path, "--out", tmp_path / "out", "--preset", "realtime", "--overwrite"
    cli(*line)
    assert record(tmp_path / "out")["complete"] and not record(tmp_path / "out").get("skipped")
    (tmp_path / "b.jpg").write_bytes((tmp_path / "b.jpg").read_bytes()[:300])
    printed, saved = cli(*line), record(tmp_path / "out")
    assert (saved["complete"], saved["frames"], saved["skipped"]) == (False, 2, {"frames": 1})
    assert "left out: frames (1)" in printed
    assert command == "detect" or "frames (1)" in (tmp_path / "out" / "report.html").read_text()


def test_a_damaged_subtitle_is_counted_and_leaves_the_run_complete(job, tmp_path):
    cues = job.recording.with_suffix(".SRT").read_text().split("\n\n")
    cues[2] = cues[2].replace("latitude", "\0" * 8)
    (tmp_path / "a.srt").write_text("\n\n".join(cues))
    run(replace(job, telemetry=tmp_path / "a.srt", video=False), QUICK)
    assert record(job.out)["complete"] and record(job.out)["skipped"] == {"log messages": 1}


def test_a_frame_out_of_order_is_counted(job, tmp_path):
    film = footage(**BRIEF)
    records = records_of(film, film.sensed("typical"))
    images = [each for each in records if each[1].endswith("compressed")]
    write_bag(tmp_path / "bag", [*records, (images[3][0] + 1, *images[1][1:])])
    summary = run(replace(job, recording=tmp_path / "bag", video=False), QUICK)
    assert (summary.complete, summary.skipped) == (True, {"frames out of order": 1})
    summary = landing(Job(tmp_path / "bag", tmp_path / "watched", video=False), QUICK, {})
    assert (summary.complete, summary.skipped) == (True, {"frames out of order": 1})


def test_a_landing_that_could_not_read_a_frame_is_not_complete(tmp_path):
    film = footage(**BRIEF)
    records = records_of(film, film.sensed("typical"))
    broken = [each for each in records if each[1].endswith("compressed")][2]
    empty = replace(broken[2], data=broken[2].data[:10])
    write_bag(tmp_path / "bag", [(*r[:2], empty) if r is broken else r for r in records])
    assert "left out: frames (1)" in cli("landing", tmp_path / "bag", "--out", tmp_path / "out")
    assert not record(tmp_path / "out")["complete"]
