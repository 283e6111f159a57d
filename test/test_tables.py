"""CSV in and out: quotes, formulas, other spellings, and the limits."""

import csv
import gzip
import io
import itertools
from datetime import datetime, timezone

import pytest
from damage import capped
from flights import read_rows

from aerial_track_range import InputError, inspect
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.track import track
from aerial_track_range.readers.queries import GivenDetections, GivenPoints
from aerial_track_range.readers.telemetry.formats import read_log
from aerial_track_range.settings import Settings

BOXES = "frame,x1,y1,x2,y2,score,class\n"
AIRDATA = (
    "time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),"
    "altitude_above_seaLevel(feet),gimbal_heading(degrees),gimbal_pitch(degrees),message\n"
)


def airdata(rows=100, date="2026-04-28 13:15:22", header=AIRDATA, **messages):
    return header + "".join(
        f'{100 * n},"{date}",47.1,8.2,100,1100,90,-45,{messages.get(f"line{n + 2}", "ok")}\n'
        for n in range(rows)
    )


def saved(folder, text):
    (folder / "a.csv").write_text(text, encoding="utf-8")
    return folder / "a.csv"


@pytest.mark.parametrize(
    ("messages", "line"),
    [
        ({"line12": '"Wind'}, 12),
        ({"line12": '"Wind', "line13": 'calm"'}, 12),
        ({"line101": '"Wind'}, 101),
    ],
)
@pytest.mark.parametrize("quoted_dates", [True, False])
def test_an_unclosed_quote_is_refused_by_its_line(tmp_path, messages, line, quoted_dates):
    text = airdata(**messages)
    text = text if quoted_dates else text.replace('"2026', "2026").replace(':22"', ":22")
    with pytest.raises(InputError, match=f"line {line}: (a quote|there are more cells)"):
        inspect(saved(tmp_path, text))


def test_an_unclosed_quote_in_a_long_file_is_refused_by_its_line(tmp_path):
    with pytest.raises(InputError, match="line 2: a quote"):
        GivenPoints(saved(tmp_path, 'frame,u,v,note\n1,1,1,"a\n' + "1,1,1,b\n" * 50_000))


def test_a_cell_may_span_lines_and_a_log_may_be_cut_inside_one(tmp_path):
    assert inspect(saved(tmp_path, airdata(line12='"Wind,\n""strong"""')))["samples"] == 100
    log = read_log(saved(tmp_path, airdata(line101='"Wind').strip()))
    assert (len(log.places.local), log.skipped) == (99, {"log messages": 1})


def test_accents_match_however_they_are_stored(tmp_path):
    table = saved(tmp_path, BOXES.strip() + ",image\n1,1,1,5,5,0.5,ve\u0301lo,\xe9t\xe9.jpg\n")
    found = GivenDetections(table, 0.1).at(9, "e\u0301te\u0301.jpg")
    assert found.classes.tolist() == ["v\xe9lo"]


def test_two_columns_of_one_name_are_refused(tmp_path):
    with pytest.raises(InputError, match="two columns named u"):
        GivenPoints(saved(tmp_path, "frame,u,v,U\n1,2,3,4\n"))


@pytest.mark.parametrize(
    "name", ["x;=1+1;", "x\t@a", 'x;"=1+1";', "x; +1", "x\n=1", "=1;-2", 'a,"b";c']
)
def test_a_class_stays_text_whatever_separator_a_spreadsheet_takes(tmp_path, name):
    with saved(tmp_path, BOXES).open("a", newline="") as file:
        csv.writer(file).writerows([n, 1, 1, 50, 50, 0.9, name] for n in range(1, 5))
    track(Job(tmp_path / "a.csv", tmp_path / "out"), 10, Settings())
    written = (tmp_path / "out" / "tracks.csv").read_text()
    for separator in ",;\t":
        cells = itertools.chain(*csv.reader(io.StringIO(written), delimiter=separator))
        assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))]
    names = {row["class"].replace("'", "") for row in read_rows(tmp_path / "out" / "tracks.csv")}
    assert names == {name}


def many_boxes(name):
    return (
        BOXES
        + f"1,1,1,5,5,0.5,{name}\n"
        + "".join(f"{n},1,1,5,5,0.5,car\n" for n in range(2, 20_000))
    )


def test_a_huge_name_among_many_rows_is_refused_quickly(tmp_path):
    with capped(memory_mb=200), pytest.raises(InputError, match=r"line 2.* is longer than"):
        GivenDetections(saved(tmp_path, many_boxes("x" * 100_000)), 0.1)
    with capped(memory_mb=200), pytest.raises(InputError, match="line 2: class is longer than 255"):
        GivenDetections(saved(tmp_path, many_boxes("x" * 256)), 0.1)
    assert GivenDetections(saved(tmp_path, many_boxes("x" * 255)), 0.1).at(1).classes == "x" * 255


@pytest.mark.parametrize(
    ("piece", "limit"), [(b"1,1,1,5,5,0.5,car\n", "5,000,000 lines"), (b"x" * 30, "500 MB")]
)
def test_a_gzip_of_twenty_million_pieces_is_refused_quickly(tmp_path, piece, limit):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(BOXES.encode()) + gzip.compress(piece * 100_000) * 200)
    with capped(), pytest.raises(InputError, match=limit):
        GivenDetections(path, 0.1)


def test_too_many_points_in_a_frame_are_refused_quickly(tmp_path):
    with capped(), pytest.raises(InputError, match="300000 points for frame 7; the limit is 20000"):
        GivenPoints(saved(tmp_path, "frame,u,v\n" + "7,10,10\n" * 300_000))


@pytest.mark.parametrize(
    "reword",
    [
        lambda header: header.replace("_", " ").replace("seaL", "sea L").title(),
        lambda header: header.replace("(feet)", " [ft]").replace("(degrees)", " (deg)"),
        lambda header: header.replace("(", "\uff08").replace(")", "\uff09"),
    ],
)
def test_airdata_with_reworded_headers_gives_the_same(tmp_path, reword, caplog):
    expected = inspect(saved(tmp_path, airdata()))
    assert (expected["altitude_m"], expected["gimbal_pitch_deg"]) == (335.28, -45)
    assert inspect(saved(tmp_path, airdata(header=reword(AIRDATA)))) == expected
    assert not caplog.text


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("altitude_above_seaLevel(feet)", "altitude_above_sea_level"),
        ("altitude_above_seaLevel(feet)", "altitude_msl_ft"),
        ("gimbal_pitch(degrees)", "gimbal_pitch"),
        ("datetime(utc)", "datetime"),
    ],
)
def test_a_column_that_is_not_understood_is_named(tmp_path, caplog, ours, theirs):
    inspect(saved(tmp_path, airdata(header=AIRDATA.replace(ours, theirs))))
    assert f"the column {theirs} is not read" in caplog.text


@pytest.mark.parametrize("ours", ["altitude_above_seaLevel(feet)", "datetime(utc)"])
def test_a_column_that_airdata_always_has_is_missed_by_name(tmp_path, caplog, ours):
    inspect(saved(tmp_path, airdata(header=AIRDATA.replace(ours, "other"))))
    assert f"has no column {ours.lower()}" in caplog.text


@pytest.mark.parametrize(
    "date",
    [
        *("2026-04-28T13:15:22Z", "2026-04-28 15:15:22+02:00", "2026/04/28 13:15:22.199"),
        *("28.04.2026 13:15:22", "28/04/2026 13:15:22", "4/28/2026 1:15:22 PM"),
        *("28 Apr 2026 13:15:22", "46140.5523379630"),
    ],
)
def test_a_date_is_read_in_any_spelling(tmp_path, date):
    start = inspect(saved(tmp_path, airdata(date=date))).get("start_utc")
    assert start == datetime(2026, 4, 28, 13, 15, 22, tzinfo=timezone.utc).isoformat()


@pytest.mark.parametrize(
    ("date", "cause"),
    [("4/8/2026 13:15:22", "the day or the month first"), ("28.04.2026 13:15", "to the second")],
)
def test_a_date_that_is_unsure_is_named_and_not_used(tmp_path, caplog, date, cause):
    assert "start_utc" not in inspect(saved(tmp_path, airdata(date=date)))
    assert f"line 2: '{date}'" in caplog.text and cause in caplog.text


def test_real_logs_have_no_column_that_seems_reworded(real_data, caplog):
    for name in ("airdata.csv", "litchi.csv"):
        assert "start_utc" in inspect(real_data / "formats" / "logs" / name)
    assert not caplog.text
