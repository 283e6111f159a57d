"""What `run` reports in real clips, with a sheet of each track's picture to judge it by.

    python benchmarks/clips.py DATA SHEETS [MODEL]

DATA holds `video/` and `flights/beach/photos`. Only one object of each clip is labelled, so whether
the other tracks are real must be judged from the sheets, which are written to the folder SHEETS.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.common.classes import group_of
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.patches import patches
from aerial_track_range.geometry.boxes import iou
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import results
from aerial_track_range.readers.formats.tables import read_table
from aerial_track_range.readers.resources import open_ranger
from aerial_track_range.settings import Settings
from aerial_track_range.writers.report.observer import UnconfirmedDetections
from aerial_track_range.writers.report.summaries import SummaryStore

SIDE_PX, COLUMNS = 112, 12


def labels(path):
    if not path.is_file():
        return {}, ""
    table = read_table(path.with_suffix(".csv"), ("frame", "class"))
    boxes = table.numbers("x1", "y1", "x2", "y2")
    return dict(zip(table.frames(), boxes, strict=True)), str(table.text("class")[0])


def follow(path, settings, sheets):
    (truth, kind), ledger = labels(path), SummaryStore()
    glimpses, best, latest, classes, first_ns = (
        UnconfirmedDetections(ledger, open_ranger(settings).range_points),
        {},
        {},
        [],
        None,
    )
    for result in results(Job(path, Path(), video=False), settings):
        frame, tracks = result.frame, result.objects.tracks
        first_ns = frame.stamp_ns if first_ns is None else first_ns
        glimpses.see(result, time_s := (frame.stamp_ns - first_ns) / NS)
        for row, number in enumerate(tracks.ids.tolist()):
            latest[number] = f"{number} {tracks.classes[row]} {result.objects.confidence[row]:.2f}"
            if not tracks.coasting[row] and tracks.scores[row] > best.get(number, (0,))[0]:
                best[number] = (
                    tracks.scores[row],
                    patches(frame.image, tracks.boxes[[row]], SIDE_PX),
                )
        if frame.number in truth:
            ours = tracks[np.array([group_of(n) == group_of(kind) for n in tracks.classes], bool)]
            fits = iou(ours.boxes, truth[frame.number])
            classes.append(str(ours.classes[fits.argmax()]) if (fits >= 0.5).any() else None)
    glimpses.close()
    counts = Counter(text.split()[1] for text in latest.values())
    print(f"{path.stem}: {dict(counts)}; {ledger.counts['glimpses']} glimpses in {time_s:.0f} s")
    if classes:
        followed = 1 - classes.count(None) / len(classes)
        print(
            f"  followed in {followed:.0%}; as a {kind}, {classes.count(kind) / len(classes):.0%}"
        )
    write_sheet(
        {latest[n]: patch[0] for n, (_, patch) in best.items()}, sheets / f"{path.stem}.png"
    )


def write_sheet(pictures, path):
    sheet = np.zeros((SIDE_PX * (len(pictures) // COLUMNS + 1), SIDE_PX * COLUMNS, 3), np.uint8)
    for index, (text, picture) in enumerate(pictures.items()):
        y, x = (SIDE_PX * each for each in divmod(index, COLUMNS))
        sheet[y : y + SIDE_PX, x : x + SIDE_PX] = picture
        sheet[y : y + 14, x : x + SIDE_PX] = 0
        cv2.putText(sheet, text, (x + 2, y + 11), 0, 0.4, (255, 255, 255))
    cv2.imwrite(str(path), sheet)


def main(data, sheets, model=""):
    Path(sheets).mkdir(parents=True, exist_ok=True)
    for path in (*sorted(Path(data, "video").glob("*.mp4")), Path(data, "flights/beach/photos")):
        follow(path, Settings(model=model), Path(sheets))


if __name__ == "__main__":
    main(*sys.argv[1:])
