"""The report and the annotated video in a real browser, and the map files."""

import json
import os
import shutil
from xml.etree import ElementTree

import gpxpy
import numpy as np
import pytest
from cards import card
from flights import column, footage, read_rows
from selenium import webdriver
from selenium.webdriver.common.by import By

import aerial_track_range
from aerial_track_range.simulation.bag import ORIGIN

HOSTILE = "<img src=x onerror=alert(1)>&\x07"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """A person is added in one frame alone, and a class whose name is markup."""
    video = card(tmp_path_factory.mktemp("card"), footage(), name="<b>DJI")
    with (boxes := video.with_name("detections.csv")).open("a") as file:
        file.write("40,20,300,30,325,0.7,person\n")
        file.writelines(f"{frame},600,300,630,330,0.9,{HOSTILE}\n" for frame in range(30, 36))
    aerial_track_range.run(video, video.parent / "out", detections=boxes)
    return video.parent / "out"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync window-size=1200,900"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_report_works_alone_and_puts_people_first(out, browser, tmp_path):
    browser.get(shutil.copy(out / "report.html", tmp_path / "alone.html").as_uri())
    assert "No detection does not mean nobody" in browser.find_element(By.TAG_NAME, "body").text
    assert browser.find_element(By.TAG_NAME, "h1").text == "<b>DJI.MP4"
    titles = [each.text for each in browser.find_elements(By.CSS_SELECTOR, "td > b")]
    people = {row["track_id"] for row in read_rows(out / "tracks.csv") if row["class"] == "person"}
    assert {title.split()[1] for title in titles[: len(people)]} >= people != set()
    assert any(title.startswith("<img src=x") for title in titles)
    glimpses = browser.find_element(By.CSS_SELECTOR, "table.glimpses").text
    assert "0:03.9" in glimpses and "frame 40" in glimpses
    widths = browser.execute_script("return [...document.images].map(each => each.naturalWidth)")
    assert len(widths) == len(titles) and min(widths) > 30

    scale = browser.find_element(By.ID, "scale").text
    browser.find_element(By.ID, "closer").click()
    browser.find_element(By.ID, "closer").click()
    assert float(browser.find_element(By.ID, "scale").text[:-2]) < float(scale[:-2])
    browser.find_element(By.CSS_SELECTOR, ".crop").click()
    assert browser.find_element(By.CSS_SELECTOR, "dialog img").size["height"] > 400
    assert not browser.execute_script("return performance.getEntriesByType('resource').length")
    assert not browser.get_log("browser")


def test_the_annotated_video_plays_and_seeks(out, browser):
    (page := out / "player.html").write_text('<video muted src="annotated.mp4#t=5"></video>')
    browser.get(page.as_uri())
    width, duration_s, time_s = browser.execute_async_script(
        """const video = document.querySelector("video"), done = arguments[0];
        video.ontimeupdate = () => done([video.videoWidth, video.duration, video.currentTime]);
        video.play();"""
    )
    assert width == 640 and duration_s == pytest.approx(7, abs=0.11) and 5 <= time_s < 7


def test_the_three_map_files_agree_and_their_circles_hold_the_truth(out):
    features = json.loads((out / "tracks.geojson").read_text())["features"]
    points = [each for each in features if each["geometry"]["type"] == "Point"]
    places = np.array([each["geometry"]["coordinates"] for each in points])
    gpx = gpxpy.parse((out / "tracks.gpx").read_text())
    assert np.allclose([(each.longitude, each.latitude) for each in gpx.waypoints], places, rtol=0)
    kml = ElementTree.parse(out / "tracks.kml").findall(".//{*}Point/{*}coordinates")
    assert np.allclose(np.array([each.text.split(",") for each in kml], float), places, rtol=0)
    assert gpx.tracks[-1].name == "flight" and gpx.tracks[-1].length_2d() == pytest.approx(
        49, abs=4
    )

    truth, held = read_rows(out.parent / "true_objects.csv"), []
    true_m = np.column_stack([column(truth, "east_m"), column(truth, "north_m")])
    for (longitude, latitude), told in zip(
        places, (each["properties"] for each in points), strict=True
    ):
        if told["reliable"] and told["class"] in ("person", "car"):
            place_m = ORIGIN.to_local(np.array([latitude, longitude, 535]))[:2]
            then = column(truth, "frame") == round(told["time_s"] * 10) + 1
            held.append(
                np.linalg.norm(true_m[then] - place_m, axis=1).min() < told["error_radius_m"] < 10
            )
    assert len(held) > 6 and np.mean(held) > 0.85


def test_a_person_in_a_video_without_telemetry_is_reported_at_full_resolution(out, tmp_path):
    video = shutil.copy(next(out.parent.glob("*.MP4")), tmp_path / "clip.mp4")
    (boxes := tmp_path / "boxes.csv").write_text(
        "frame,x1,y1,x2,y2,score,class\n9,200,100,260,220,0.5,person\n"
    )
    aerial_track_range.run(video, tmp_path / "out", detections=boxes, video=False)
    page = (tmp_path / "out" / "report.html").read_text()
    assert 'width="240" height="240"' in page and "0:00.8" in page and "No position" in page
    assert not (tmp_path / "out" / "tracks.kml").exists()
